//! `check` on the routes, clusters and policies around an egress filter.

use jwt_split_harness::filter;
use jwt_split_tests::fixtures::covered;
use serde_json::{Value, json};

use crate::check::{assert_warnings, chart, plugin};
use crate::check_places::{native, router_with};
use crate::{File, data, run};

const CART: &str = "outbound|80||cart.shop.svc.cluster.local";
const RETRIES: &str = "retry_policy: {retry_on: 'unavailable, cancelled'}";
const ROOM: &str = "circuit_breakers: {thresholds: [{max_retries: 1000}]}";

fn wasm(config: Value) -> Value {
    filter::egress(&config)
}

fn referring() -> Value {
    wasm(json!({"references": true}))
}

/// An Envoy with one route and one cluster. The other fields are YAML to add to each part.
struct Proxy<'a> {
    egress: Value,
    manager: &'a str,
    first_filter: &'a str,
    host: &'a str,
    route: &'a str,
    cluster: &'a str,
}

impl Proxy<'_> {
    fn sound() -> Self {
        let (egress, first_filter) = (referring(), "name: cors");
        Self { egress, manager: "", first_filter, host: "", route: RETRIES, cluster: ROOM }
    }

    fn yaml(&self) -> String {
        let Self { egress, manager, first_filter, host, route, cluster } = self;
        format!(
            "static_resources:
  clusters: [{{name: '{CART}', {cluster}}}, {{name: keys.shop.svc.cluster.local}}]
  listeners:
  - http_filters: [{{{first_filter}}}, {}]
    route_config: {{virtual_hosts: [{{routes: [route: {{cluster: '{CART}', {route}}}], {host}}}]}}
    {manager}",
            router_with(egress)
        )
    }
}

/// `egress` upstream on every proxy of a mesh, and then `others`.
fn mesh(egress: &Value, others: &str) -> String {
    let patch = json!({"applyTo": "HTTP_FILTER", "patch": {"value": router_with(egress)}});
    let metadata = json!({"name": "ours", "namespace": "istio-system"});
    let ours =
        json!({"kind": "EnvoyFilter", "metadata": metadata, "spec": {"configPatches": [patch]}});
    format!("---\n{ours}\n---\n{others}")
}

fn resource(kind: &str, spec: &str) -> String {
    format!("{{kind: {kind}, metadata: {{name: a, namespace: shop}}, spec: {{{spec}}}}}\n")
}

fn virtual_service(host: &str, retries: &str) -> String {
    let route = format!("http: [{{route: [destination: {{host: {host}}}], retries: {retries}}}]");
    resource("VirtualService", &route)
}

fn rule(rest: &str) -> String {
    resource("DestinationRule", &format!("host: cart, {rest}"))
}

fn patch(context: &str, value: &str) -> String {
    let patch =
        format!("match: {{context: {context}}}, patch: {{operation: MERGE, value: {value}}}");
    resource("EnvoyFilter", &format!("configPatches: [{{{patch}}}]"))
}

#[test]
fn warns_of_envoy_routes_and_clusters_that_would_not_retry_a_miss() {
    let route = |route| Proxy { route, ..Proxy::sound() };
    let cluster = |cluster| Proxy { cluster, ..Proxy::sound() };
    for (proxy, expected) in [
        (Proxy::sound(), &[][..]),
        (route(""), &[&*format!("give the route to {CART} a `retry_policy`")]),
        (route("retry_policy: {retry_on: unavailable}"), &["lacks `cancelled`,"]),
        (route("retryPolicy: {retryOn: cancelled}"), &["lacks `unavailable`,"]),
        (route("retry_policy: {retry_on: 'unavailable,cancelled', num_retries: 0}"), &["no retr"]),
        (Proxy { host: RETRIES, ..route("") }, &[]),
        (
            Proxy { host: RETRIES, ..route("retry_policy: {retry_on: 5xx}") },
            &["` and `cancelled`,"],
        ),
        (cluster(""), &["only 3 retries at once"]),
        (cluster("circuit_breakers: {thresholds: [max_retries: '10']}"), &["only 10 retries"]),
        (cluster("circuit_breakers: {thresholds: [{priority: HIGH, max_retries: 999}]}"), &["3"]),
        (
            cluster("circuit_breakers: {thresholds: [{max_retries: 999, retry_budget: {}}]}"),
            &["`retry_budget.min_retry_concurrency`"],
        ),
    ] {
        assert_warnings(proxy.yaml(), expected);
        assert_warnings(Proxy { egress: native(&referring()), ..proxy }.yaml(), expected);
        assert_warnings(Proxy { egress: wasm(json!({})), ..proxy }.yaml(), &[]);
        assert_warnings(proxy.yaml().replace("svc.cluster.local", "example"), &[]);
    }
}

#[test]
fn follows_discovery_to_other_documents_but_not_to_another_proxy() {
    let listener =
        json!({"rds": {"route_config_name": "out"}, "http_filters": [router_with(&referring())]});
    let table =
        |name| json!({"name": name, "virtual_hosts": [{"routes": [{"route": {"cluster": CART}}]}]});
    let cluster =
        json!({"@type": "type.googleapis.com/envoy.config.cluster.v3.Cluster", "name": CART});
    assert_warnings(format!("{listener}{}", table("in")), &[]);
    assert_warnings(format!("{listener}{}{cluster}", table("out")), &["no retries", "only 3"]);

    let other = Proxy { egress: json!({}), route: "", cluster: "", ..Proxy::sound() };
    assert_warnings(format!("{}\n---\n{}", Proxy::sound().yaml(), other.yaml()), &[]);

    let options = "envoy.extensions.upstreams.http.v3.HttpProtocolOptions";
    let own_chain = format!("options: {{{options}: {{http_filters: [{}]}}}}", referring());
    assert_warnings(Proxy { cluster: &own_chain, ..other }.yaml(), &["no retries", "only 3"]);
}

#[test]
fn warns_of_policies_that_would_not_retry_a_miss() {
    let http_route = |retry| {
        resource("HTTPRoute", &format!("rules: [{{retry: {retry}, backendRefs: [name: pay]}}]"))
    };
    let pool = |most| format!("connectionPool: {{http: {{maxRetries: {most}}}}}");
    let off = "defaultHttpRetryPolicy: {attempts: 0}";
    for (policy, expected) in [
        (
            virtual_service("pay", "{attempts: 0}"),
            &["VirtualService shop/a: `retries` turns retries off for pay.shop.svc.cluster"][..],
        ),
        (virtual_service("pay", "{perTryTimeout: 1s}"), &["turns retries off"]),
        (virtual_service("pay", "{attempts: 1, retryOn: '503,unavailable'}"), &["add `cancelled`"]),
        (virtual_service("pay", "{attempts: 1}"), &[]),
        (virtual_service("pay", "{attempts: '2.0'}"), &[]),
        (virtual_service("pay", "null"), &[]),
        (virtual_service("pay.example", "{attempts: 0}"), &[]),
        (http_route("{attempts: 0}"), &["HTTPRoute shop/a: `retry.attempts` is 0 for pay.shop"]),
        (http_route("{codes: [500]}"), &[]),
        (
            rule("trafficPolicy: {retryBudget: {percent: 50}}"),
            &["`retryBudget.minRetryConcurrency` may allow only 3"],
        ),
        (rule("trafficPolicy: {retryBudget: {minRetryConcurrency: 500}}"), &[]),
        (rule(&format!("trafficPolicy: {{{}}}", pool(0))), &[]),
        (rule(&format!("trafficPolicy: {{{}}}", pool(100))), &[]),
        (
            rule(&format!("subsets: [{{name: v1, trafficPolicy: {{{}}}}}]", pool(5))),
            &["only 5 retries at once to subset v1 of cart.shop"],
        ),
        (
            rule(&format!(
                "trafficPolicy: {{portLevelSettings: [{{port: {{number: 80}}, {}}}]}}",
                pool(5)
            )),
            &["to port 80 of cart.shop"],
        ),
        (rule("trafficPolicy: {outlierDetection: {consecutive5xxErrors: 1}}"), &[]),
        (
            resource("XBackendTrafficPolicy", "targetRefs: [name: pay], retryConstraint: {}"),
            &["only 10 retries at once to pay.shop"],
        ),
        (format!("meshConfig: {{{off}}}"), &["`defaultHttpRetryPolicy` turns"]),
        (
            format!("meshConfig: {{defaultTrafficPolicy: {{{}}}}}", pool(3)),
            &["only 3 retries at once to any destination, by `defaultTrafficPolicy`"],
        ),
        (resource("IstioOperator", &format!("meshConfig: {{{off}}}")), &["IstioOperator shop/a"]),
        (
            format!("{{kind: ConfigMap, metadata: {{name: istio}}, data: {{mesh: '{off}'}}}}"),
            &["ConfigMap istio: mesh: `defaultHttpRetryPolicy`"],
        ),
        (patch("ANY", "{route: {retry_policy: {retry_on: 5xx}}}"), &["`retry_on` lacks"]),
        (patch("ANY", "{route: {retry_policy: {num_retries: 5}}}"), &[]),
        (patch("SIDECAR_INBOUND", "{route: {retry_policy: {retry_on: 5xx}}}"), &[]),
    ] {
        assert_warnings(mesh(&referring(), &policy), expected);
        assert_warnings(mesh(&wasm(json!({})), &policy), &[]);
    }
}

#[test]
fn heeds_only_destinations_in_scope() {
    for (scope, host, is_met) in [
        (json!({"exclude_destinations": ["cart.*"]}), "cart", false),
        (json!({"destinations": ["*.bank.svc.cluster.local"]}), "cart", false),
        (json!({"destinations": ["*.bank.svc.cluster.local"]}), "*.local", true),
        (json!({"destinations": ["cart.*.svc.cluster.local"]}), "*.shop.svc.cluster.local", true),
        (json!({"destinations": ["cart.example"]}), "*", true),
        (json!({"exclude_destinations": ["*.shop.*"]}), "*.shop.svc.cluster.local", false),
        (json!({}), "*.example", false),
        (json!({"observe_only": true}), "cart", false),
    ] {
        let mut config = scope;
        config["references"] = true.into();
        let spec = format!("host: '{host}', trafficPolicy: {{retryBudget: {{}}}}");
        let expected: &[_] = if is_met { &["`retryBudget."] } else { &[] };
        assert_warnings(mesh(&wasm(config), &resource("DestinationRule", &spec)), expected);
    }
}

#[test]
fn policies_may_be_in_a_list_in_a_file_of_their_own() {
    let list = format!("kind: List\nitems:\n- {}- {}", virtual_service("pay", "{}"), rule(""));
    for (policies, warnings) in [(list, 1), (rule(""), 0)] {
        let run = run(
            &["check", File::with(format!("---\n{policies}")).path(), "-"],
            mesh(&referring(), ""),
        );
        assert_eq!(run.err, "");
        assert_eq!(run.ok().matches("warning: ").count(), warnings);
    }
}

#[test]
#[ignore = "needs JWT_SPLIT_DATA"]
fn warns_only_of_the_sample_policy_that_turns_retries_off() {
    let egress = File::with(router_with(&referring()).to_string());
    let run = run(&["check", egress.path(), &data("faults/policies.yaml")], "");
    assert_eq!(run.err, "");
    let out = run.ok();
    assert!(out.contains("VirtualService shop/pay: ") && out.lines().count() == 2, "{out}");
}

#[test]
fn warns_where_envoy_would_read_what_wasm_leaves() {
    let with = |more| format!("{RETRIES}, {more}");
    let redirect = with("internal_redirect_policy: {}");
    let hash = with("hash_policy: [header: {header_name: Authorization}]");
    let other_hash = with("hash_policy: [header: {header_name: x-user}]");
    let route = |route| Proxy { route, ..Proxy::sound() };
    let manager = |manager| Proxy { manager, ..Proxy::sound() };
    for (proxy, expected) in [
        (route(&redirect), &[][..]),
        (
            Proxy { first_filter: "name: envoy.filters.http.jwt_authn", ..route(&redirect) },
            &["redirect"],
        ),
        (route(&hash), &["hashed on `authorization`"]),
        (route(&other_hash), &[]),
        (
            manager("access_log: [format: '%REQ(X-A?AUTHORIZATION):9%']"),
            &["prints `authorization`"],
        ),
        (manager("access_log: [additional_request_headers_to_log: [authorization]]"), &["prints"]),
        (
            manager("local_reply_config: {body_format: {text_format: '%REQ(cookie)%'}}"),
            &["`cookie`"],
        ),
        (
            Proxy {
                host: "response_headers_to_add: [header: {value: '%REQ(authorization)%'}]",
                ..Proxy::sound()
            },
            &["a response is made with `authorization`"],
        ),
        (manager("access_log: [format: '%REQ(:PATH)% %RESP(authorization)%']"), &[]),
    ] {
        assert_warnings(proxy.yaml(), expected);
        assert_warnings(Proxy { egress: native(&referring()), ..proxy }.yaml(), &[]);
    }
}

#[test]
fn warns_of_a_tunnel_or_a_unix_socket_that_is_not_covered() {
    let leading_to = |address| {
        let endpoint = format!("lb_endpoints: [endpoint: {{address: {{{address}: {{}}}}}}]");
        format!("{ROOM}, load_assignment: {{endpoints: [{endpoint}]}}")
    };
    let [tunnel, pipe, socket] =
        ["envoy_internal_address", "pipe", "socket_address"].map(leading_to);
    for (cluster, expected) in [
        (&tunnel, &["leads to an internal listener"][..]),
        (&pipe, &["leads to a Unix socket"]),
        (&socket, &[]),
    ] {
        let with = |egress| Proxy { egress, cluster, ..Proxy::sound() }.yaml();
        assert_warnings(with(wasm(json!({}))), expected);
        assert_warnings(with(native(&wasm(json!({})))), expected);
        assert_warnings(with(wasm(json!({"covered_destinations": ["cart.*"]}))), &[]);
    }
}

#[test]
fn warns_where_istio_would_have_envoy_read_what_wasm_leaves() {
    let redirect = |context| patch(context, "{route: {internal_redirect_policy: {}}}");
    let authenticated = |patch| format!("{patch}---\n{}", resource("RequestAuthentication", ""));
    let log = "{typed_config: {access_log: [format: '%REQ(authorization)%']}}";
    for (others, expected) in [
        (
            authenticated(redirect("GATEWAY")),
            &["EnvoyFilter shop/a: after an internal redirect"][..],
        ),
        (authenticated(redirect("SIDECAR_OUTBOUND")), &[]),
        (redirect("GATEWAY"), &[]),
        (
            rule(
                "trafficPolicy: {loadBalancer: {consistentHash: {httpHeaderName: authorization}}}",
            ),
            &["calls to cart.shop.svc.cluster.local are hashed"],
        ),
        ("meshConfig: {accessLogFormat: '%REQ(AUTHORIZATION)%'}".into(), &["an access log prints"]),
        (patch("GATEWAY", log), &["an access log prints"]),
        (patch("SIDECAR_INBOUND", log), &[]),
    ] {
        let egress = wasm(json!({}));
        assert_warnings(mesh(&egress, &others), expected);
        assert_warnings(format!("---\n{}\n---\n{others}", plugin("egress", json!({}))), expected);
        assert_warnings(mesh(&native(&egress), &others), &[]);
    }
    let elsewhere = patch("GATEWAY", log).replace("shop", "bank");
    assert_warnings(format!("---\n{}\n---\n{elsewhere}", plugin("egress", json!({}))), &[]);
}

#[test]
fn warns_of_an_ambient_mesh_that_is_not_covered() {
    let labelled = |kind, label| {
        format!(
            "{{kind: {kind}, metadata: {{name: cart, namespace: shop, labels: {{istio.io/{label}}}}}}}"
        )
    };
    let pods = "template: {metadata: {labels: {istio.io/dataplane-mode: ambient}}}";
    for (others, expected) in [
        (labelled("Namespace", "dataplane-mode: ambient"), &["tunnel to *.cart.svc.cluster"][..]),
        (labelled("Namespace", "dataplane-mode: none"), &[]),
        (labelled("Service", "use-waypoint: a"), &["tunnel to cart.shop.svc.cluster.local"]),
        (labelled("Service", "use-waypoint: none"), &[]),
        (labelled("Service", "ingress-use-waypoint: 'true'"), &["`istio.io/ingress-use-waypoint`"]),
        (resource("Deployment", pods), &["tunnel to *.shop.svc.cluster.local"]),
        (resource("Gateway", "gatewayClassName: istio-waypoint"), &["Gateway shop/a: a waypoint"]),
        (resource("Gateway", "gatewayClassName: istio"), &[]),
    ] {
        let egress = wasm(json!({}));
        assert_warnings(mesh(&egress, &others), expected);
        assert_warnings(mesh(&native(&egress), &others), expected);
        assert_warnings(mesh(&wasm(covered(json!({}))), &others), &[]);
    }
}

#[test]
#[ignore = "needs JWT_SPLIT_DATA and helm"]
fn warns_of_each_late_reader_wherever_wasm_runs() {
    let readers = std::fs::read_to_string(data("faults/late-readers.yaml")).unwrap();
    let mut each = [
        "EnvoyFilter istio-system/budget",
        "EnvoyFilter istio-system/error-page",
        "VirtualService shop/refreshed-cookie",
    ];
    assert_warnings(chart("gateways=wasm") + &readers, &each);
    assert_warnings(chart("") + &readers, &[]);

    // No sidecar authenticates what goes out, so an error page does no harm there.
    let in_sidecars =
        readers.replace("GATEWAY", "SIDECAR_OUTBOUND").replace("istio-system/public", "mesh");
    each.swap(1, 2);
    assert_warnings(chart("") + &in_sidecars, &each[..2]);
    assert_warnings(chart("") + &in_sidecars.replace("[mesh]", "[]"), &each[..2]);
    assert_warnings(chart("runtime=native") + &in_sidecars, &[]);
}

#[test]
#[ignore = "needs helm"]
fn warns_of_a_waypoint_with_no_default_retries() {
    for (version, expected) in [("1.30.2-distroless", &["Istio 1.30.2"][..]), ("1.30.3", &[])] {
        let proxy =
            format!("{{name: istio-proxy, image: 'a/proxyv2:{version}', args: [proxy, waypoint]}}");
        let waypoint =
            resource("Deployment", &format!("template: {{spec: {{containers: [{proxy}]}}}}"));
        assert_warnings(chart("") + &waypoint, expected);
        assert_warnings(chart("ambient=false") + &waypoint, &[]);
    }
}

#[test]
#[ignore = "needs helm"]
fn keeps_quiet_about_namespaces_that_the_install_leaves_out() {
    let policy = virtual_service("pay", "{attempts: 0}");
    for (scope, expected) in [
        ("namespaces={shop}", &["turns retries off"][..]),
        ("namespaces={bank}", &[]),
        ("namespace=bank", &[]),
    ] {
        assert_warnings(
            chart(&format!("config.references=true,scope.{scope}")) + &policy,
            expected,
        );
    }
}
