//! What `check` says of each Service.

use serde_json::{Value, json};

use crate::check::{chart, check};
use crate::run;

fn resource(kind: &str, spec: Value) -> Value {
    let metadata = json!({"name": "cart", "namespace": "shop", "labels": {"app": "cart"}});
    json!({"kind": kind, "metadata": metadata, "spec": spec})
}

fn service(ports: Value) -> Value {
    resource("Service", json!({"selector": {"app": "cart"}, "ports": ports}))
}

fn pod(image: &str, role: &str) -> Value {
    let args = ["proxy", role, "--domain", "$(POD_NAMESPACE).svc.cluster.local"];
    resource(
        "Pod",
        json!({"initContainers": [{"name": "istio-proxy", "image": image, "args": args}]}),
    )
}

fn rule(host: &str, most: u32) -> Value {
    let pool = json!({"http": {"maxRequestsPerConnection": most}});
    resource("DestinationRule", json!({"host": host, "trafficPolicy": {"connectionPool": pool}}))
}

/// The verdict on cart and its reasons. It has a gRPC port, unless `others` hold a Service.
fn verdict(values: &str, others: &[Value]) -> String {
    let items = [others, &[service(json!([{"name": "grpc"}]))]].concat();
    let input = chart(values) + &json!({"kind": "List", "items": items}).to_string();
    let cart = run(&["check", "--json"], input).json()["services"][0].take();
    let words = [&cart["compressed"]].into_iter().chain(cart["reasons"].as_array().unwrap());
    Vec::from_iter(words.map(|word| word.as_str().unwrap())).join(" ")
}

const NATIVE: &str = "a.example:5000/jwt-split-proxyv2:1.31.0-0.4.0-7";

#[test]
#[ignore = "needs helm"]
fn says_whether_calls_will_be_compressed_and_if_not_why() {
    let [old, new, native] =
        ["a/proxyv2:1.29.4", "a/proxyv2:1.30.0", NATIVE].map(|it| pod(it, "sidecar"));
    let route =
        json!({"gateways": ["public"], "http": [{"route": [{"destination": {"host": "cart"}}]}]});
    let route = resource("VirtualService", route);
    let http_route =
        json!({"parentRefs": [{"name": "public"}], "rules": [{"backendRefs": [{"name": "cart"}]}]});
    let mut native_gateway = pod(NATIVE, "router");
    native_gateway["metadata"]["namespace"] = "edge".into();
    let ambient = json!({"name": "shop", "labels": {"istio.io/dataplane-mode": "ambient"}});
    let ambient = json!({"kind": "Namespace", "metadata": ambient});
    let mut ambient_pod = resource("Pod", json!({}));
    ambient_pod["metadata"]["annotations"] = json!({"ambient.istio.io/redirection": "enabled"});
    let policy = &rule("", 1)["spec"]["trafficPolicy"];
    let ports = service(json!([{"name": "http", "port": 80}, {"name": "grpc", "port": 81}]));
    let with_spec = |mut spec: Value| {
        spec["host"] = "cart".into();
        vec![ports.clone(), resource("DestinationRule", spec)]
    };
    let on_ports = |numbers: &[u16]| {
        let one = |it| json!({"port": {"number": it}, "connectionPool": policy["connectionPool"]});
        let settings = Vec::from_iter(numbers.iter().map(one));
        with_spec(json!({"trafficPolicy": {"portLevelSettings": settings}}))
    };
    let in_subset = with_spec(json!({"subsets": [{"name": "v1", "trafficPolicy": policy}]}));
    let other_domain = "config.destinations={*.svc.corp.example}";

    for (values, others, expected) in [
        ("", vec![], "yes"),
        ("", vec![new.clone(), native.clone()], "yes"),
        ("scope.namespaces={shop}", vec![], "yes"),
        (other_domain, vec![], "yes"),
        (other_domain, vec![new.clone()], "no out_of_scope"),
        ("scope.namespaces={bank}", vec![old.clone(), route.clone()], "no out_of_scope"),
        ("scope.namespace=bank", vec![], "no out_of_scope"),
        ("scope.labels.compress=please", vec![new.clone()], "no out_of_scope"),
        ("config.exclude_destinations={cart.*}", vec![], "no out_of_scope"),
        ("runtime=native", vec![new.clone()], "no out_of_scope"),
        ("runtime=native", vec![native], "yes"),
        ("config.observe_only=true", vec![], "no observe_only"),
        ("", vec![old.clone()], "no old_proxy"),
        ("", vec![old, new], "partly old_proxy"),
        ("", vec![resource("Pod", json!({}))], "no no_sidecar"),
        ("", vec![service(json!([{"name": "tcp-db"}]))], "no tcp_port"),
        ("", vec![service(json!([{"name": "http", "appProtocol": "TLS"}, {}]))], "partly tcp_port"),
        ("", vec![rule("cart", 1)], "no one_request"),
        ("", vec![rule("*.shop.svc.cluster.local", 1)], "no one_request"),
        ("", on_ports(&[80]), "partly one_request"),
        ("", on_ports(&[80, 81]), "no one_request"),
        ("", on_ports(&[82]), "yes"),
        ("", in_subset, "partly one_request"),
        ("", vec![rule("*.local", 1), rule("cart", 0)], "yes"),
        ("", vec![json!({"meshConfig": {"defaultTrafficPolicy": policy}})], "no one_request"),
        ("", vec![route.clone()], "partly gateway"),
        ("", vec![resource("HTTPRoute", http_route)], "partly gateway"),
        ("", vec![route.clone(), native_gateway], "yes"),
        ("gateways=wasm", vec![route], "yes"),
        ("", vec![ambient.clone()], "no not_covered"),
        ("config.covered_destinations={*}", vec![ambient, ambient_pod], "yes"),
        ("preset=plugins-only,config.covered_destinations={ads.*}", vec![], "no not_covered"),
    ] {
        assert_eq!(verdict(values, &others), expected, "{values}: {}", json!(others));
    }
}

#[test]
#[ignore = "needs helm"]
fn reads_ten_thousand_services() {
    let one =
        [service(json!([{"name": "http"}])), pod("a/proxyv2:1.31.0", "sidecar"), rule("cart", 0)];
    let one = one.map(|resource| format!("- {resource}\n")).concat();
    let items: String = (0..10_000).map(|it| one.replace("cart", &format!("cart{it}"))).collect();
    let out = check(format!("{}kind: List\nitems:\n{items}", chart(""))).ok();
    assert_eq!(out.lines().filter(|line| line.ends_with(": compressed")).count(), 10_000);
    assert!(out.ends_with("service: shop/cart9999: compressed\n"));
}
