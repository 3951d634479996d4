//! A stand-in for `istio.metadata_exchange`, which stock Envoy lacks.

use base64::prelude::{BASE64_STANDARD, Engine};
use jwt_split_harness::{Hop, filter};
use serde_json::{Value, json};

/// Ahead of every other filter, each sidecar adds headers of the usual size to what it sends over
/// the hop, and removes its peer's.
pub fn exchange(mut hop: Hop) -> Hop {
    let remove = PEER_HEADERS.map(|name| json!({"remove": name}));
    let outbound =
        json!({"request_mutations": introduce("frontend"), "response_mutations": remove});
    let inbound = json!({"request_mutations": remove, "response_mutations": introduce("cart")});
    for (sidecar, mutations) in [(&mut hop.egress, outbound), (&mut hop.ingress, inbound)] {
        let (name, message) = ("istio.metadata_exchange", "header_mutation.v3.HeaderMutation");
        sidecar.filters.insert(0, filter::built_in(name, message, json!({"mutations": mutations})));
    }
    hop
}

const PEER_HEADERS: [&str; 2] = ["x-envoy-peer-metadata", "x-envoy-peer-metadata-id"];

fn introduce(workload: &str) -> Vec<Value> {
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
