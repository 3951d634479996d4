use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use jwt_split_harness::Process;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{answers, free_address, serve};
use crate::tools::{items, run, text};

pub(crate) struct Registry {
    _process: Process,
    folder: TempDir,
    address: SocketAddr,
}

impl Registry {
    /// The user and password of a private one.
    pub(crate) const LOGIN: [&str; 2] = ["mesh", "secret"];

    pub(crate) async fn start() -> Result<Self> {
        Self::with_auth(json!({})).await
    }

    pub(crate) async fn private() -> Result<Self> {
        // Under Basic authentication it is only a name, but istio-agent wants a URL.
        let realm = "https://registry.example.com/";
        Self::with_auth(json!({"htpasswd": {"realm": realm, "path": "logins"}})).await
    }

    async fn with_auth(auth: Value) -> Result<Self> {
        let (folder, address) = (tempfile::tempdir()?, free_address());
        let hashed_login = "mesh:$2b$04$FWrNlbdMpabSCo/TEXnyKOJlXoLra5a8dDfu8wuFaIIoIswpj.vKy";
        fs::write(folder.path().join("logins"), hashed_login)?;
        let storage = json!({"filesystem": {"rootdirectory": folder.path().join("storage")}});
        let config =
            json!({"version": "0.1", "storage": storage, "auth": auth, "http": {"addr": address}});
        fs::write(folder.path().join("config.yml"), config.to_string())?;
        let is_ready = async || answers(address, "/").await;
        let process = serve(folder.path(), "docker-registry", "serve config.yml", is_ready).await?;
        Ok(Self { _process: process, folder, address })
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.address
    }

    /// Pulls by digest, and takes `plugin.wasm` out as istio-agent's `extractOCIStandardImage` does.
    pub(crate) fn pull(&self, url: &str) -> Result<PathBuf> {
        let image = url.strip_prefix("oci://").with_context(|| format!("{url} is no image"))?;
        let is_here = image.starts_with(&format!("{}/", self.address));
        ensure!(is_here && image.contains("@sha256:"), "{image} is not pinned in this registry");
        let pulled = tempfile::tempdir_in(&self.folder)?.keep();
        run(Command::new("skopeo")
            .current_dir(&pulled)
            .args(["copy", "--src-tls-verify=false", "--src-no-creds"])
            .args([&format!("docker://{image}"), "dir:."]))?;

        let manifest: Value = serde_json::from_slice(&fs::read(pulled.join("manifest.json"))?)?;
        ensure!(manifest["mediaType"] == "application/vnd.oci.image.manifest.v1+json");
        let [layer] = items(&manifest["layers"]) else { bail!("not one layer: {manifest}") };
        ensure!(layer["mediaType"] == "application/vnd.oci.image.layer.v1.tar+gzip");
        let blob = text(&layer["digest"]).trim_start_matches("sha256:");
        run(Command::new("tar").current_dir(&pulled).args(["-xzf", blob]))?;
        Ok(pulled.join("plugin.wasm"))
    }

    /// Runs crane, which must be told of this registry's images only.
    pub(crate) fn crane(&self, arguments: &str) -> Result<String> {
        let mut crane = Command::new("crane");
        crane.current_dir(&self.folder).env("DOCKER_CONFIG", "no-logins").arg("--insecure");
        Ok(run(crane.args(arguments.split_whitespace()))?.trim().into())
    }

    /// Gives a folder with an image's files, and the configuration that a container starts with.
    pub(crate) fn unpack(&self, image: &str, architecture: &str) -> Result<(PathBuf, Value)> {
        let root = tempfile::tempdir_in(&self.folder)?.keep();
        let image = format!("--platform linux/{architecture} {image}");
        self.crane(&format!("export {image} files.tar"))?;
        run(Command::new("tar").current_dir(&root).args(["-xf", "../files.tar"]))?;
        let mut config: Value = serde_json::from_str(&self.crane(&format!("config {image}"))?)?;
        Ok((root, config["config"].take()))
    }
}
