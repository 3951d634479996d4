//! HTTP filters and names as istiod writes them.

use std::net::SocketAddr;

use jwt_split_harness::{Sidecar, filter, workload};
use serde_json::{Value, json};

/// The cluster for port 7070 of a service in the mesh.
pub fn cluster(service: &str) -> String {
    format!("outbound|7070||{service}.shop.svc.cluster.local")
}

/// The cluster of a ServiceEntry, which the default `destinations` do not match.
pub const EXTERNAL_CLUSTER: &str = "outbound|443||api.example.com";

/// The request header that names a cluster, after [`route_by_header`].
pub const DESTINATION: &str = "x-destination";

/// Adds clusters that all lead to one endpoint, and lets each request choose its own.
pub fn route_by_header(sidecar: &mut Sidecar, clusters: &[impl AsRef<str>], endpoint: SocketAddr) {
    sidecar.routes()[0]["route"] = json!({"cluster_header": DESTINATION, "timeout": "0s"});
    for cluster in clusters {
        sidecar.add_cluster(cluster.as_ref(), &[endpoint]);
    }
}

/// What a route has unless a VirtualService sets `retries`. A retry prefers another endpoint.
pub fn default_retry_policy() -> Value {
    let previous_hosts = json!({
        "name": "envoy.retry_host_predicates.previous_hosts",
        "typed_config": {
            "@type": "type.googleapis.com/envoy.extensions.retry.host.previous_hosts.v3.PreviousHostsPredicate",
        },
    });
    json!({
        "retry_on": "connect-failure,refused-stream,unavailable,cancelled,retriable-status-codes",
        "num_retries": 2,
        "retry_host_predicate": [previous_hosts],
        "host_selection_retry_max_attempts": "5",
    })
}

/// Takes Istio's default retry policy off the sidecar's route, so that every failure shows.
pub fn without_retries(sidecar: &mut Sidecar) {
    sidecar.routes()[0]["route"]["retry_policy"].take();
}

/// A DestinationRule's `outlierDetection`, with `maxEjectionPercent: 100`. Istio never panics.
pub fn eject_after_five_errors(cluster: &mut Value) {
    cluster["lb_policy"] = "LEAST_REQUEST".into();
    cluster["outlier_detection"] = json!({"consecutive_5xx": 5, "max_ejection_percent": 100});
    cluster["common_lb_config"]["healthy_panic_threshold"] = json!({"value": 0});
}

/// A DestinationRule's limits on connections, as Envoy's `common_http_protocol_options`.
pub fn limit_connections(cluster: &mut Value, limits: &Value) {
    protocol_options(cluster)["common_http_protocol_options"] = limits.clone();
}

/// Makes a cluster speak one protocol, as it does for a port that declares its own. `version` is
/// Envoy's `explicit_http_config`.
pub fn speak(cluster: &mut Value, version: Value) {
    let options = protocol_options(cluster);
    *options = json!({"@type": options["@type"], "explicit_http_config": version});
}

fn protocol_options(cluster: &mut Value) -> &mut Value {
    let protocols = &mut cluster["typed_extension_protocol_options"];
    &mut protocols["envoy.extensions.upstreams.http.v3.HttpProtocolOptions"]
}

/// What the recommended install's EnvoyFilter `name` adds or merges, for listeners of this context.
pub fn installed(name: &str, context: &str) -> Vec<Value> {
    let documents = include_str!("../../istio/variants/recommended/resources.yaml").split("\n---");
    let mut resources = documents.flat_map(serde_yaml_ng::from_str::<Value>);
    let resource = resources.find(|it| it["metadata"]["name"] == name).expect("a known name");
    let patches = resource["spec"]["configPatches"].as_array().into_iter().flatten();
    let patches = patches.filter(|patch| patch["match"]["context"] == context);
    patches.filter_map(|patch| patch["patch"].get("value").cloned()).collect()
}

/// The guard that the recommended install puts behind a sidecar's Wasm ingress filter.
pub fn sidecar_guard() -> Option<Value> {
    let filters = installed("jwt-split-ingress", "SIDECAR_INBOUND");
    filters.into_iter().find(|filter| filter["name"] == "jwt-split-guard")
}

/// A filter under the name that its WasmPlugin would give it.
pub fn as_plugin(mut filter: Value) -> Value {
    let name = filter["name"].as_str().unwrap_or_default();
    filter["name"] = format!("extensions.istio.io/wasmplugin/istio-system.{name}").into();
    filter
}

/// A RequestAuthentication that holds its keys and has `forwardOriginalToken`.
pub fn jwt_authn(jwks: &Value) -> Value {
    jwt_authn_with(json!({"local_jwks": {"inline_string": jwks.to_string()}}))
}

/// The same with the keys found in any other way. A request with no token passes.
pub fn jwt_authn_with(mut provider: Value) -> Value {
    provider["issuer"] = workload::ISSUER.into();
    provider["forward"] = true.into();
    provider["payload_in_metadata"] = "payload".into();
    provider["normalize_payload_in_metadata"] =
        json!({"space_delimited_claims": ["permission", "scope"]});
    let requirements = json!([{"provider_name": "origins-0"}, {"allow_missing": {}}]);
    let requires = json!({"requires_any": {"requirements": requirements}});
    let config = json!({
        "providers": {"origins-0": provider},
        "rules": [{"match": {"prefix": "/"}, "requires": requires}],
        "bypass_cors_preflight": true,
    });
    filter::built_in("envoy.filters.http.jwt_authn", "jwt_authn.v3.JwtAuthentication", config)
}

/// An AuthorizationPolicy that allows only tokens whose `roles` claim has this role.
pub fn require_role(role: &str) -> Value {
    let principal = json!({"metadata": {
        "filter": "envoy.filters.http.jwt_authn",
        "path": [{"key": "payload"}, {"key": "roles"}],
        "value": {"list_match": {"one_of": {"string_match": {"exact": role}}}},
    }});
    let policy = json!({"permissions": [{"any": true}], "principals": [principal]});
    rbac(json!({"rules": {"action": "ALLOW", "policies": {"by-role": policy}}}))
}

/// What stands in the place of a `FAIL_OPEN` plugin whose module is missing.
pub fn allow_all() -> Value {
    rbac(json!({}))
}

/// The filters that end every sidecar's chain, ahead of the router.
pub fn trailing_filters() -> [Value; 3] {
    let grpc_stats = json!({"emit_filter_state": true, "stats_for_all_methods": false});
    [
        filter::built_in("envoy.filters.http.grpc_stats", "grpc_stats.v3.FilterConfig", grpc_stats),
        filter::built_in("envoy.filters.http.fault", "fault.v3.HTTPFault", json!({})),
        filter::built_in("envoy.filters.http.cors", "cors.v3.Cors", json!({})),
    ]
}

fn rbac(config: Value) -> Value {
    filter::built_in("envoy.filters.http.rbac", "rbac.v3.RBAC", config)
}
