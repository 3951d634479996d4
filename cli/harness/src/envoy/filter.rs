//! Entries for a sidecar's `filters`. Any other `HttpFilter`, written as JSON, works there too.

use serde_json::{Value, json};

pub(super) const EGRESS: &str = include_str!("../../../../envoy/egress.yaml");
pub(super) const INGRESS: &str = include_str!("../../../../envoy/ingress.yaml");
pub(super) const NATIVE_EGRESS: &str = include_str!("../../../../envoy/native/egress.yaml");
pub(super) const NATIVE_INGRESS: &str = include_str!("../../../../envoy/native/ingress.yaml");

/// The egress filter as `envoy/egress.yaml` declares it, with this plugin configuration.
pub fn egress(config: &Value) -> Value {
    configured(EGRESS, config)
}

/// The ingress filter as `envoy/ingress.yaml` declares it, with this plugin configuration.
pub fn ingress(config: &Value) -> Value {
    configured(INGRESS, config)
}

/// One of Envoy's own filters. `message` is its type after `envoy.extensions.filters.http.`, such
/// as `rbac.v3.RBAC`.
pub fn built_in(name: &str, message: &str, mut config: Value) -> Value {
    config["@type"] = format!("type.googleapis.com/envoy.extensions.filters.http.{message}").into();
    json!({"name": name, "typed_config": config})
}

/// Whether it is this checkout's egress filter, in either runtime.
pub(super) fn is_egress(filter: &Value) -> bool {
    wasm_module(filter) == Some("dist/egress.wasm")
        || filter["typed_config"]["filter_name"] == "egress"
}

/// This checkout's Wasm filter as the files in `envoy/native` declare it; `None` for any other.
pub(super) fn as_native(filter: &Value) -> Option<Value> {
    let mut native = match wasm_module(filter)? {
        "dist/egress.wasm" => declared_in(NATIVE_EGRESS),
        "dist/ingress.wasm" => declared_in(NATIVE_INGRESS),
        _ => return None,
    };
    native["name"] = filter["name"].clone();
    native["typed_config"]["filter_config"] =
        filter["typed_config"]["config"]["configuration"].clone();
    Some(native)
}

/// The egress filter with every destination in `covered_destinations`; any other as it is.
pub(super) fn covering_all(mut filter: Value) -> Value {
    let is_egress = is_egress(&filter);
    let text = filter.pointer_mut("/typed_config/config/configuration/value").filter(|_| is_egress);
    if let Some(text) = text
        && let Some(Ok(Value::Object(mut config))) = text.as_str().map(serde_json::from_str)
    {
        config.entry("covered_destinations").or_insert(json!(["*"]));
        *text = Value::from(config).to_string().into();
    }
    filter
}

fn wasm_module(filter: &Value) -> Option<&str> {
    filter.pointer("/typed_config/config/vm_config/code/local/filename")?.as_str()
}

/// A file's first filter, or if that is the router, the first of its own.
fn declared_in(file: &str) -> Value {
    let bootstrap: Value = serde_yaml_ng::from_str(file).expect("the files in envoy/ are YAML");
    let chain = &bootstrap["static_resources"]["listeners"][0]["filter_chains"][0];
    let first = &chain["filters"][0]["typed_config"]["http_filters"][0];
    first.pointer("/typed_config/upstream_http_filters/0").unwrap_or(first).clone()
}

fn configured(file: &str, config: &Value) -> Value {
    let mut filter = declared_in(file);
    filter["typed_config"]["config"]["configuration"]["value"] = config.to_string().into();
    filter
}
