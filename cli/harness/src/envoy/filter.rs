//! Entries for [`Sidecar::filters`]. Any other `HttpFilter`, written as JSON, works there too.

use std::path::Path;

use serde_json::{Value, json};

use super::Sidecar;

/// The egress filter as `envoy/egress.yaml` declares it, with this plugin configuration.
pub fn egress(config: &Value) -> Value {
    configured(Sidecar::egress(), config)
}

/// The ingress filter as `envoy/ingress.yaml` declares it, with this plugin configuration.
pub fn ingress(config: &Value) -> Value {
    configured(Sidecar::ingress(), config)
}

/// Any other Wasm module, loaded the same way. `module` is an absolute path.
pub fn wasm(name: &str, module: &Path, config: &Value) -> Value {
    let mut filter = egress(config);
    filter["name"] = name.into();
    let plugin = &mut filter["typed_config"]["config"];
    plugin["name"] = name.into();
    plugin["vm_config"]["code"]["local"]["filename"] = module.to_string_lossy().into();
    filter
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
    let [egress, ingress] = Sidecar::native();
    let mut native = match wasm_module(filter)? {
        "dist/egress.wasm" => egress,
        "dist/ingress.wasm" => ingress,
        _ => return None,
    }
    .filters
    .remove(0);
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

/// Stand-ins for `istio.metadata_exchange`, on the caller's and on the server's sidecar: each adds
/// headers of the usual size to what it sends over the hop, and removes its peer's.
pub(crate) fn metadata_exchange() -> [Value; 2] {
    let remove = PEER_HEADERS.map(|name| json!({"remove": name}));
    [
        json!({"request_mutations": introduce("frontend"), "response_mutations": remove}),
        json!({"request_mutations": remove, "response_mutations": introduce("cart")}),
    ]
    .map(|mutations| {
        let config = json!({"mutations": mutations});
        built_in("istio.metadata_exchange", "header_mutation.v3.HeaderMutation", config)
    })
}

const PEER_HEADERS: [&str; 2] = ["x-envoy-peer-metadata", "x-envoy-peer-metadata-id"];

fn introduce(workload: &str) -> Vec<Value> {
    use base64::prelude::{BASE64_STANDARD, Engine};

    let pod = format!("{workload}-7d9c6b5f48-x2kqp");
    // Istio sends these fields as a protobuf Struct, which is about as long as this JSON.
    let metadata = json!({
        "CLUSTER_ID": "Kubernetes",
        "LABELS": {
            "app": workload,
            "service.istio.io/canonical-name": workload,
            "service.istio.io/canonical-revision": "v1",
            "version": "v1",
        },
        "NAME": pod,
        "NAMESPACE": "shop",
        "OWNER": format!("kubernetes://apis/apps/v1/namespaces/shop/deployments/{workload}"),
        "REGION": "europe-west1",
        "WORKLOAD_NAME": workload,
        "ZONE": "europe-west1-b",
    });
    let id = format!("sidecar~10.244.1.17~{pod}.shop~shop.svc.cluster.local");
    let values = [BASE64_STANDARD.encode(metadata.to_string()), id];
    let append = |(key, value)| json!({"append": {"header": {"key": key, "value": value}}});
    PEER_HEADERS.into_iter().zip(values).map(append).collect()
}

fn configured(mut sidecar: Sidecar, config: &Value) -> Value {
    let mut filter = sidecar.filters.remove(0);
    filter["typed_config"]["config"]["configuration"]["value"] = config.to_string().into();
    filter
}
