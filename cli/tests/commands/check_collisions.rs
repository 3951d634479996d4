//! `check` on EnvoyFilters that patch the router's upstream chain.

use std::process::Command;

use jwt_split_harness::filter;
use serde_json::{Value, json};

use crate::check::{ROOT, assert_warnings, assert_wrong, chart, check};
use crate::check_places::router_with;

const ROOT_NAMESPACE: &str = "istio-system";

/// An EnvoyFilter that appends our egress filter.
fn ours(namespace: &str, name: &str) -> Value {
    let patch = json!({"operation": "MERGE", "value": router_with(&filter::egress(&json!({})))});
    json!({
        "kind": "EnvoyFilter",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"configPatches": [{"applyTo": "HTTP_FILTER", "patch": patch}]},
    })
}

fn theirs(namespace: &str, name: &str) -> Value {
    let mut resource = ours(namespace, name);
    resource["spec"]["configPatches"][0]["patch"]["value"] = router_with(&json!({"name": "sign"}));
    resource
}

#[track_caller]
fn assert_collides(documents: &[Value], collides: bool) {
    let list = json!({"kind": "List", "items": documents}).to_string();
    match collides {
        true => assert_wrong(list, "Envoy refuses the listener"),
        false => assert_warnings(list, &[]),
    }
}

#[test]
fn patches_collide_in_one_namespace_or_with_the_root() {
    for (namespaces, collides) in [
        (["shop", "shop"], true),
        ([ROOT_NAMESPACE, "shop"], true),
        (["shop", ROOT_NAMESPACE], true),
        (["shop", "bank"], false),
    ] {
        assert_collides(&[ours(namespaces[0], "a"), ours(namespaces[1], "b")], collides);
        assert_collides(&[theirs(namespaces[0], "a"), ours(namespaces[1], "b")], collides);
    }
    let settings = json!({"meshConfig": {"rootNamespace": "mesh"}});
    assert_collides(&[ours("mesh", "a"), ours("shop", "a"), settings.clone()], true);
    assert_collides(&[ours(ROOT_NAMESPACE, "a"), ours("shop", "a"), settings], false);
    assert_collides(&[ours("shop", "a"), theirs("bank", "b"), theirs("bank", "c")], false);

    let both = format!("{}{}", ours("shop", "a"), theirs("shop", "b"));
    assert_wrong(both, "error: standard input: EnvoyFilter shop/b: this and standard input: Envoy");
}

#[test]
fn patches_for_two_revisions_do_not_collide() {
    let of = |revision: &str| {
        let mut resource = ours(ROOT_NAMESPACE, revision);
        resource["metadata"]["labels"] = json!({"istio.io/rev": revision});
        resource
    };
    assert_collides(&[of("blue"), of("green")], false);
    assert_collides(&[of("blue"), ours(ROOT_NAMESPACE, "all")], true);
}

#[test]
fn a_resource_that_is_given_twice_is_one() {
    assert_collides(&[ours("shop", "a"), ours("shop", "a")], false);
    assert_wrong(format!("{}{}", ours("shop", "a"), theirs("shop", "a")), "replaces the other");

    let mut doubled = ours("shop", "a");
    let patch = doubled["spec"]["configPatches"][0].clone();
    doubled["spec"]["configPatches"] = json!([patch, patch]);
    assert_wrong(doubled.to_string(), "two of its patches");
}

#[test]
fn patches_collide_only_if_one_pod_can_be_selected_by_both() {
    let pods = |labels| ("workloadSelector", json!({"labels": labels}));
    let target = |kind, name| ("targetRefs", json!([{"kind": kind, "name": name}]));
    let waypoints = || target("GatewayClass", "istio-waypoint");
    for (first, second, collides) in [
        (pods(json!({"app": "a"})), pods(json!({"app": "b"})), false),
        (pods(json!({"app": "a"})), pods(json!({"app": "a", "version": "1"})), true),
        (pods(json!({"app": "a"})), pods(json!({"jwt-split": "native"})), true),
        (target("Gateway", "a"), target("Gateway", "b"), false),
        (target("Gateway", "a"), target("Gateway", "a"), true),
        (target("Gateway", "a"), pods(json!({})), true),
        (waypoints(), pods(json!({})), false),
        (waypoints(), target("Service", "cart"), true),
    ] {
        let mut pair = [theirs(ROOT_NAMESPACE, "a"), theirs(ROOT_NAMESPACE, "b")];
        pair[0]["spec"]["configPatches"][0]["patch"]["value"] =
            router_with(&json!({"name": "jwt-split-egress"}));
        pair[0]["spec"][first.0] = first.1;
        pair[1]["spec"][second.0] = second.1;
        let [first, second] = pair;
        assert_collides(&[first, second, filter::egress(&json!({}))], collides);
    }
}

#[test]
fn patches_collide_only_if_one_listener_can_match_both() {
    let context = |name| json!({"context": name});
    let version = |pattern| json!({"proxy": {"proxyVersion": pattern}});
    let port = |number| json!({"listener": {"portNumber": number}});
    for (first, second, collides) in [
        (context("GATEWAY"), context("SIDECAR_OUTBOUND"), false),
        (context("GATEWAY"), context("ANY"), true),
        (context("GATEWAY"), port(80), true),
        (port(80), port(81), false),
        (version(r"^1\.30"), version(r"^1\.31"), false),
        (version(r"^1\.3\d"), version(r"^1\.31"), true),
    ] {
        let mut pair = [ours("shop", "a"), ours("shop", "b")];
        pair[0]["spec"]["configPatches"][0]["match"] = first;
        pair[1]["spec"]["configPatches"][0]["match"] = second;
        assert_collides(&pair, collides);
    }
}

#[test]
#[ignore = "needs kubectl"]
fn the_install_collides_with_a_second_one_only() {
    let rendered = Command::new("kubectl").args(["kustomize", &format!("{ROOT}/istio")]).output();
    let install = String::from_utf8(rendered.unwrap().stdout).unwrap();
    let second = install.replace("namespace: istio-system", "namespace: shop");
    assert_wrong(format!("{install}---\n{second}"), "this and standard input");
    // The native module's patch keeps Wasm's off the router only by renaming it.
    let unrenamed = install.replace("jwt-split-native-router", "envoy.filters.http.router");
    assert_wrong(unrenamed, "two of its patches");
}

#[test]
#[ignore = "needs helm"]
fn two_installs_may_not_share_a_name() {
    let warnings = |first: &str, second: &str| {
        let out = check(chart(first) + &chart(second)).out;
        Vec::from_iter(out.lines().filter(|line| line.starts_with("warning")).map(String::from))
            .concat()
    };
    let [shop, bank] = ["scope.namespaces={shop}", "scope.namespaces={bank}"];
    assert!(warnings(shop, bank).contains("the last to be applied replaces the other"));
    assert!(warnings(shop, "scope.namespace=bank,config.index=never").contains("may get either"));
    for (first, second) in
        [(shop, shop), (shop, "scope.namespace=bank"), ("revision=a", "revision=b")]
    {
        assert_eq!(warnings(first, second), "");
    }
}
