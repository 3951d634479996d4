//! A filter slot whose content changes while Envoy runs: ECDS, as Istio uses it, from a file.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jwt_split_harness::{Envoy, Options, Runtime, Sidecar, filter, modules};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::stats::Stats;

const NAME: &str = "plugin";
const NOTHING: &str = "header_mutation.v3.HeaderMutation";

/// One entry of a sidecar's filters.
pub struct Slot {
    folder: TempDir,
    options: Options,
    is_upstream: bool,
}

impl Slot {
    /// Appends a slot to the sidecar's filters, with this `first` in it.
    pub fn declare(sidecar: &mut Sidecar, is_upstream: bool, first: &Value) -> Result<Self> {
        let slot =
            Self { folder: tempfile::tempdir()?, options: sidecar.options.clone(), is_upstream };
        slot.publish(first)?;
        let types = ["wasm.v3.Wasm", "dynamic_modules.v3.DynamicModuleFilter", NOTHING];
        let types =
            types.map(|name| format!("type.googleapis.com/envoy.extensions.filters.http.{name}"));
        let source = json!({"path_config_source": {"path": slot.file()}});
        let discovery = json!({"config_source": source, "type_urls": types});
        let filters =
            if is_upstream { &mut sidecar.upstream_filters } else { &mut sidecar.filters };
        filters.push(json!({"name": NAME, "config_discovery": discovery}));
        sidecar.bootstrap["node"] = json!({"id": "sidecar", "cluster": "shop"});
        Ok(slot)
    }

    /// A filter that does nothing, in either place.
    pub fn nothing() -> Value {
        filter::built_in(NAME, NOTHING, json!({}))
    }

    /// Puts another filter in the slot, and waits until every worker has it.
    pub async fn set(&self, envoy: &Envoy, filter: &Value) -> Result<()> {
        let kind = if self.is_upstream { "upstream_http_filter" } else { "http_filter" };
        let reloads = format!("extension_config_discovery.{kind}.{NAME}.config_reload");
        let before = envoy.stat(&reloads).await?;
        self.publish(filter)?;
        envoy.wait_for_stat(&reloads, before + 1).await.map(drop)
    }

    /// The same for the ingress filter, from a build of its module that Envoy has not seen.
    pub async fn set_with_another_module(&self, envoy: &Envoy, ingress: &Value) -> Result<()> {
        let number = fs::read_dir(self.folder.path())?.count();
        let (code, source) = match self.options.runtime {
            // With one more custom section.
            Runtime::Wasm => (
                [modules::INGRESS, &[0, 2, 1, b'0' + number as u8]].concat(),
                "/config/vm_config/code",
            ),
            Runtime::Native => (modules::NATIVE.to_vec(), "/dynamic_module_config/module"),
        };
        let file = self.folder.path().join(format!("module-{number}"));
        fs::write(&file, code)?;
        let mut filter = self.options.adapt(ingress);
        let source = filter["typed_config"].pointer_mut(source).context("it has no module")?;
        *source = json!({"local": {"filename": file}});
        self.set(envoy, &filter).await
    }

    fn publish(&self, filter: &Value) -> Result<()> {
        publish(&self.file(), NAME, &self.options.adapt(filter))
    }

    fn file(&self) -> PathBuf {
        self.folder.path().join("plugin.json")
    }
}

/// Writes a filter to the file from which Envoy discovers the extension `name`.
pub fn publish(file: &Path, name: &str, filter: &Value) -> Result<()> {
    let resource = json!({
        "@type": "type.googleapis.com/envoy.config.core.v3.TypedExtensionConfig",
        "name": name,
        "typed_config": filter["typed_config"],
    });
    // Envoy watches for a rename.
    let draft = file.with_extension("draft");
    fs::write(&draft, json!({"resources": [resource]}).to_string())?;
    Ok(fs::rename(draft, file)?)
}
