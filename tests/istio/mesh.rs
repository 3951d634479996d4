//! Does what istiod and istio-agent do with these resources, for one caller and one server.
//!
//! It follows their source as far as the manifests need, and refuses anything else.
//! `istiod/model.rs` compares it with the real ones.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use jwt_split_harness::{Hop, Sidecar, filter};
use jwt_split_tests::istio;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::pods::Pods;
use crate::tools::{items, text};

/// Gives the file that a URL leads to, or `None` if the pull fails or the pod has no such file.
type Fetch<'a> = &'a dyn Fn(&str) -> Result<Option<PathBuf>>;

const SERVICE_PORT: u16 = 7070;

pub(crate) struct Mesh {
    pub(crate) hop: Hop,
    /// Extension discovery comes from files here, in place of ADS.
    extensions: TempDir,
}

impl Mesh {
    /// `hop` holds the filters that Istio puts ahead of every plugin.
    pub(crate) fn new(
        hop: Hop,
        pods: &Pods,
        resources: &[Value],
        fetch: Fetch<'_>,
    ) -> Result<Self> {
        let mut mesh = Self { hop, extensions: tempfile::tempdir()? };
        let selected = || resources.iter().filter(|resource| pods.are_selected_by(resource));
        for resource in selected() {
            let (spec, name) = (&resource["spec"], pods.filter_name(resource));
            match text(&resource["kind"]) {
                "WasmPlugin" => mesh.add_plugin(&name, spec, spec, fetch)?,
                "TrafficExtension" => mesh.add_plugin(&name, spec, &spec["wasm"], fetch)?,
                "EnvoyFilter" => {}
                other => bail!("istiod does not read a {other}"),
            }
        }
        for patch in selected().flat_map(|resource| items(&resource["spec"]["configPatches"])) {
            if pods.are_matched_by(&patch["match"]) {
                mesh.apply(patch, fetch)?;
            }
        }
        for sidecar in [&mut mesh.hop.egress, &mut mesh.hop.ingress] {
            pods.bootstrap(sidecar)?;
            // The harness ends the list with a codec of its own.
            let last = sidecar.upstream_filters.pop();
            ensure!(last.is_none_or(|last| is_a(&last, "upstream_codec.v3.UpstreamCodec")));
            for filter in sidecar.filters.iter_mut().chain(&mut sidecar.upstream_filters) {
                discover_from(&mesh.extensions, filter)?;
            }
        }
        Ok(mesh)
    }

    /// Lets Envoy stop waiting for this extension with no configuration for it, as it does over ADS
    /// when it refuses any other extension.
    pub(crate) fn withhold(&self, part_of_name: &str) -> Result<()> {
        let filters = self.hop.ingress.filters.iter().chain(&self.hop.egress.filters);
        let name = filters.map(|one| text(&one["name"])).find(|name| name.contains(part_of_name));
        let file = extension_file(&self.extensions, name.context("no such filter")?);
        Ok(fs::write(file, json!({"resources": []}).to_string())?)
    }

    fn add_plugin(
        &mut self,
        name: &str,
        spec: &Value,
        wasm: &Value,
        fetch: Fetch<'_>,
    ) -> Result<()> {
        let mut extension = match fetch(text(&wasm["url"]))? {
            Some(module) => filter::wasm(name, &module, &wasm["pluginConfig"]),
            None => in_place_of_a_failed_pull(&wasm["failStrategy"]),
        };
        extension["name"] = name.into();
        self.serve(extension)?;

        let [selector] = items(&spec["match"]) else { bail!("{name}: not one mode") };
        let ports = items(&selector["ports"]);
        if ports.is_empty() || ports.iter().any(|port| port["number"] == SERVICE_PORT) {
            self.sidecar(&selector["mode"])?.filters.push(plugin_filter(name));
        }
        Ok(())
    }

    fn apply(&mut self, patch: &Value, fetch: Fetch<'_>) -> Result<()> {
        let (selector, mut value) = (&patch["match"], patch["patch"]["value"].clone());
        let http_filter = &selector["listener"]["filterChain"]["filter"]["subFilter"]["name"];
        match (text(&patch["applyTo"]), text(&patch["patch"]["operation"])) {
            ("EXTENSION_CONFIG", "ADD") => {
                if is_a(&value, "wasm.v3.Wasm") {
                    pull_remote_code(&mut value["typed_config"], fetch)?;
                } else {
                    find_local_module(&mut value["typed_config"], fetch)?;
                }
                self.serve(value)?;
            }
            ("HTTP_FILTER", "INSERT_FIRST") => self.listener_of(selector)?.filters.insert(0, value),
            ("HTTP_FILTER", "REPLACE") => {
                let filters = &mut self.listener_of(selector)?.filters;
                if let Some(old) = filters.iter_mut().find(|old| old["name"] == *http_filter) {
                    *old = value;
                }
            }
            ("HTTP_FILTER", "MERGE") => {
                ensure!(http_filter == "envoy.filters.http.router");
                ensure!(is_a(&value, "router.v3.Router"));
                let added = items(&value["typed_config"]["upstream_http_filters"]);
                self.listener_of(selector)?.upstream_filters.extend_from_slice(added);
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

    fn serve(&self, mut extension: Value) -> Result<()> {
        let file = extension_file(&self.extensions, text(&extension["name"]));
        extension["@type"] = "type.googleapis.com/envoy.config.core.v3.TypedExtensionConfig".into();
        Ok(fs::write(file, json!({"resources": [extension]}).to_string())?)
    }

    fn listener_of(&mut self, selector: &Value) -> Result<&mut Sidecar> {
        let sidecar = self.sidecar(&selector["context"])?;
        let name = &sidecar.listener()["filter_chains"][0]["filters"][0]["name"];
        ensure!(selector["listener"]["filterChain"]["filter"]["name"] == *name);
        Ok(sidecar)
    }

    fn sidecar(&mut self, side: &Value) -> Result<&mut Sidecar> {
        match text(side) {
            "CLIENT" | "SIDECAR_OUTBOUND" | "GATEWAY" => Ok(&mut self.hop.egress),
            "SERVER" | "SIDECAR_INBOUND" => Ok(&mut self.hop.ingress),
            _ => bail!("{side} is not one side of a hop"),
        }
    }
}

/// False for an EnvoyFilter that only places a plugin.
pub(crate) fn has_configuration(resource: &Value) -> bool {
    resource["spec"]["configPatches"][0]["applyTo"] != "HTTP_FILTER"
}

/// The configuration in a plugin or an EnvoyFilter of the manifests.
pub(crate) fn configuration(resource: &Value) -> Result<Value> {
    let spec = &resource["spec"];
    if let Some(config) = spec.get("wasm").unwrap_or(spec).get("pluginConfig") {
        return Ok(config.clone());
    }
    let typed = &spec["configPatches"][0]["patch"]["value"]["typed_config"];
    let json = typed.get("filter_config").unwrap_or(&typed["config"]["configuration"]);
    Ok(serde_json::from_str(text(&json["value"]))?)
}

/// How a listener names a plugin.
pub(crate) fn plugin_filter(name: &str) -> Value {
    let source = json!({"ads": {}, "initial_fetch_timeout": "0s", "resource_api_version": "V3"});
    let types = ["wasm.v3.Wasm", "rbac.v3.RBAC"].map(type_url);
    json!({"name": name, "config_discovery": {"config_source": source, "type_urls": types}})
}

fn extension_file(folder: &TempDir, name: &str) -> PathBuf {
    folder.path().join(format!("{}.json", name.replace('/', "_")))
}

fn discover_from(folder: &TempDir, filter: &mut Value) -> Result<()> {
    let file = extension_file(folder, text(&filter["name"]));
    if let Some(Value::Object(source)) = filter.pointer_mut("/config_discovery/config_source") {
        ensure!(source.remove("ads").is_some());
        source.insert("path_config_source".into(), json!({"path": file}));
    }
    Ok(())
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

/// istio-agent leaves a dynamic module alone, so this only finds the pod's file on this machine.
fn find_local_module(filter: &mut Value, fetch: Fetch<'_>) -> Result<()> {
    let path = &mut filter["dynamic_module_config"]["module"]["local"]["filename"];
    let file = fetch(&format!("file://{}", text(path)))?;
    *path = json!(file.unwrap_or_else(|| "not-mounted.so".into()));
    Ok(())
}

fn in_place_of_a_failed_pull(strategy: &Value) -> Value {
    let mut rbac = istio::allow_all();
    if strategy != "FAIL_OPEN" {
        rbac["typed_config"]["rules"] = json!({});
    }
    rbac
}

fn is_a(filter: &Value, message: &str) -> bool {
    filter["typed_config"]["@type"] == type_url(message)
}

fn type_url(message: &str) -> String {
    format!("type.googleapis.com/envoy.extensions.filters.http.{message}")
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
