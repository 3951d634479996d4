//! The files and variables that a pod's specification asks for.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use jwt_split_harness::wait_for;
use serde_json::Value;

use crate::servers::ApiServer;
use crate::tools::{items, text};

pub(super) struct Volumes<'a> {
    pub(super) api: &'a ApiServer,
    pub(super) pod: &'a Value,
}

impl Volumes<'_> {
    /// Fills a folder under `parent` for the volume, and gives its path.
    pub(super) async fn create(&self, volume: &Value, parent: &Path) -> Result<PathBuf> {
        let folder = parent.join(text(&volume["name"]));
        fs::create_dir_all(&folder)?;
        fs::set_permissions(&folder, Permissions::from_mode(0o777))?;
        for source in items(&volume["projected"]["sources"]).iter().chain([volume]) {
            for (name, content) in self.files(source).await? {
                fs::write(folder.join(name), content)?;
            }
        }
        Ok(folder)
    }

    /// No pod here needs a Secret, so those stay empty, like an `emptyDir`.
    async fn files(&self, source: &Value) -> Result<Vec<(String, Vec<u8>)>> {
        let namespace = text(&self.pod["metadata"]["namespace"]);
        if let Some(name) = source["configMap"]["name"].as_str() {
            let is_optional = source["configMap"]["optional"] == true;
            let query = format!("-n {namespace} configmap {name}");
            let found =
                async || Ok(self.api.get(&query).ok().or(is_optional.then_some(Value::Null)));
            return Ok(config_map_files(&wait_for(name, found).await?));
        }
        if let Some(request) = source.get("serviceAccountToken") {
            let account = text(&self.pod["spec"]["serviceAccountName"]);
            let pod = text(&self.pod["metadata"]["name"]);
            let audience = request["audience"].as_str().map(|name| format!("--audience={name}"));
            let token = self.api.run(&format!(
                "-n {namespace} create token {account} --bound-object-kind=Pod --bound-object-name={pod} {}",
                audience.unwrap_or_default()
            ))?;
            return Ok(vec![(text(&request["path"]).into(), token.trim().into())]);
        }
        let file =
            |item: &Value| Ok((text(&item["path"]).into(), downward(self.pod, item)?.into()));
        items(&source["downwardAPI"]["items"]).iter().map(file).collect()
    }
}

fn config_map_files(map: &Value) -> Vec<(String, Vec<u8>)> {
    let entries = map["data"].as_object().into_iter().flatten();
    entries.map(|(name, data)| (name.clone(), text(data).into())).collect()
}

/// The value of a `fieldRef` or a `resourceFieldRef`.
pub(super) fn downward(pod: &Value, source: &Value) -> Result<String> {
    if let Some(resource) = source["resourceFieldRef"]["resource"].as_str() {
        // The limits of Istio's charts.
        return Ok(match resource {
            "limits.cpu" => "2".into(),
            "limits.memory" => (1 << 30).to_string(),
            _ => bail!("{resource} is not known here"),
        });
    }
    let path = source["fieldRef"]["fieldPath"]
        .as_str()
        .with_context(|| format!("{source} is not known here"))?;
    let (path, key) =
        path.split_once("['").map_or((path, None), |(path, key)| (path, key.strip_suffix("']")));
    let field = path.split('.').chain(key).fold(pod, |value, key| &value[key]);
    Ok(match field.as_object() {
        Some(map) => map.iter().map(|(key, value)| format!("{key}={value}\n")).collect(),
        None => text(field).into(),
    })
}
