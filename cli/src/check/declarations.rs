//! Reads a filter as Istio, Envoy or Envoy Gateway declares it, and what is risky in that.

use base64::prelude::{BASE64_STANDARD, Engine};
use jwt_split_core::Side;
use serde_json::{Value, json};

use super::json::{field, identity, list, text};
use super::plugin::{Plugin, identify, side_named_by};
use super::site::{Place, Site};

/// From a WasmPlugin or TrafficExtension. `wasm` is the part of it that names the module.
pub(super) fn istio(label: &str, resource: &Value, wasm: &Value, site: Site) -> Option<Plugin> {
    let ([namespace, name], spec, url) =
        (identity(resource), &resource["spec"], text(&wasm["url"]));
    let side = identify(name, url, &wasm["pluginConfig"])?;
    // No listener serves the admin port, so such a plugin runs only where an EnvoyFilter puts it.
    let is_placed = spec["match"] != json!([{"mode": "SERVER", "ports": [{"number": 15000}]}]);
    let site = Site { place: is_placed.then_some(Place::BeforeRouting), ..site };
    // Istio translates each WasmPlugin to a TrafficExtension.
    let suffix = if resource["kind"] == "WasmPlugin" { "~istio-translated-wasmplugin" } else { "" };
    let entry = format!("{ISTIO_ENTRY}{namespace}.{name}{suffix}");
    let plugin = Plugin::parse(label.to_owned(), side, &wasm["pluginConfig"].to_string(), site);

    // With no URL it is a patch, and the rest of the resource is elsewhere.
    let (side, phase) = (side.filter(|_| !url.is_empty()), text(&spec["phase"]));
    let (is_ingress, is_egress) = (side == Some(Side::Ingress), side == Some(Side::Egress));
    Some(Plugin { is_wasm: true, entry, ..plugin }.warned([
        (url.contains(NO_REGISTRY), NO_IMAGE),
        (side.is_some() && wasm["failStrategy"] != "FAIL_OPEN", FAILS_CLOSED),
        (is_ingress && is_placed && phase != "AUTHN", LATE_PHASE),
        (is_egress && is_placed && matches!(phase, "AUTHN" | "AUTHZ"), EARLY_PHASE),
    ]))
}

/// From Envoy's `PluginConfig`.
pub(super) fn wasm(label: &str, config: &Value, site: Site) -> Option<Plugin> {
    let (name, vm) = (text(&config["name"]), field(config, "vm_config"));
    let any = vm.is_object().then(|| &config["configuration"])?;
    let parsed = serde_json::from_str(text(&any["value"]));
    let side = identify(name, source(&vm["code"]), parsed.as_ref().unwrap_or(&any["value"]))?;
    let json = string_value(any).ok_or("configuration");
    Some(Plugin { is_wasm: true, ..filter(label, name, side, json, site) })
}

/// From Envoy's `DynamicModuleFilter`, in a filter whose name is `entry`.
pub(super) fn native(label: &str, entry: &str, message: &Value, site: Site) -> Option<Plugin> {
    let config = field(message, "dynamic_module_config");
    let module = config["name"].as_str().unwrap_or_else(|| source(&config["module"]));
    config.is_object().then(|| identify(entry, module, &Value::Null))??;

    let side = selected_by(field(message, "filter_name"));
    let any = field(message, "filter_config");
    // Envoy hands these two to a dynamic module as text, unlike to a Wasm plugin.
    let json = match text(&any["@type"]).rsplit('.').next() {
        Some("Struct") => Some(any["value"].to_string()),
        Some("BytesValue") => (BASE64_STANDARD.decode(text(&any["value"])).ok())
            .and_then(|bytes| String::from_utf8(bytes).ok()),
        _ => string_value(any),
    };
    // Another `ingress` in a name may be about a gateway.
    let called = side_named_by(entry).filter(|_| entry.ends_with("gress"));
    let is_other = called.zip(side).is_some_and(|(called, side)| called != side);
    Some(filter(label, entry, side, json.ok_or("filter_config"), site).warned([
        (side.is_none(), &format!("`filter_name` {NO_SIDE}")),
        (is_other, "`filter_name` selects the other filter than its `name` says"),
    ]))
}

/// From an EnvoyExtensionPolicy. `moves` are the entries of `filterOrder` in every EnvoyProxy.
pub(super) fn envoy_gateway(label: &str, policy: &Value, moves: &[&Value]) -> Vec<Plugin> {
    let site = Site { place: Some(Place::BeforeRouting), ..Site::default() };
    let configured = |side, entry: &Value, kind: &str| {
        let is_forward =
            |it: &&Value| it["name"] == kind && it["before"].is_string() || it["after"] == kind;
        let late = format!(
            "Envoy Gateway authenticates first, and would refuse compressed tokens: move {kind} \
             ahead in the EnvoyProxy's `filterOrder`, and check that resource too"
        );
        filter(label, text(&entry["name"]), side, Ok(entry["config"].to_string()), site)
            .warned([(side == Some(Side::Ingress) && !moves.iter().any(is_forward), &late)])
    };
    let wasm = |entry: &Value| {
        let url = text(&entry["code"].get("image").unwrap_or(&entry["code"]["http"])["url"]);
        let side = identify(text(&entry["name"]), url, &entry["config"])?;
        let plugin = Plugin { is_wasm: true, ..configured(side, entry, "envoy.filters.http.wasm") };
        Some(plugin.warned([
            (url.contains(NO_REGISTRY), NO_IMAGE),
            (entry["failOpen"] != true, "a failed pull would stop traffic: set `failOpen: true`"),
        ]))
    };
    let native = |entry: &Value| {
        identify(text(&entry["name"]), "", &entry["config"])?;
        let side = selected_by(&entry["filterName"]);
        let plugin = configured(side, entry, "envoy.filters.http.dynamic_modules");
        Some(plugin.warned([(side.is_none(), &format!("`filterName` {NO_SIDE}"))]))
    };
    let [in_wasm, modules] = ["wasm", "dynamicModule"].map(|key| list(&policy["spec"][key]).iter());
    in_wasm.filter_map(wasm).chain(modules.filter_map(native)).collect()
}

/// In place of its configuration, `json` may have the key whose type is wrong.
fn filter(
    label: &str,
    name: &str,
    side: Option<Side>,
    json: Result<String, &str>,
    site: Site,
) -> Plugin {
    let label = format!("{label}: filter {name}").trim_end().to_owned();
    let plugin = Plugin::parse(label, side, json.as_deref().unwrap_or_default(), site);
    let mistyped =
        |key| format!("write `{key}` as a google.protobuf.StringValue whose value is JSON text");
    Plugin { config: json.map_err(mistyped).and(plugin.config), ..plugin }
}

/// The filter of the native module that has this name.
fn selected_by(filter_name: &Value) -> Option<Side> {
    Side::ALL.iter().copied().find(|side| filter_name == side.label())
}

/// The text of an `Any`, which is empty if there is none. `None` if it has another type.
fn string_value(any: &Value) -> Option<String> {
    let is_text = text(&any["@type"]).ends_with(".StringValue") && any["value"].is_string();
    (is_text || any.is_null()).then(|| text(&any["value"]).to_owned())
}

/// The file or URL in an `AsyncDataSource`.
fn source(source: &Value) -> &str {
    let remote = || text(&field(&source["remote"], "http_uri")["uri"]);
    source["local"]["filename"].as_str().unwrap_or_else(remote)
}

/// How the name of an Istio plugin starts in Envoy's configuration.
pub(super) const ISTIO_ENTRY: &str = "extensions.istio.io/trafficextension/";
const NO_REGISTRY: &str = "//registry.invalid/";
const NO_IMAGE: &str = "no image yet: run `istio/images/push.sh REGISTRY`";
const FAILS_CLOSED: &str = "a failed image pull would stop traffic: set `failStrategy: FAIL_OPEN`";
const LATE_PHASE: &str = "RequestAuthentication would refuse compressed tokens: set `phase: AUTHN`";
const EARLY_PHASE: &str = "a gateway's own checks would see compressed tokens: leave `phase` out";
const NO_SIDE: &str = "must be `egress` or `ingress`, or Envoy refuses the filter";
