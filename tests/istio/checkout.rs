//! A copy of `istio/` to work in as an operator would.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use jwt_split_harness::modules;
use serde_json::Value;
use tempfile::TempDir;

use crate::mesh::Mesh;
use crate::pods::Pods;
use crate::servers::Registry;
use crate::tools::{run, yaml_documents};

pub(crate) const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
pub(crate) const PINS: &str = "istio/base/images.env";
pub(crate) const RECOMMENDED: &str = "istio";
pub(crate) const PLUGINS_ONLY: &str = "istio/variants/plugins-only";
pub(crate) const REGISTRY: &str = "--set registry=registry.example.com/mesh";
/// The chart's values for a larger HPACK table towards `cart`.
pub(crate) const HPACK_TABLE: &str = "hpackTable.cart.host=cart.shop.svc.cluster.local,\
    hpackTable.cart.port=7070,hpackTable.cart.namespace=shop,hpackTable.cart.labels.app=cart";

pub(crate) struct Checkout(TempDir);

impl Checkout {
    pub(crate) fn new() -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("jwt split ").tempdir()?;
        run(Command::new("cp").current_dir(ROOT).args(["-R", "istio"]).arg(folder.path()))?;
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

    pub(crate) fn edit(&self, file: &str, old: &str, new: &str) -> Result<()> {
        let text = self.read(file)?;
        ensure!(text.contains(old), "{file} has no {old}");
        Ok(fs::write(self.path(file), text.replace(old, new))?)
    }

    /// The module that `url` names, for tests that need no registry.
    pub(crate) fn module(&self, url: &str) -> PathBuf {
        self.path(match url {
            _ if url.ends_with(".so") => "dist/libjwt_split.so",
            _ if url.contains("-egress") => "dist/egress.wasm",
            _ => "dist/ingress.wasm",
        })
    }

    /// These pods with these resources, and every module at hand.
    pub(crate) fn mesh(&self, pods: &Pods, resources: &[Value]) -> Result<Mesh> {
        Mesh::new(pods.bare_hop()?, pods, resources, &|url| Ok(Some(self.module(url))))
    }

    /// The same with the chart, given these values.
    pub(crate) fn installed(&self, pods: &Pods, values: &str) -> Result<Mesh> {
        self.mesh(pods, &self.render_with(values)?)
    }

    pub(crate) fn make(&self, arguments: &[&str]) -> Result<String> {
        let flags = ["--file=istio/images.mk", "--assume-old=modules", "--assume-old=cross-module"];
        run(self.command("make").args(flags).args(arguments))
    }

    /// A program that runs in it, with none of the user's logins.
    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.0)
            // Under `make test` it would take itself for a part of that run.
            .env_remove("MAKEFLAGS")
            .env_remove("MAKELEVEL")
            .env("REGISTRY_AUTH_FILE", self.path("no-logins.json"))
            .env("DOCKER_CONFIG", self.path("no-logins"));
        command
    }

    pub(crate) fn push(&self, registry: &str) -> Result<String> {
        self.push_with(registry, "")
    }

    /// Also pushes this proxy image with the native module, and gives the new image's name.
    pub(crate) fn push_native(&self, registry: &str, proxy: &str) -> Result<String> {
        let [registry, proxy] = [format!("REGISTRY={registry}"), format!("PROXY_IMAGE={proxy}")];
        let flags = ["SKOPEO_FLAGS=--dest-tls-verify=false", "CRANE_FLAGS=--insecure"];
        let printed = self.make(&["push", &registry, &proxy, flags[0], flags[1]])?;
        Ok(printed.split_whitespace().last().unwrap_or_default().into())
    }

    pub(crate) fn push_with(&self, registry: &str, skopeo_flags: &str) -> Result<String> {
        self.make(&[
            "push",
            &format!("REGISTRY={registry}"),
            &format!("SKOPEO_FLAGS=--dest-tls-verify=false {skopeo_flags}"),
        ])
    }

    pub(crate) fn add_dictionary(&self, line: &str) -> Result<()> {
        let list = format!(r#""dictionaries": ["{line}"]"#);
        self.edit("istio/base/both.yaml", r#""dictionaries": []"#, &list)
    }

    pub(crate) fn turn_references_on(&self) -> Result<()> {
        let key = r#""dictionaries":"#;
        self.edit("istio/base/both.yaml", key, &format!(r#""references": true, {key}"#))
    }

    /// Covers every service if this folder's egress filter runs before routing, and otherwise none.
    pub(crate) fn cover_as_needed(&self, folder: &str) -> Result<()> {
        let [none, all] =
            ["[]", r#"["*"]"#].map(|list| format!(r#""covered_destinations": {list}"#));
        let (old, new) = if folder == PLUGINS_ONLY { (none, all) } else { (all, none) };
        let file = "istio/base/egress.yaml";
        Ok(fs::write(self.path(file), self.read(file)?.replace(&old, &new))?)
    }

    /// Helm, in this folder, with none of the user's own clusters or settings.
    pub(crate) fn helm(&self) -> Command {
        let mut command = Command::new("helm");
        command.current_dir(&self.0).env_clear().env("HOME", self.0.path());
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command
    }

    pub(crate) fn render_chart(&self, arguments: &str) -> Result<Vec<Value>> {
        let arguments = ["template", "istio/chart"].into_iter().chain(arguments.split_whitespace());
        yaml_documents(&run(self.helm().args(arguments))?)
    }

    /// The chart with a made-up registry, and these values if there are any.
    pub(crate) fn render_with(&self, values: &str) -> Result<Vec<Value>> {
        self.render_chart(&format!("{REGISTRY},{values}"))
    }

    pub(crate) fn render(&self, folder: &str) -> Result<Vec<Value>> {
        yaml_documents(&run(Command::new("kubectl").arg("kustomize").arg(self.path(folder)))?)
    }
}
