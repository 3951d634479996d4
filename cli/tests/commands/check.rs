use std::fs;
use std::process::Command;

use jwt_split_core::Trainer;
use jwt_split_tests::fixtures::covered;
use serde_json::{Value, json};

use crate::{Run, run, tokens};

pub(crate) const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

pub(crate) fn check(input: impl AsRef<[u8]>) -> Run {
    run(&["check"], input)
}

/// A well-placed WasmPlugin.
pub(crate) fn plugin(role: &str, config: Value) -> Value {
    let config = if role == "egress" { covered(config) } else { config };
    let spec = json!({
        "url": format!("oci://registry.example/jwt-split-{role}:1"),
        "phase": if role == "ingress" { "AUTHN" } else { "STATS" },
        "failStrategy": "FAIL_OPEN",
        "pluginConfig": config,
    });
    json!({"kind": "WasmPlugin", "metadata": {"name": role, "namespace": "shop"}, "spec": spec})
}

pub(crate) fn pair(egress: Value, ingress: Value) -> String {
    format!(
        "# A pair\n---\n{}\n---\n{}\n---\n",
        plugin("egress", egress),
        plugin("ingress", ingress)
    )
}

/// The chart with these `--set` values, and a line that starts the next document.
pub(crate) fn chart(values: &str) -> String {
    let helm = Command::new("helm")
        .args([
            "template",
            &format!("{ROOT}/istio/chart"),
            "--set",
            &format!("registry=a.example,{values}"),
        ])
        .output()
        .unwrap();
    assert!(helm.status.success(), "{}", String::from_utf8_lossy(&helm.stderr));
    String::from_utf8(helm.stdout).unwrap() + "\n---\n"
}

#[track_caller]
pub(crate) fn assert_warnings(input: impl AsRef<[u8]>, expected: &[&str]) {
    let out = check(input).ok();
    let warnings: Vec<_> = out.lines().filter(|line| line.starts_with("warning: ")).collect();
    assert_eq!(warnings.len(), expected.len(), "{out}");
    assert!(warnings.iter().zip(expected).all(|(line, part)| line.contains(part)), "{out}");
}

#[track_caller]
pub(crate) fn assert_wrong(input: impl AsRef<[u8]>, problem: &str) {
    let run = check(input);
    assert!(run.out.contains(problem), "{}", run.out);
    run.fails(5, "wrong");
}

#[test]
fn the_committed_schema_is_the_generated_one() {
    let committed = fs::read_to_string(format!("{ROOT}/istio/config.schema.json")).unwrap();
    assert_eq!(
        serde_json::from_str::<Value>(&committed).unwrap(),
        run(&["check", "--schema"], "").json(),
        "run: cargo run -p jwt-split -- check --schema > istio/config.schema.json",
    );
}

#[test]
fn reads_a_bare_configuration_however_it_was_saved() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    for form in [r#"{"index": "VALUE"}"#, "\u{feff}\r\n# Ours\r\n---\r\nindex: 'VALUE'\r\n\r\n"] {
        let (right, wrong) = (form.replace("VALUE", "never"), form.replace("VALUE", "seldom"));
        assert!(check(right).ok().starts_with("ok: standard input: the built-in dictionary"));
        assert_wrong(&wrong, "`index`: expected one of `auto`");
        assert_wrong(utf16(&format!("\u{feff}{}", wrong.replace('\u{feff}', ""))), "`index`");
    }
}

#[test]
fn says_whether_dictionaries_are_learned() {
    for (input, expected) in [
        (json!({}), "the built-in dictionary and learned ones\n"),
        (json!({"learn": false}), "the built-in dictionary only\n"),
        (json!({"negotiate": false}), "the built-in dictionary only\n"),
        (plugin("egress", json!({})), "the built-in dictionary only\n"),
    ] {
        assert!(check(input.to_string()).ok().ends_with(expected), "{input}");
    }
}

#[test]
fn warns_of_a_plugin_that_would_compress_nothing() {
    let uncovered = |mut config: Value| {
        config["covered_destinations"] = json!([]);
        plugin("egress", config).to_string()
    };
    assert_warnings(uncovered(json!({})), &["list in `covered_destinations`"]);
    assert_warnings(uncovered(json!({"observe_only": true})), &[]);
    assert_warnings(uncovered(json!({"negotiate": false})), &[]);
}

#[test]
fn finds_a_wrong_key_wherever_a_configuration_can_be() {
    let wrong = json!({"negotiat": false});
    let wasm_plugin = plugin("egress", wrong.clone());
    let extension = json!({"kind": "TrafficExtension", "metadata": {"name": "a"}, "spec": {"wasm": wasm_plugin["spec"]}});
    let envoy = jwt_split_harness::filter::ingress(&wrong);
    let envoy_filter = json!({"kind": "EnvoyFilter", "metadata": {"name": "b"}, "spec": {"configPatches": [{"patch": {"value": envoy}}]}});
    let list = json!({"kind": "List", "items": [plugin("ingress", json!({})), wasm_plugin]});
    for (document, place) in [
        (json!({"kind": "wasmplugin", "spec": wasm_plugin["spec"]}), "standard input"),
        (wrong, "standard input"),
        (list, "WasmPlugin shop/egress"),
        (extension, "TrafficExtension a"),
        (envoy_filter, "EnvoyFilter b: filter jwt-split-ingress"),
    ] {
        assert_wrong(document.to_string(), &format!("{place}: `negotiat`: unknown key"));
    }
}

#[test]
fn refuses_a_struct_which_envoy_would_hand_over_as_protobuf() {
    let mut filter = jwt_split_harness::filter::egress(&json!({}));
    filter["typed_config"]["config"]["configuration"] =
        json!({"@type": "type.googleapis.com/google.protobuf.Struct", "value": {}});
    assert_wrong(filter.to_string(), "google.protobuf.StringValue");
}

#[test]
fn warns_where_the_filters_disagree() {
    let mut trainer = Trainer::new();
    tokens(5).iter().for_each(|token| trainer.add(token.as_bytes()).unwrap());
    let dictionary = trainer.train().unwrap();
    let (held, none) = (json!({"dictionaries": [dictionary]}), json!({}));
    let id = format!("dictionary {:08x}", dictionary.id());
    let forced = json!({"dictionaries": [dictionary], "negotiate": false});
    let retired = json!({"retired_dictionaries": [dictionary]});
    let headers = |name| json!({"headers": [name]});
    let excluding = json!({"exclude_destinations": ["a"]});

    assert_eq!(check(pair(held.clone(), held.clone())).ok().matches(&id).count(), 2);
    assert!(check(retired.to_string()).ok().contains(&format!("retired: {:08x}", dictionary.id())));
    for (egress, ingress, expected) in [
        (&held, &held, &[][..]),
        (&held, &none, &[&*format!("egress: {id} is missing from")]),
        (&none, &held, &[&*format!("ingress: {id} goes unused")]),
        (&forced, &none, &["such calls fail"]),
        (&retired, &retired, &[]),
        (&none, &retired, &[]),
        (&held, &retired, &[&*format!("egress: {id} is retired in")]),
        (&forced, &retired, &["it is still sent"]),
        (&retired, &held, &[&*format!("ingress: {id} goes unused")]),
        (&retired, &none, &[&*format!("egress: retired {id} is missing from")]),
        (&headers("X-A"), &headers("x-b"), &["`x-a` is missing", "`x-b` goes unused"]),
        (&none, &json!({"max_token_bytes": 9000}), &["`max_token_bytes` is lower"]),
        (&none, &excluding, &["ingress: `exclude_destinations` has no effect"]),
        (&json!({"accept_bare_parts": true}), &none, &["egress: `accept_bare_parts` has no"]),
        (&excluding, &excluding, &[]),
    ] {
        assert_warnings(pair(egress.clone(), ingress.clone()), expected);
    }
}

#[test]
fn warns_where_cookies_would_stay_whole() {
    let config = json!({"headers": ["authorization", "Cookie"]});
    let expected = ["egress: tokens in cookies and inside other values stay whole before"];
    assert_warnings(pair(config.clone(), json!({"headers": ["*"]})), &expected);
    let without = json!({"headers": ["authorization"]});
    assert_warnings(pair(config, without), &[expected[0], "header `cookie` is missing from"]);
}

#[test]
fn warns_of_a_plugin_that_would_stop_traffic() {
    for (role, key, value, warning) in [
        ("ingress", "phase", "AUTHZ", "set `phase: AUTHN`"),
        ("egress", "phase", "AUTHN", "leave `phase` out"),
        ("egress", "failStrategy", "FAIL_CLOSE", "FAIL_OPEN"),
    ] {
        let mut plugin = plugin(role, json!({}));
        plugin["spec"][key] = value.into();
        assert_warnings(plugin.to_string(), &[warning]);
    }
}

#[test]
fn passes_nothing_that_it_did_not_check() {
    let other = "kind: WasmPlugin\nmetadata: {name: waf}\nspec: {url: waf, pluginConfig: {a: 1}}";
    check(other).fails(3, "found no configuration");
    check("").fails(3, "found no configuration");
    check(r#"{"index": "never",}"#).fails(3, "not JSON: trailing comma at line 1");
    check("index: never\nindex: auto").fails(3, "not YAML: duplicate mapping key");
    check("[".repeat(3 << 20)).fails(3, "not YAML");
    run(&["check", ROOT], "").fails(3, "kubectl kustomize");
}

#[test]
fn nested_aliases_are_refused() {
    let level = |number: usize| {
        format!("a{number}: &a{number} [{}]\n", format!("*a{}, ", number - 1).repeat(9))
    };
    let levels: String = (1..10).map(level).collect();
    for first in ["x".to_owned(), "x".repeat(400_000), format!("[{}]", "x,".repeat(200_000))] {
        check(format!("a0: &a0 {first}\n{levels}")).fails(3, "too large");
    }
    // Each of these would fit alone.
    let file = format!("a0: &a0 {{a: b}}\n{}", String::from_iter((1..6).map(level)));
    let data =
        Value::from_iter((0..1000).map(|number| (format!("jwt-split-{number}.yaml"), &*file)));
    assert_wrong(json!({"kind": "ConfigMap", "data": data}).to_string(), "too large");
}

#[test]
fn has_json_and_a_flag_that_fails_on_warnings() {
    let mut risky = plugin("ingress", json!({}));
    run(&["check", "--strict"], risky.to_string()).ok();
    risky["spec"]["phase"] = "STATS".into();
    let findings = &run(&["check", "--json"], risky.to_string()).json()["findings"];
    assert_eq!([&findings[0]["level"], &findings[1]["level"]], ["ok", "warning"]);
    assert_eq!(findings[1]["subject"], "standard input: WasmPlugin shop/ingress");
    run(&["check", "--strict"], risky.to_string()).fails(5, "1 warning");
}

#[test]
fn prints_neither_a_misplaced_token_nor_a_control_character() {
    let token = tokens(1).remove(0);
    let mut plugin = plugin("egress", json!({"dictionaries": [token], "format": token}));
    plugin["metadata"]["name"] = "a\u{1b}[2J".into();
    for (input, expected) in [(plugin.to_string(), 5), (token.clone(), 3)] {
        let Run { code, out, err } = check(input);
        assert_eq!(code, Some(expected));
        assert!(!(out + &err).replace(&token[..40], "\u{1b}").contains('\u{1b}'));
    }
}

/// Which destinations are covered is for the operator to say.
fn asks_to_cover(path: &str, line: &str) -> bool {
    line.contains("`covered_destinations`") && path.contains("istio/")
}

#[test]
fn the_shipped_files_are_right() {
    for files in [
        ["envoy/egress", "envoy/ingress"],
        ["envoy/native/egress", "envoy/native/ingress"],
        ["istio/base/egress", "istio/base/both"],
    ] {
        let [first, second] = files.map(|file| format!("{ROOT}/{file}.yaml"));
        let out = run(&["check", &first, &second], "").ok();
        let findings = out.lines().filter(|line| !asks_to_cover(&first, line));
        assert_eq!(findings.map(|line| &line[..3]).collect::<Vec<_>>(), ["ok:"; 2], "{out}");
    }
}

#[test]
#[ignore = "needs kubectl"]
fn the_kustomization_is_right_once_it_has_images() {
    let rendered = Command::new("kubectl").args(["kustomize", &format!("{ROOT}/istio")]).output();
    let out = check(rendered.unwrap().stdout).ok();
    let findings = out.lines().filter(|line| !line.contains("no image yet"));
    // Each filter in Wasm, natively, and natively on waypoints.
    assert_eq!(findings.map(|line| &line[..3]).collect::<Vec<_>>(), ["ok:"; 6], "{out}");
}
