//! A filter slot whose content changes while Envoy runs: ECDS, as Istio uses it, from a file.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use jwt_split_harness::{Envoy, Options, Sidecar, filter};
use serde_json::{Value, json};
use tempfile::TempDir;

const NAME: &str = "plugin";
const NOTHING: &str = "header_mutation.v3.HeaderMutation";

pub(super) struct Plugin {
    folder: TempDir,
    options: Options,
    is_upstream: bool,
}

impl Plugin {
    /// Appends an empty slot to the sidecar's filters.
    pub(super) fn declare(sidecar: &mut Sidecar, is_upstream: bool) -> Result<Self> {
        let plugin =
            Self { folder: tempfile::tempdir()?, options: sidecar.options.clone(), is_upstream };
        plugin.publish(&Self::nothing())?;
        let types = ["wasm.v3.Wasm", "dynamic_modules.v3.DynamicModuleFilter", NOTHING];
        let types =
            types.map(|name| format!("type.googleapis.com/envoy.extensions.filters.http.{name}"));
        let source = json!({"path_config_source": {"path": plugin.file()}});
        let discovery = json!({"config_source": source, "type_urls": types});
        let filters =
            if is_upstream { &mut sidecar.upstream_filters } else { &mut sidecar.filters };
        filters.push(json!({"name": NAME, "config_discovery": discovery}));
        sidecar.bootstrap["node"] = json!({"id": "sidecar", "cluster": "shop"});
        Ok(plugin)
    }

    /// A filter that does nothing, in either place.
    pub(super) fn nothing() -> Value {
        filter::built_in(NAME, NOTHING, json!({}))
    }

    /// Puts another filter in the slot, and waits until every worker has it.
    pub(super) async fn set(&self, envoy: &Envoy, filter: &Value) -> Result<()> {
        let kind = if self.is_upstream { "upstream_http_filter" } else { "http_filter" };
        let reloads = format!("extension_config_discovery.{kind}.{NAME}.config_reload");
        let before = envoy.stat(&reloads).await?;
        self.publish(filter)?;
        envoy.wait_for_stat(&reloads, before + 1).await.map(drop)
    }

    fn publish(&self, filter: &Value) -> Result<()> {
        let resource = json!({
            "@type": "type.googleapis.com/envoy.config.core.v3.TypedExtensionConfig",
            "name": NAME,
            "typed_config": self.options.in_runtime(filter)["typed_config"],
        });
        // Envoy watches for a rename.
        let draft = self.folder.path().join("draft");
        fs::write(&draft, json!({"resources": [resource]}).to_string())?;
        Ok(fs::rename(draft, self.file())?)
    }

    fn file(&self) -> PathBuf {
        self.folder.path().join("plugin.json")
    }
}
