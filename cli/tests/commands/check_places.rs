//! `check` on filters in either place and runtime.

use std::fs;

use jwt_split_harness::{Options, Runtime, filter};
use jwt_split_tests::fixtures::covered;
use serde_json::{Value, json};

use crate::check::{ROOT, assert_warnings, assert_wrong, pair, plugin};

const EGRESSES: [&str; 2] = ["egress", "native/egress"];

/// A file in `envoy/`, with one change.
fn changed(name: &str, from: &str, to: &str) -> String {
    let text = fs::read_to_string(format!("{ROOT}/envoy/{name}.yaml")).unwrap();
    assert!(text.contains(from), "{name} lacks {from}");
    text.replace(from, to)
}

fn configured(name: &str, config: Value) -> String {
    changed(name, r#""{}""#, &format!("'{config}'"))
}

/// The files in `envoy/`, with this key on or off in each.
fn ends(egress_file: &str, key: &str, [egress, ingress]: [bool; 2]) -> String {
    let end = |name, on| configured(name, json!({key: on}));
    end(egress_file, egress) + "---\n" + &end("ingress", ingress)
}

pub(crate) fn native(wasm: &Value) -> Value {
    Options { runtime: Runtime::Native, ..Options::default() }.adapt(wasm)
}

fn envoy_filter(patches: &[(&str, Value)]) -> String {
    let patch = |(to, value): &(_, _)| json!({"applyTo": to, "patch": {"value": value}});
    let spec = json!({"configPatches": patches.iter().map(patch).collect::<Vec<_>>()});
    json!({"kind": "EnvoyFilter", "metadata": {"name": "a"}, "spec": spec}).to_string()
}

pub(crate) fn router_with(upstream: &Value) -> Value {
    filter::built_in("router", "router.v3.Router", json!({"upstream_http_filters": [upstream]}))
}

#[test]
fn knows_the_place_however_a_filter_gets_there() {
    let config = json!({"references": true});
    let (egress, ingress) = (filter::egress(&covered(config.clone())), filter::ingress(&config));
    for (filter, if_ahead, if_upstream) in [
        (native(&egress), &["no effect before routing"][..], &[][..]),
        (egress, &["no effect before routing"], &[]),
        (native(&ingress), &[], &["move the ingress filter"]),
        (ingress, &[], &["move the ingress filter"]),
    ] {
        let slot = json!({"name": filter["name"], "config_discovery": {}});
        let discovered = envoy_filter(&[("EXTENSION_CONFIG", filter.clone())]);
        let options = json!({"envoy.extensions.upstreams.http.v3.HttpProtocolOptions": {"http_filters": [filter]}});
        for (input, expected) in [
            (json!({"http_filters": [filter]}).to_string(), if_ahead),
            (envoy_filter(&[("HTTP_FILTER", filter.clone())]), if_ahead),
            (envoy_filter(&[("HTTP_FILTER", slot.clone())]) + &discovered, if_ahead),
            (json!({"http_filters": [router_with(&filter)]}).to_string(), if_upstream),
            (envoy_filter(&[("HTTP_FILTER", router_with(&filter))]), if_upstream),
            (envoy_filter(&[("CLUSTER", options)]), if_upstream),
            (
                discovered.clone() + &envoy_filter(&[("HTTP_FILTER", router_with(&slot))]),
                if_upstream,
            ),
            (discovered, &[]),
        ] {
            assert_warnings(input, expected);
        }
    }
    assert_warnings(plugin("egress", config).to_string(), &["no effect before routing"]);
}

#[test]
fn a_wrong_configuration_hides_no_late_ingress_filter() {
    let filters = json!([{"name": "jwt_authn"}, filter::ingress(&json!({"learn": 1}))]);
    let listener = json!({"route_config": {}, "http_filters": filters});
    let checked = crate::run(&["check"], listener.to_string());
    assert!(checked.out.contains("move the ingress filter"), "{}", checked.out);
    checked.fails(5, "1 configuration is wrong");
}

#[test]
fn warns_of_an_ingress_filter_behind_authentication() {
    let wasm = filter::ingress(&json!({}));
    for ingress in [native(&wasm), wasm] {
        for name in ["envoy.filters.http.jwt_authn", "envoy.filters.http.ext_authz"] {
            let listener =
                |filters| json!({"route_config": {}, "http_filters": filters}).to_string();
            assert_warnings(
                listener(json!([{"name": name}, ingress])),
                &["move the ingress filter"],
            );
            let other = listener(json!([{"name": name}]));
            assert_warnings(
                format!("[{other}, {}]", listener(json!([ingress, {"name": name}]))),
                &[],
            );
        }
    }
}

#[test]
fn a_plugin_on_no_listener_runs_where_an_envoy_filter_puts_it() {
    let mut egress = plugin("egress", json!({"learn": true}));
    egress["spec"]["match"] = json!([{"mode": "SERVER", "ports": [{"number": 15000}]}]);
    for (name, expected) in [
        ("trafficextension/shop.egress~istio-translated-wasmplugin", &[][..]),
        ("trafficextension/istio-system.egress~istio-translated-wasmplugin", &["it runs nowhere"]),
    ] {
        let slot = json!({"name": format!("extensions.istio.io/{name}"), "config_discovery": {}});
        let placement = envoy_filter(&[("HTTP_FILTER", router_with(&slot))]);
        assert_warnings(format!("{egress}{placement}"), expected);
    }
}

#[test]
fn warns_of_references_that_would_not_be_sent() {
    for name in EGRESSES {
        for (key, value, warning) in [
            ("negotiate", json!(false), "no effect with `negotiate: false`"),
            ("format", json!("parts"), "no effect with `format: parts`"),
            ("headers", json!(["x-id"]), "no effect without header `authorization`"),
        ] {
            assert_warnings(configured(name, json!({"references": true, key: value})), &[warning]);
        }
        let ends = |on| ends(name, "references", on);
        assert_warnings(ends([true, false]), &["egress: `references` is off in"]);
        assert_warnings(ends([false, true]), &["ingress: `references` goes unused"]);
        assert_warnings(ends([false, false]), &[]);
    }
}

#[test]
fn warns_where_nothing_would_be_learned() {
    let excluding = json!({"learn": false, "exclude_claims": ["groups"]});
    assert_warnings(excluding.to_string(), &["without `learn`"]);
    assert_warnings(ends("egress", "learn", [true, false]), &["egress: `learn` is off in"]);
    assert_warnings(ends("egress", "learn", [false, true]), &[]);
}

#[test]
fn warns_of_the_bare_marker() {
    let bare = json!({"format": "parts", "negotiate": false});
    assert_warnings(bare.to_string(), &["every user looks alike"]);
    assert_warnings(pair(bare.clone(), bare), &["egress: `format: parts` with `negotiate: false`"]);
    assert_warnings(json!({"format": "parts"}).to_string(), &[]);
}

#[test]
fn warns_of_a_wrong_filter_name() {
    for (name, warning) in [
        ("filter_name: Ingress", "must be `egress` or `ingress`"),
        ("", "must be `egress` or `ingress`"),
        ("filterName: egress", "selects the other filter"),
    ] {
        let file = changed("native/ingress", "filter_name: ingress", name);
        assert_warnings(file.replace(r#""{}""#, r#"'{"observe_only": true}'"#), &[warning]);
    }
}

#[test]
fn reads_a_native_configuration_in_each_type_that_envoy_hands_over() {
    let mut filter = native(&filter::egress(&json!({})));
    filter["name"] = "tokens".into();
    for (kind, value, problem) in [
        ("StringValue", json!(r#"{"a":1}"#), "filter tokens: `a`: unknown key"),
        ("BytesValue", json!("eyJhIjoxfQ=="), "`a`: unknown key"),
        ("Struct", json!({"a": 1}), "`a`: unknown key"),
        ("StringValue", json!({}), "write `filter_config` as a google.protobuf.StringValue"),
    ] {
        let kind = format!("type.googleapis.com/google.protobuf.{kind}");
        filter["typed_config"]["filter_config"] = json!({"@type": kind, "value": value});
        assert_wrong(filter.to_string(), problem);
    }
    let another_module = filter.to_string().replace("libjwt_split", "libwaf");
    crate::run(&["check"], another_module).fails(3, "found no configuration");
}
