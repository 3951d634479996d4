//! Reads a filter as Envoy declares it: a Wasm plugin, or a dynamic module.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::plugin::{Plugin, Role, identify};
use super::value::{field, text};

/// `entry` is the name of the filter that encloses `message`.
pub(super) fn plugin(label: &str, entry: &str, message: &Value) -> Option<Plugin> {
    let plugin = wasm(label, message).or_else(|| native(label, entry, message))?;
    Some(Plugin { entries: vec![entry.to_owned()], ..plugin })
}

/// From a `PluginConfig`.
fn wasm(label: &str, config: &Value) -> Option<Plugin> {
    let (name, vm) = (text(&config["name"]), field(config, "vm_config"));
    let any = vm.is_object().then(|| &config["configuration"])?;
    let parsed = serde_json::from_str(text(&any["value"]));
    let role = identify(name, source(&vm["code"]), parsed.as_ref().unwrap_or(&any["value"]))?;
    let plugin = configured(filter_label(label, name), role, "configuration", string_value(any));
    Some(Plugin { is_wasm: true, ..plugin })
}

/// From a `DynamicModuleFilter`.
fn native(label: &str, entry: &str, filter: &Value) -> Option<Plugin> {
    let config = field(filter, "dynamic_module_config");
    let module = config["name"].as_str().unwrap_or_else(|| source(&config["module"]));
    config.is_object().then(|| identify(entry, module, &Value::Null))??;

    let role = Role::selected_by(text(field(filter, "filter_name")));
    let any = field(filter, "filter_config");
    // Envoy hands these two to a dynamic module as text, unlike to a Wasm plugin.
    let json = match text(&any["@type"]).rsplit('.').next() {
        Some("Struct") => Some(any["value"].to_string()),
        Some("BytesValue") => (BASE64_STANDARD.decode(text(&any["value"])).ok())
            .and_then(|bytes| String::from_utf8(bytes).ok()),
        _ => string_value(any),
    };
    let mut plugin = configured(filter_label(label, entry), role, "filter_config", json);

    // Another `ingress` in a name may be about a gateway.
    let called = Role::named_by(entry).filter(|_| entry.ends_with("gress"));
    let warning = match role {
        None => Some("`filter_name` must be `egress` or `ingress`, or Envoy refuses the filter"),
        _ if called.is_some() && called != role => {
            Some("`filter_name` selects the other filter than its `name` says")
        }
        _ => None,
    };
    plugin.warnings.extend(warning.map(String::from));
    Some(plugin)
}

/// The text of an `Any`, which is empty if there is none. `None` if it has another type.
fn string_value(any: &Value) -> Option<String> {
    let is_text = text(&any["@type"]).ends_with(".StringValue") && any["value"].is_string();
    (is_text || any.is_null()).then(|| text(&any["value"]).to_owned())
}

fn configured(label: String, role: Option<Role>, key: &str, json: Option<String>) -> Plugin {
    let mut plugin = Plugin::parse(label, role, json.as_deref().unwrap_or_default());
    if json.is_none() {
        plugin.config =
            Err(format!("write `{key}` as a google.protobuf.StringValue whose value is JSON text"));
    }
    plugin
}

/// The file or URL in an `AsyncDataSource`.
fn source(source: &Value) -> &str {
    let remote = || text(&field(&source["remote"], "http_uri")["uri"]);
    source["local"]["filename"].as_str().unwrap_or_else(remote)
}

pub(super) fn filter_label(label: &str, name: &str) -> String {
    format!("{label}: filter {name}").trim_end().to_owned()
}
