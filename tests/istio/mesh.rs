//! Does what istiod and istio-agent do with these resources, for one caller and one server.
//!
//! It follows their source as far as the manifests need, and refuses anything else.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use jwt_split_harness::{Hop, Options, Sidecar, filter};
use jwt_split_tests::istio;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::tools::{items, text};

/// Gives the file that a URL leads to, or `None` if the pull fails.
type Fetch<'a> = &'a dyn Fn(&str) -> Result<Option<PathBuf>>;

pub(crate) struct Mesh {
    pub(crate) hop: Hop,
    /// Extension discovery comes from files here, in place of ADS.
    extensions: TempDir,
}

impl Mesh {
    /// `hop` holds the filters that Istio puts ahead of every plugin.
    pub(crate) fn new(hop: Hop, resources: &[Value], fetch: Fetch<'_>) -> Result<Self> {
        let mut mesh = Self { hop, extensions: tempfile::tempdir()? };
        for resource in resources {
            let spec = &resource["spec"];
            match text(&resource["kind"]) {
                "WasmPlugin" => mesh.add_plugin(resource, spec, fetch)?,
                "TrafficExtension" => mesh.add_plugin(resource, &spec["wasm"], fetch)?,
                "EnvoyFilter" => {}
                other => bail!("istiod does not read a {other}"),
            }
        }
        for patch in resources.iter().flat_map(|resource| items(&resource["spec"]["configPatches"]))
        {
            mesh.apply(patch, fetch)?;
        }
        Ok(mesh)
    }

    /// Sidecars that have Istio's metadata exchange and nothing else.
    pub(crate) fn bare_hop(options: &Options) -> Hop {
        Hop::plain().with_peer_metadata().with_options(options)
    }

    fn add_plugin(&mut self, resource: &Value, wasm: &Value, fetch: Fetch<'_>) -> Result<()> {
        let name = text(&resource["metadata"]["name"]);
        let filter = match fetch(text(&wasm["url"]))? {
            Some(module) => filter::wasm(name, &module, &wasm["pluginConfig"]),
            None => in_place_of_a_failed_pull(&wasm["failStrategy"]),
        };
        let [selector] = items(&resource["spec"]["match"]) else { bail!("{name}: not one mode") };
        self.sidecar(&selector["mode"])?.filters.push(filter);
        Ok(())
    }

    fn apply(&mut self, patch: &Value, fetch: Fetch<'_>) -> Result<()> {
        let (selector, mut value) = (&patch["match"], patch["patch"]["value"].clone());
        let extension_file = self.extensions.path().join(format!("{}.json", text(&value["name"])));
        match (text(&patch["applyTo"]), text(&patch["patch"]["operation"])) {
            ("EXTENSION_CONFIG", "ADD") => {
                pull_remote_code(&mut value["typed_config"], fetch)?;
                value["@type"] =
                    "type.googleapis.com/envoy.config.core.v3.TypedExtensionConfig".into();
                fs::write(extension_file, json!({"resources": [value]}).to_string())?;
            }
            ("HTTP_FILTER", "INSERT_FIRST") => {
                if let Some(Value::Object(source)) =
                    value.pointer_mut("/config_discovery/config_source")
                {
                    ensure!(source.remove("ads").is_some());
                    source.insert("path_config_source".into(), json!({"path": extension_file}));
                }
                let sidecar = self.listener_of(selector)?;
                sidecar.bootstrap["node"] = json!({"id": "sidecar", "cluster": "shop"});
                sidecar.filters.insert(0, value);
            }
            ("NETWORK_FILTER", "MERGE") => {
                merge(self.listener_of(selector)?.manager(), &value["typed_config"], usize::MAX);
            }
            ("CLUSTER", "MERGE") => {
                let (port, host) =
                    (&selector["cluster"]["portNumber"], &selector["cluster"]["service"]);
                let cluster = self.sidecar(&selector["context"])?.cluster();
                ensure!(cluster["name"] == format!("outbound|{port}||{}", text(host)));
                // An entry of `typed_extension_protocol_options` is replaced whole.
                merge(cluster, &value, 2);
            }
            other => bail!("{other:?} is not known here"),
        }
        Ok(())
    }

    fn listener_of(&mut self, selector: &Value) -> Result<&mut Sidecar> {
        let sidecar = self.sidecar(&selector["context"])?;
        let name = &sidecar.listener()["filter_chains"][0]["filters"][0]["name"];
        ensure!(selector["listener"]["filterChain"]["filter"]["name"] == *name);
        Ok(sidecar)
    }

    fn sidecar(&mut self, side: &Value) -> Result<&mut Sidecar> {
        match text(side) {
            "CLIENT" | "SIDECAR_OUTBOUND" => Ok(&mut self.hop.egress),
            "SERVER" | "SIDECAR_INBOUND" => Ok(&mut self.hop.ingress),
            _ => bail!("{side} is not one side of a hop"),
        }
    }
}

fn pull_remote_code(wasm: &mut Value, fetch: Fetch<'_>) -> Result<()> {
    let code = &mut wasm["config"]["vm_config"]["code"];
    let (url, digest) = (text(&code["remote"]["http_uri"]["uri"]), text(&code["remote"]["sha256"]));
    ensure!(url.ends_with(&format!("@sha256:{digest}")), "{url} has another digest than {digest}");
    match fetch(url)? {
        Some(module) => *code = json!({"local": {"filename": module}}),
        None => {
            *wasm =
                in_place_of_a_failed_pull(&wasm["config"]["failure_policy"])["typed_config"].take();
        }
    }
    Ok(())
}

fn in_place_of_a_failed_pull(strategy: &Value) -> Value {
    let mut rbac = istio::allow_all();
    if strategy != "FAIL_OPEN" {
        rbac["typed_config"]["rules"] = json!({});
    }
    rbac
}

/// Merges objects down to `depth`, and replaces whatever lies below.
fn merge(target: &mut Value, patch: &Value, depth: usize) {
    match patch.as_object().filter(|_| depth > 0) {
        Some(fields) => {
            fields.iter().for_each(|(key, field)| merge(&mut target[key], field, depth - 1))
        }
        None => *target = patch.clone(),
    }
}
