//! Reads the filters in Envoy Gateway's `EnvoyExtensionPolicy`.

use jwt_split_analyze::Place;
use serde_json::Value;

use super::envoy::filter_label;
use super::istio::{NO_IMAGE, lacks_image};
use super::plugin::{Plugin, Role, identify};
use super::value::{list, text};

pub(super) fn plugins(label: &str, policy: &Value) -> Vec<Plugin> {
    let spec = &policy["spec"];
    let wasm = list(&spec["wasm"]).iter().filter_map(|entry| wasm(label, entry));
    let native = list(&spec["dynamicModule"]).iter().filter_map(|entry| native(label, entry));
    wasm.chain(native).collect()
}

fn wasm(label: &str, entry: &Value) -> Option<Plugin> {
    let code = &entry["code"];
    let url = text(&code.get("image").unwrap_or(&code["http"])["url"]);
    let role = identify(text(&entry["name"]), url, &entry["config"])?;
    let mut plugin = configured(label, role, entry, "envoy.filters.http.wasm");
    plugin.is_wasm = true;
    plugin.warnings.extend(lacks_image(url).then(|| NO_IMAGE.into()));
    if entry["failOpen"] != true {
        plugin.warnings.push("a failed pull would stop traffic: set `failOpen: true`".into());
    }
    Some(plugin)
}

fn native(label: &str, entry: &Value) -> Option<Plugin> {
    identify(text(&entry["name"]), "", &entry["config"])?;
    let role = Role::selected_by(text(&entry["filterName"]));
    let mut plugin = configured(label, role, entry, "envoy.filters.http.dynamic_modules");
    if role.is_none() {
        let warning = "`filterName` must be `egress` or `ingress`, or Envoy refuses the filter";
        plugin.warnings.push(warning.into());
    }
    Some(plugin)
}

fn configured(label: &str, role: Option<Role>, entry: &Value, kind: &'static str) -> Plugin {
    let label = filter_label(label, text(&entry["name"]));
    let plugin = Plugin::parse(label, role, &entry["config"].to_string());
    Plugin { places: vec![Place::AheadOfRouter], gateway_filter: Some(kind), ..plugin }
}

/// `moves` are the entries of `filterOrder` in every `EnvoyProxy`.
pub(super) fn order_warning(plugin: &Plugin, moves: &[Value]) -> Option<String> {
    let kind = plugin.gateway_filter.filter(|_| plugin.role == Some(Role::Ingress))?;
    let is_forward =
        |one: &Value| (one["name"] == kind && one["before"].is_string()) || one["after"] == kind;
    (!moves.iter().any(is_forward)).then(|| {
        format!(
            "Envoy Gateway authenticates first, and would refuse compressed tokens: move {kind} \
             ahead in the EnvoyProxy's `filterOrder`, and check that resource too"
        )
    })
}
