//! A copy of `istio/` to work in as an operator would.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use jwt_split_harness::modules;
use serde_json::Value;
use tempfile::TempDir;

use crate::servers::Registry;
use crate::tools::{run, yaml_documents};

pub(crate) const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

pub(crate) struct Checkout(TempDir);

impl Checkout {
    pub(crate) fn new() -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("jwt split ").tempdir()?;
        run(Command::new("cp")
            .current_dir(ROOT)
            .args(["-R", "istio", "Cargo.toml"])
            .arg(folder.path()))?;
        modules::write_to(&folder.path().join("dist"))?;
        Ok(Self(folder))
    }

    /// A checkout whose images are in the registry, and pinned.
    pub(crate) fn pushed_to(registry: &Registry) -> Result<Self> {
        let checkout = Self::new()?;
        checkout.push(&format!("{}/mesh", registry.address()))?;
        Ok(checkout)
    }

    pub(crate) fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    pub(crate) fn read(&self, file: &str) -> Result<String> {
        Ok(fs::read_to_string(self.path(file))?)
    }

    /// The module in the image that `url` names, for tests that need no registry.
    pub(crate) fn module(&self, url: &str) -> PathBuf {
        self.path(if url.contains("-egress@") { "dist/egress.wasm" } else { "dist/ingress.wasm" })
    }

    pub(crate) fn make(&self, arguments: &[&str]) -> Result<String> {
        run(Command::new("make")
            .current_dir(&self.0)
            .args(["--file=istio/images.mk", "--assume-old=modules"])
            .args(arguments)
            // Under `make test` it would take itself for a part of that run.
            .env_remove("MAKEFLAGS")
            .env_remove("MAKELEVEL")
            .env("REGISTRY_AUTH_FILE", self.path("no-logins.json")))
    }

    pub(crate) fn push(&self, registry: &str) -> Result<String> {
        self.make(&[
            "push",
            &format!("REGISTRY={registry}"),
            "SKOPEO_FLAGS=--dest-tls-verify=false",
        ])
    }

    pub(crate) fn add_dictionary(&self, line: &str) -> Result<()> {
        let (file, list) = ("istio/base/both.yaml", r#""dictionaries": ["#);
        let text = self.read(file)?.replace(&format!("{list}]"), &format!("{list}\"{line}\"]"));
        ensure!(text.contains(line), "{file} has no empty list of dictionaries");
        Ok(fs::write(self.path(file), text)?)
    }

    pub(crate) fn render(&self, folder: &str) -> Result<Vec<Value>> {
        yaml_documents(&run(Command::new("kubectl").arg("kustomize").arg(self.path(folder)))?)
    }
}
