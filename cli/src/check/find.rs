//! Finds jwt-split's plugins in Istio resources, Envoy configurations and bare files.

use std::path::Path;

use serde_json::Value;

use super::placement;
use super::plugin::{Plugin, Role};
use crate::input;

/// A document that has one of these is no bare configuration.
const ENCLOSING_KEYS: &[&str] = &[
    "admin",
    "apiVersion",
    "dynamic_resources",
    "kind",
    "resources",
    "static_resources",
    "typed_config",
];

pub(super) fn plugins(file: &Path, document: &Value) -> Vec<Plugin> {
    let place = input::name(file);
    let mut found = Vec::new();
    search(&place, document, &mut found);
    let encloses = ENCLOSING_KEYS.iter().any(|key| document.get(key).is_some());
    if found.is_empty() && !encloses {
        let role = Role::named_by(&file.to_string_lossy());
        found.push(Plugin::parse(place, role, &document.to_string()));
    }
    found
}

fn search(place: &str, value: &Value, found: &mut Vec<Plugin>) {
    let name = text(&value["metadata"]["name"]);
    let place = match (text(&value["kind"]), text(&value["metadata"]["namespace"])) {
        _ if name.is_empty() => place,
        (kind, "") => &format!("{place}: {kind} {name}"),
        (kind, namespace) => &format!("{place}: {kind} {namespace}/{name}"),
    };
    let spec = &value["spec"];
    let wasm = spec.get("wasm").unwrap_or(spec);
    // The second test finds one whose kind is misspelt.
    let is_istio_plugin = matches!(text(&value["kind"]), "WasmPlugin" | "TrafficExtension")
        || wasm.get("pluginConfig").is_some();
    match value {
        _ if is_istio_plugin && spec.get("lua").is_none() => {
            found.extend(in_istio(place, name, spec, wasm));
        }
        _ if vm_config(value).is_object() => found.extend(in_envoy(place, value)),
        Value::Object(fields) => fields.values().for_each(|field| search(place, field, found)),
        Value::Array(items) => items.iter().for_each(|item| search(place, item, found)),
        _ => {}
    }
}

/// `wasm` is the part of `spec` that names the module.
fn in_istio(place: &str, name: &str, spec: &Value, wasm: &Value) -> Option<Plugin> {
    let role = identify(name, text(&wasm["url"]))?;
    let mut plugin = Plugin::parse(place.to_owned(), role, &wasm["pluginConfig"].to_string());
    plugin.warnings = role.map(|role| placement::warnings(role, spec, wasm)).unwrap_or_default();
    Some(plugin)
}

/// `config` is Envoy's `PluginConfig`.
fn in_envoy(place: &str, config: &Value) -> Option<Plugin> {
    let (name, code) = (text(&config["name"]), &vm_config(config)["code"]);
    let module = code["local"]["filename"].as_str();
    let module = module.unwrap_or_else(|| text(&code["remote"]["http_uri"]["uri"]));
    let role = identify(name, module)?;

    let (place, any) = (format!("{place}: filter {name}"), &config["configuration"]);
    let mut plugin = Plugin::parse(place.trim_end().to_owned(), role, text(&any["value"]));
    let is_text = text(&any["@type"]).ends_with(".StringValue") && any["value"].is_string();
    if !any.is_null() && !is_text {
        let remedy =
            "write `configuration` as a google.protobuf.StringValue whose value is JSON text";
        plugin.config = Err(remedy.to_owned());
    }
    Some(plugin)
}

/// `None` for another project's plugin, and `Some(None)` for ours with no role, such as a patch.
fn identify(name: &str, module: &str) -> Option<Option<Role>> {
    let says_so = |text: &str| text.replace('_', "-").contains("jwt-split");
    let is_our_file = matches!(module.rsplit('/').next(), Some("egress.wasm" | "ingress.wasm"));
    (says_so(name) || says_so(module) || is_our_file)
        .then(|| Role::named_by(module).or_else(|| Role::named_by(name)))
}

fn vm_config(config: &Value) -> &Value {
    config.get("vm_config").unwrap_or(&config["vmConfig"])
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
