//! `check` on each kind of file, with and without jwt-split in it.

use std::fs;

use jwt_split_harness::filter;
use jwt_split_tests::fixtures::{covered, wasm_filter};
use serde_json::{Value, json};

use crate::check::{ROOT, assert_warnings, assert_wrong, chart, check, plugin};
use crate::{File, run};

fn shipped_egress() -> String {
    fs::read_to_string(format!("{ROOT}/envoy/egress.yaml")).unwrap()
}

fn config_map(name: &str, data: Value) -> String {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})
        .to_string()
}

fn policy(spec: Value) -> String {
    json!({"kind": "EnvoyExtensionPolicy", "metadata": {"name": "a"}, "spec": spec}).to_string()
}

#[test]
fn reads_tags_as_envoy_does() {
    let (right, wrong) =
        (filter::egress(&covered(json!({}))), filter::egress(&json!({"index": 1})));
    for yaml in [
        format!("!ignore anchors: [&ours {right}, &unused {wrong}]\nhttp_filters: [*ours]"),
        format!("http_filters:\n- !ignore old: {wrong}\n  name: other\n- {right}"),
        format!("!key http_filters: !list [!entry {right}]"),
    ] {
        let out = check(&yaml).ok();
        assert!(out.starts_with("ok: ") && out.lines().count() == 1, "{yaml}: {out}");
    }
    assert_wrong(format!("!ignore anchors: [&ours {wrong}]\nhttp_filters: [*ours]"), "`index`");
}

#[test]
fn a_file_with_no_jwt_split_holds_nothing_to_check() {
    let others = wasm_filter("waf", "/waf/egress.wasm".as_ref(), &json!({"rules": ["deny"]}));
    for file in [
        "node: {id: a}",
        "staticResources: {listeners: []}",
        "layered_runtime: {layers: []}",
        "stats_flush_interval: 5s\nheader_prefix: x-acme",
        "envoy.reloadable_features.a: false",
        r#"{"configs": [{"@type": "type.googleapis.com/envoy.admin.v3.BootstrapConfigDump"}]}"#,
        "version_info: '1'\nresources: []",
        "name: cart\nconnect_timeout: 1s",
        "- name: envoy.filters.http.router",
        "static_resources {\n  listeners {}\n}",
        "apiVersion: v1\nkind: List\nitems: []",
        &others.to_string(),
    ] {
        check(file).fails(3, "found no configuration");
        let beside_ours = run(&["check", File::with(file).path(), "-"], shipped_egress());
        assert!(beside_ours.err.contains("no jwt-split plugin here"), "{file}");
        beside_ours.ok();
    }
    for misspelt in ["maxTokenBytes: 9", "Dictionary: []", "header: [a]", "idnex: never"] {
        assert_wrong(misspelt, "unknown key");
    }
}

#[test]
fn searches_each_file_in_a_config_map() {
    let others = json!({"nginx.conf": "a { b: c: d; }", "log.yaml": "format: json", "a.json": "{"});
    check(config_map("web", others.clone())).fails(3, "found no configuration");

    let with = |key: &str, content: &str| {
        let mut data = others.clone();
        data[key] = content.into();
        config_map("web", data)
    };
    let out = check(with("envoy.yaml", &shipped_egress())).ok();
    let expected = "ok: standard input: ConfigMap web: envoy.yaml: filter jwt-split-egress";
    assert!(out.starts_with(expected) && out.lines().count() == 1, "{out}");

    let wrong = json!({"index": "seldom"});
    assert_wrong(with("custom_bootstrap", &filter::ingress(&wrong).to_string()), "`index`");
    assert_wrong(with("jwt-split.json", &wrong.to_string()), "jwt-split.json: `index`");
    assert_wrong(config_map("jwt-split", json!({"config": "index: seldom"})), "config: `index`");
    assert_wrong(with("envoy.yaml", &(shipped_egress() + "\n]")), "envoy.yaml: not YAML");

    let pair = json!({"egress.json": r#"{"headers": ["x-a"]}"#, "ingress.json": "{}"});
    assert_warnings(config_map("jwt-split", pair), &["`x-a` is missing"]);
}

#[test]
fn checks_envoy_gateways_policy() {
    let wasm = |role: &str, config: Value| {
        let code =
            json!({"type": "Image", "image": {"url": format!("a.example/jwt-split-{role}:1")}});
        let config = if role == "egress" { covered(config) } else { config };
        json!({"code": code, "config": config, "failOpen": true})
    };
    let native = |role: &str| json!({"name": "jwt-split", "filterName": role});
    let by_http =
        json!({"code": {"type": "HTTP", "http": {"url": "http://a.example/egress.wasm"}}});
    let waf =
        json!({"name": "waf", "code": {"image": {"url": "a.example/waf"}}, "config": {"a": 1}});

    check(policy(json!({"wasm": [waf]}))).fails(3, "found no configuration");
    assert_wrong(policy(json!({"wasm": [waf, wasm("egress", json!({"a": 1}))]})), "`a`: unknown");
    let wrong = json!({"name": "jwt-split", "filterName": "egress", "config": {"index": 1}});
    assert_wrong(policy(json!({"dynamicModule": [wrong]})), "filter jwt-split: `index`");

    let moved = |kind: &str| {
        let order = json!([{"name": kind, "before": "envoy.filters.http.jwt_authn"}]);
        json!({"kind": "EnvoyProxy", "spec": {"filterOrder": order}}).to_string()
    };
    let [wasm_moved, native_moved] =
        ["envoy.filters.http.wasm", "envoy.filters.http.dynamic_modules"].map(moved);
    for (spec, proxy, expected) in [
        (json!({"wasm": [wasm("egress", json!({}))]}), "", &[][..]),
        (json!({"wasm": [wasm("egress", json!({"references": true}))]}), "", &["before routing"]),
        (json!({"wasm": [by_http]}), "", &["`failOpen: true`", "`covered_destinations`"]),
        (json!({"wasm": [wasm("ingress", json!({}))]}), &native_moved, &["`filterOrder`"]),
        (json!({"wasm": [wasm("ingress", json!({}))]}), &wasm_moved, &[]),
        (json!({"dynamicModule": [native("ingress")]}), "", &["`filterOrder`"]),
        (json!({"dynamicModule": [native("ingress")]}), &native_moved, &[]),
        (json!({"dynamicModule": [native("")]}), "", &["`filterName` must be"]),
    ] {
        assert_warnings(policy(spec) + proxy, expected);
    }
}

#[test]
fn takes_what_kubectl_and_helm_put_around_a_resource() {
    let mut live = plugin("egress", json!({"max_token_bytes": "SIZE"}));
    let applied = plugin("egress", json!({"index": "an old mistake"})).to_string();
    live["metadata"]["annotations"] =
        json!({"kubectl.kubernetes.io/last-applied-configuration": applied});
    live["metadata"]["managedFields"] = json!([{"fieldsV1": {"f:spec": {"f:pluginConfig": {}}}}]);
    let sized = |size: &str| live.to_string().replace("\"SIZE\"", size);
    for input in [
        format!("apiVersion: v1\nitems:\n- {}\nkind: List\nmetadata: {{}}\n", sized("9000")),
        format!("Pulled: a.example/chart:1\nDigest: sha256:0\n---\n{}", sized("9000")),
        format!("---\n# Source: a.yaml\n---\n# Source: b.yaml\n{}", sized("1.048576e+06")),
    ] {
        let expected = "ok: standard input: WasmPlugin shop/egress: the built-in dictionary only\n";
        assert_eq!(check(input).ok(), expected);
    }
    assert_wrong(format!("---\n{}", sized("9000.5")), "expected a whole number");
}

#[test]
#[ignore = "needs helm"]
fn the_rendered_chart_is_right() {
    for (choice, filters) in [
        ("preset=plugins-only,config.covered_destinations={*}", 2),
        ("gateways=wasm", 8),
        ("runtime=native", 4),
        ("runtime=wasm", 2),
        ("scope.namespaces={shop,bank},revision=blue", 6),
        ("pluginKind=TrafficExtension,scope.namespace=shop", 4),
    ] {
        let more =
            "monitoring.dashboard=true,monitoring.alerts=true,config.max_token_bytes=1048576";
        let out = check(chart(&format!("{choice},{more}"))).ok();
        assert_eq!(
            Vec::from_iter(out.lines().map(|line| &line[..3])),
            vec!["ok:"; filters],
            "{out}"
        );
    }
}
