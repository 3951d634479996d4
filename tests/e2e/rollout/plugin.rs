//! A filter slot whose content changes while Envoy runs: ECDS, as Istio uses it, from a file.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use jwt_split_harness::{Envoy, Sidecar};
use jwt_split_tests::istio;
use serde_json::{Value, json};
use tempfile::TempDir;

const NAME: &str = "plugin";

pub(super) struct Plugin {
    folder: TempDir,
}

impl Plugin {
    /// Appends an empty slot to the sidecar's filters.
    pub(super) fn declare(sidecar: &mut Sidecar) -> Result<Self> {
        let plugin = Self { folder: tempfile::tempdir()? };
        plugin.publish(&istio::allow_all())?;
        let types = ["wasm.v3.Wasm", "rbac.v3.RBAC"];
        let types =
            types.map(|name| format!("type.googleapis.com/envoy.extensions.filters.http.{name}"));
        let source = json!({"path_config_source": {"path": plugin.file()}});
        let discovery = json!({"config_source": source, "type_urls": types});
        sidecar.filters.push(json!({"name": NAME, "config_discovery": discovery}));
        sidecar.bootstrap["node"] = json!({"id": "sidecar", "cluster": "shop"});
        Ok(plugin)
    }

    /// Puts another filter in the slot, and waits until every worker has it.
    pub(super) async fn set(&self, envoy: &Envoy, filter: &Value) -> Result<()> {
        let reloads = format!("extension_config_discovery.http_filter.{NAME}.config_reload");
        let before = envoy.stat(&reloads).await?;
        self.publish(filter)?;
        envoy.wait_for_stat(&reloads, before + 1).await.map(drop)
    }

    fn publish(&self, filter: &Value) -> Result<()> {
        let resource = json!({
            "@type": "type.googleapis.com/envoy.config.core.v3.TypedExtensionConfig",
            "name": NAME,
            "typed_config": filter["typed_config"],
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
