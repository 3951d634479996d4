//! Reads a WasmPlugin or TrafficExtension, and what is risky about it apart from its configuration.

use jwt_split_analyze::Place;
use serde_json::{Value, json};

use super::plugin::{Plugin, Role, identify};
use super::value::text;

/// `wasm` is the part of the resource that names the module.
pub(super) fn plugin(label: &str, resource: &Value, wasm: &Value) -> Option<Plugin> {
    let (name, spec) = (text(&resource["metadata"]["name"]), &resource["spec"]);
    let role = identify(name, text(&wasm["url"]), &wasm["pluginConfig"])?;
    let mut plugin = Plugin::parse(label.to_owned(), role, &wasm["pluginConfig"].to_string());
    plugin.is_wasm = true;
    plugin.entries = vec![discovery_name(resource)];
    plugin.needs_placing =
        spec["match"] == json!([{"mode": "SERVER", "ports": [{"number": ADMIN_PORT}]}]);
    plugin.places.extend((!plugin.needs_placing).then_some(Place::AheadOfRouter));

    // With no URL it is a patch, and the rest of the resource is elsewhere.
    let (Some(role), Some(url)) = (role, wasm["url"].as_str()) else { return Some(plugin) };
    let phase = (!plugin.needs_placing).then(|| text(&spec["phase"]));
    let risks = [
        (lacks_image(url), NO_IMAGE),
        (
            wasm["failStrategy"] != "FAIL_OPEN",
            "a failed image pull would stop traffic: set `failStrategy: FAIL_OPEN`",
        ),
        (
            role == Role::Ingress && phase.is_some_and(|phase| phase != "AUTHN"),
            "RequestAuthentication would refuse compressed tokens: set `phase: AUTHN`",
        ),
        (
            role == Role::Egress && matches!(phase, Some("AUTHN" | "AUTHZ")),
            "a gateway's own checks would see compressed tokens: leave `phase` out",
        ),
    ];
    let warnings = risks.into_iter().filter_map(|(applies, warning)| applies.then_some(warning));
    plugin.warnings.extend(warnings.map(String::from));
    Some(plugin)
}

/// Istio translates each WasmPlugin to a TrafficExtension.
fn discovery_name(resource: &Value) -> String {
    let [namespace, name] = ["namespace", "name"].map(|key| text(&resource["metadata"][key]));
    let suffix = if resource["kind"] == "WasmPlugin" { "~istio-translated-wasmplugin" } else { "" };
    format!("extensions.istio.io/trafficextension/{namespace}.{name}{suffix}")
}

pub(super) fn lacks_image(url: &str) -> bool {
    url.contains("//registry.invalid/")
}

/// No listener serves it.
const ADMIN_PORT: u16 = 15000;

pub(super) const NO_IMAGE: &str = "no image yet: run `istio/images/push.sh REGISTRY`";
pub(super) const NOT_PLACED: &str = "it matches no listener, and no EnvoyFilter here names it with \
    this namespace, so it runs nowhere: check it with its EnvoyFilter, or install with the chart";
