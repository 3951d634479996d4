//! Does what istiod and istio-agent do with these resources, for one caller and one server.
//!
//! It follows their source as far as the manifests need, and refuses anything else.
//! `istiod/model.rs` compares it with the real ones.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use jwt_split_harness::{Hop, Sidecar};
use jwt_split_tests::fixtures::wasm_filter;
use jwt_split_tests::{istio, slot};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::pods::{Pods, exported_stats, filter_name};
use crate::tools::{items, text};

/// Gives the file that a URL leads to, or `None` if the pull fails.
type Fetch<'a> = &'a dyn Fn(&str) -> Result<Option<PathBuf>>;

const SERVICE_PORT: u16 = 7070;
const ROUTER: &str = "envoy.filters.http.router";

pub(crate) struct Mesh {
    pub(crate) hop: Hop,
    /// Extension discovery comes from files here, in place of ADS.
    extensions: TempDir,
}

impl Mesh {
    /// `hop` holds the filters that Istio puts ahead of every plugin.
    pub(crate) fn new(
        mut hop: Hop,
        pods: &Pods,
        resources: &[Value],
        fetch: Fetch<'_>,
    ) -> Result<Self> {
        let extensions = tempfile::tempdir()?;
        for (side, sidecar) in [&mut hop.egress, &mut hop.ingress].into_iter().enumerate() {
            let mut proxy =
                Proxy { sidecar, router: ROUTER.into(), extensions: &extensions, fetch };
            let selected = || resources.iter().filter(|it| pods.is_selected_by(side, it));
            for resource in selected().filter(|resource| resource["kind"] != "EnvoyFilter") {
                proxy.add_plugin(resource, ["CLIENT", "SERVER"][side])?;
            }
            for patch in selected().flat_map(|resource| items(&resource["spec"]["configPatches"])) {
                if pods.is_matched_by(side, &patch["match"]) {
                    proxy.apply(patch)?;
                }
            }
            proxy.finish()?;
        }
        Ok(Self { hop, extensions })
    }

    /// The names of our filters: in the caller's listener, in its router, and in the server's listener.
    pub(crate) fn our_filters(&self) -> [Vec<&str>; 3] {
        let (caller, server) = (&self.hop.egress, &self.hop.ingress);
        [&caller.filters, &caller.upstream_filters, &server.filters].map(|chain| {
            let names = chain.iter().map(|filter| text(&filter["name"]));
            names.filter_map(|name| name.split_once("jwt-split-")?.1.split('~').next()).collect()
        })
    }

    /// Lets Envoy stop waiting for the Wasm ingress filter with no configuration for it, as it does
    /// over ADS when it refuses any other extension.
    pub(crate) fn withhold_ingress(&self) -> Result<()> {
        let file = extension_file(&self.extensions, self.ingress_name()?);
        Ok(fs::write(file, json!({"resources": []}).to_string())?)
    }

    /// Sends what istio-agent does when it cannot pull a new ingress image.
    pub(crate) fn fail_to_pull_ingress(&self) -> Result<()> {
        serve(&self.extensions, self.ingress_name()?, &istio::allow_all())
    }

    fn ingress_name(&self) -> Result<&str> {
        let mut names = self.hop.ingress.filters.iter().map(|filter| text(&filter["name"]));
        names.find(|name| name.contains(".jwt-split-ingress")).context("no Wasm ingress filter")
    }
}

/// One end of the hop, while it is being configured.
struct Proxy<'a> {
    sidecar: &'a mut Sidecar,
    /// The name of its router, which a patch may change.
    router: String,
    extensions: &'a TempDir,
    fetch: Fetch<'a>,
}

impl Proxy<'_> {
    fn add_plugin(&mut self, plugin: &Value, mode: &str) -> Result<()> {
        let (name, spec) = (filter_name(plugin), &plugin["spec"]);
        let wasm = spec.get("wasm").unwrap_or(spec);
        ensure!(wasm["failStrategy"] == "FAIL_OPEN");
        let extension = match (self.fetch)(text(&wasm["url"]))? {
            Some(module) => wasm_filter(&name, &module, &wasm["pluginConfig"]),
            None => istio::allow_all(),
        };
        serve(self.extensions, &name, &extension)?;

        let [selector] = items(&spec["match"]) else { bail!("{name}: not one mode") };
        let ports = items(&selector["ports"]);
        if selector["mode"] == mode
            && (ports.is_empty() || ports.iter().any(|port| port["number"] == SERVICE_PORT))
        {
            self.sidecar.filters.push(plugin_filter(&name));
        }
        Ok(())
    }

    fn apply(&mut self, patch: &Value) -> Result<()> {
        let (selector, mut value) = (&patch["match"], patch["patch"]["value"].clone());
        let network_filter = &selector["listener"]["filterChain"]["filter"];
        let (http_filter, sidecar) = (&network_filter["subFilter"]["name"], &mut *self.sidecar);
        let manager = &sidecar.listener()["filter_chains"][0]["filters"][0]["name"];
        ensure!(network_filter.is_null() || network_filter["name"] == *manager);
        match (text(&patch["applyTo"]), text(&patch["patch"]["operation"])) {
            ("EXTENSION_CONFIG", "ADD") => {
                // istio-agent leaves a dynamic module alone, so this only finds the image's file.
                let module = &mut value["typed_config"]["dynamic_module_config"]["module"];
                let path = &mut module["local"]["filename"];
                *path = json!((self.fetch)(&format!("file://{}", text(path)))?);
                serve(self.extensions, text(&value["name"]), &value)?;
            }
            ("HTTP_FILTER", "INSERT_FIRST") => sidecar.filters.insert(0, value),
            ("HTTP_FILTER", "INSERT_BEFORE") if http_filter == ROUTER => {
                sidecar.filters.push(value)
            }
            ("HTTP_FILTER", "REMOVE") => sidecar.filters.retain(|old| old["name"] != *http_filter),
            ("HTTP_FILTER", "MERGE") => {
                if *http_filter == self.router {
                    let added = items(&value["typed_config"]["upstream_http_filters"]);
                    sidecar.upstream_filters.extend_from_slice(added);
                    self.router = text(&value["name"]).into();
                }
            }
            ("NETWORK_FILTER", "MERGE") => {
                merge(sidecar.manager(), &value["typed_config"], usize::MAX);
            }
            // It changes only the order in which a new proxy asks istiod for things.
            ("CLUSTER", "MERGE") if selector["cluster"]["name"] == "BlackHoleCluster" => {}
            ("CLUSTER", "MERGE") => {
                let (port, host) =
                    (&selector["cluster"]["portNumber"], &selector["cluster"]["service"]);
                ensure!(sidecar.cluster()["name"] == format!("outbound|{port}||{}", text(host)));
                // An entry of `typed_extension_protocol_options` is replaced whole.
                merge(sidecar.cluster(), &value, 2);
            }
            other => bail!("{other:?} is not known here"),
        }
        Ok(())
    }

    fn finish(self) -> Result<()> {
        let Self { sidecar, router, extensions, .. } = self;
        ensure!(router == ROUTER, "other EnvoyFilters would not find {router}");
        sidecar.bootstrap["node"] = json!({"id": "sidecar", "cluster": "shop"});
        sidecar.bootstrap["stats_config"]["stats_matcher"]["inclusion_list"]["patterns"] =
            exported_stats();
        // The harness ends the list with a codec of its own.
        let last = sidecar.upstream_filters.pop();
        ensure!(last.is_none_or(|last| last["name"] == "envoy.filters.http.upstream_codec"));
        let mut filters = sidecar.filters.iter_mut().chain(&mut sidecar.upstream_filters);
        filters.try_for_each(|filter| discover_from(extensions, filter))
    }
}

/// The configuration in a plugin, or in an EnvoyFilter that has the native module's.
pub(crate) fn configuration(resource: &Value) -> Option<&Value> {
    let spec = &resource["spec"];
    let native = || spec.pointer("/configPatches/0/patch/value/typed_config/filter_config/value");
    spec.get("wasm").unwrap_or(spec).get("pluginConfig").or_else(native)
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

fn serve(folder: &TempDir, name: &str, filter: &Value) -> Result<()> {
    slot::publish(&extension_file(folder, name), name, filter)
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
