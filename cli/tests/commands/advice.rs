//! `analyze`'s answer in the user's terms: the verdict, the chart's values, the mesh and money.

use std::hash::{BuildHasher, RandomState};
use std::process::Command;

use serde_json::{Value, json};

use crate::{File, calls, issuer, on_the_hop, plan, run, tokens};

fn analyze(flags: &[&str], trace: &str) -> Value {
    run(&[&["analyze", "--json"], flags].concat(), trace).json()
}

#[track_caller]
fn assert_near(value: &Value, expected: f64) {
    let value = value.as_f64().unwrap();
    assert!((value - expected).abs() <= 0.005 * expected.abs(), "{value} is not {expected}");
}

fn flags(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

/// The verdict, and the plan that it advises.
fn advice(report: &Value) -> Value {
    let advice = &report["recommendation"];
    let plan = &report["plans"][advice["plan"].as_u64().unwrap() as usize];
    json!([advice["verdict"], plan["plan"], plan["runtime"]])
}

/// That many users call in turn, that many times in all.
fn small_calls(users: u64, count: usize) -> String {
    calls(&tokens(users), count, json!({"destination": "cart", "response_bytes": 50}))
}

#[test]
fn the_default_report_is_one_screen_from_the_verdict_to_the_values() {
    let trace = small_calls(60, 60);
    let flags = flags("analyze --istio --workers 2 --endpoints 3 --rate 5000");
    let text = run(&flags, &trace).ok();
    assert!(text.starts_with("Install jwt-split: the recommended install saves "), "{text}");
    assert!(text.contains("> recommended install") && text.contains("\npreset: recommended\n\n"));
    assert!(text.lines().count() <= 24 && text.lines().all(|line| line.len() <= 80), "{text}");

    let details = run(&[&flags[..], &["--details"]].concat(), &trace).ok();
    for detail in ["hit rate", "parts", "dict1."] {
        assert!(details.contains(detail) && !text.contains(detail), "{detail}");
    }
}

#[test]
fn the_recommended_install_learns_what_training_would() {
    let report = analyze(&flags("--workers 2 --endpoints 2"), &small_calls(150, 150));
    let learned = plan(&report, "recommended")["token_bytes"].as_f64().unwrap();
    let [built_in, trained] =
        ["packed", "trained"].map(|it| on_the_hop(&report, it, "token_bytes"));
    assert!(
        (trained..trained + 20.0).contains(&learned) && learned < 0.8 * built_in,
        "{learned}, {trained}"
    );
    assert_eq!(report["recommendation"]["plugin_config"], json!({}));
}

#[test]
fn advises_the_simplest_plan_that_gets_most_of_the_saving() {
    for (mesh, users, count, expected) in [
        ("", 100, 100, json!(["install", "recommended", "wasm"])),
        ("", 10, 200, json!(["tune_envoy", "tuned_envoy", null])),
        ("--istio --endpoints 20", 60, 300, json!(["tune_envoy", "tuned_envoy_with_hash", null])),
        ("--cross-zone 15%", 100, 100, json!(["install", "recommended", "native"])),
        ("--cross-zone 5%", 100, 100, json!(["do_not_install", "no_change", null])),
        ("--proxies 100", 100, 100, json!(["install", "recommended", "native"])),
        ("--proxies 10000", 100, 100, json!(["do_not_install", "no_change", null])),
    ] {
        assert_eq!(advice(&analyze(&flags(mesh), &small_calls(users, count))), expected, "{mesh}");
    }
}

/// More tokens than a large HPACK table holds, each mostly random.
fn returning_and_hard_to_compress() -> String {
    let (issuer, random) = (issuer(), RandomState::new());
    let mint = |user: u32| {
        let nonce: Vec<_> = (0..50).map(|piece| random.hash_one((user, piece))).collect();
        issuer.mint(&json!({"sub": user, "nonce": nonce})).unwrap()
    };
    let tokens: Vec<_> = (0..60).map(mint).collect();
    calls(&tokens, 360, json!({"destination": "cart", "response_bytes": 50}))
}

#[test]
fn references_are_advised_where_they_make_most_of_the_saving() {
    let report = analyze(&[], &returning_and_hard_to_compress());
    assert_eq!(advice(&report), json!(["install", "recommended_with_references", "wasm"]));
    let advice = &report["recommendation"];
    assert_eq!([&advice["references"], &advice["plugin_config"]["references"]], [true, true]);
}

#[test]
fn beside_a_hash_it_says_what_pays_without_one() {
    let report = analyze(&flags("--istio --endpoints 20 --rate 20000"), &small_calls(60, 300));
    let advice = &report["recommendation"];
    assert!(
        advice["reasons"][1].as_str().unwrap().contains("Without one, the recommended install")
    );
    assert_eq!(advice["values"], json!({"preset": "recommended"}));
    assert_eq!((&advice["format"], &advice["plugin_config"]), (&json!("plain"), &json!(null)));
}

#[test]
fn a_loss_that_is_only_memory_has_a_rate_at_which_it_ends() {
    let trace = small_calls(30, 30);
    let at = |rate: f64| analyze(&flags(&format!("{BASE} --rate {rate}")), &trace);
    let reason = at(1.0)["recommendation"]["reasons"][0].as_str().unwrap().to_owned();
    let rate: f64 = reason.rsplit(' ').nth(3).unwrap().parse().unwrap();
    let verdicts = [0.9, 1.1].map(|share| at(share * rate)["recommendation"]["verdict"].take());
    assert_eq!(verdicts, ["do_not_install", "install"], "{reason}");
}

const BASE: &str = "--place ahead-of-router --caller sidecar";

#[test]
fn before_routing_the_verdict_depends_on_the_caller() {
    let report = |caller: &str| {
        analyze(&flags(&format!("--place ahead-of-router {caller}")), &small_calls(30, 30))
    };
    assert_eq!(advice(&report("--caller sidecar")), json!(["install", "base", "wasm"]));
    let gateway = report("--caller verifying-gateway");
    assert_eq!(gateway["recommendation"]["verdict"], "do_not_install");
    assert_eq!(plan(&gateway, "base")["saving"], 0.0);
    assert_eq!(report("")["recommendation"]["verdict"], "unknown");
}

#[test]
fn large_bodies_either_way_are_a_reason_not_to_install() {
    let tokens = tokens(30);
    let small = analyze(&[], &calls(&tokens, 30, json!({"response_bytes": 0})));
    let saved = on_the_hop(&small, "plain", "bytes") - on_the_hop(&small, "learned", "bytes");

    for (body, response) in [(0, 30_000), (30_000, 0)] {
        let sizes = json!({"body_bytes": body, "response_bytes": response});
        let report = analyze(&[], &calls(&tokens, 30, sizes));
        let advice = &report["recommendation"];
        assert_eq!(advice["verdict"], "do_not_install");
        assert_eq!((&advice["format"], &advice["plugin_config"]), (&json!("plain"), &json!(null)));
        let share = saved / (30_000.0 + on_the_hop(&small, "plain", "bytes"));
        let saving = &plan(&report, "recommended")["saving"];
        assert_near(saving, share);
        let percentage = format!("{:.1}%", 100.0 * saving.as_f64().unwrap());
        assert!(advice["reasons"][0].as_str().unwrap().contains(&percentage));
    }
}

#[test]
fn there_is_no_verdict_without_the_tokens_header_and_the_hops_size() {
    let tokens = tokens(20);
    let sized = calls(&tokens, 20, json!({"response_bytes": 0}));
    let unnamed = sized.replace(r#""authorization":"Bearer "#, r#""jwt":""#);
    for (flags, input, doubts) in [
        (&[][..], &tokens.join("\n"), &["which header", "size of responses"][..]),
        (&[], &calls(&tokens, 20, json!({})), &["size of responses"]),
        (&[], &unnamed, &["which header"]),
        (&["--header", "x-id"], &unnamed, &[]),
        (&[], &(sized.clone() + &tokens[0]), &[]),
    ] {
        let text = run(&[&["analyze"], flags].concat(), input).ok();
        assert_eq!(text.matches("The input does not tell").count(), doubts.len(), "{text}");
        assert!(doubts.iter().all(|doubt| text.contains(doubt)), "{text}");
        assert_eq!(text.starts_with("No verdict."), !doubts.is_empty());
        assert_eq!(text.contains("preset:"), doubts.is_empty());
    }
    assert!(run(&["analyze"], sized.clone() + &tokens[0]).ok().contains("at most"));
    assert!(!run(&["analyze"], sized).ok().contains("at most"));
}

/// No token repeats.
fn to(destination: &str, count: usize, response_bytes: u64) -> String {
    let keys = json!({"destination": destination, "response_bytes": response_bytes});
    calls(&tokens(count as u64), count, keys)
}

/// With tokens that are too short to compress.
fn in_vain(destination: &str) -> String {
    let tiny = ["eyJzdWIiOjF9", "eyJzdWIiOjJ9", "eyJzdWIiOjN9"].map(|it| format!("e30.{it}.c2ln"));
    calls(&tiny, 6, json!({"destination": destination, "response_bytes": 10}))
}

fn ranking(report: &Value) -> Value {
    let row = |it: &Value| json!([it["name"], it["requests"], it["pays"]]);
    report["destinations"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn ranks_destinations_and_never_narrows_the_scope_to_them() {
    let trace =
        to("ads:80", 20, 10) + &to("video.shop", 40, 200_000) + &to("cart.shop:7070", 60, 10);
    let report = analyze(&[], &trace);
    assert_eq!(
        ranking(&report),
        json!([["cart.shop", 60, true], ["video.shop", 40, false], ["ads", 20, true]])
    );

    let advice = &report["recommendation"];
    let patterns = json!(["ads.*.svc.cluster.local", "cart.shop.svc.cluster.local"]);
    assert_eq!(advice["destinations"], patterns);
    assert_eq!(advice["values"], json!({"preset": "recommended"}));
    assert_eq!(advice["plugin_config"].get("destinations"), None);
}

#[test]
fn a_destination_with_few_of_the_calls_does_not_carry_the_advice() {
    let report = analyze(&[], &(to("video.shop", 100, 200_000) + &to("cart.shop", 5, 10)));
    assert_eq!(report["recommendation"]["format"], "plain");
    assert_eq!(report["recommendation"]["destinations"], json!(["cart.shop.svc.cluster.local"]));
}

#[test]
fn only_a_host_that_loses_is_excluded() {
    let trace = to("10.0.0.7:80", 40, 10) + &in_vain("ping.shop") + &in_vain("10.0.0.8:80");
    let advice = &analyze(&[], &trace)["recommendation"];
    let config = json!({"exclude_destinations": ["ping.shop.svc.cluster.local"]});
    assert_eq!(advice["values"], json!({"preset": "recommended", "config": config}));

    let reasons = &analyze(&[], &to("api.example.com", 30, 10))["recommendation"]["reasons"];
    assert!(
        reasons[1].as_str().unwrap().starts_with("100% of the saving is at hosts that are not")
    );
}

#[test]
#[ignore = "needs helm"]
fn helm_takes_the_values_and_gives_the_filters_what_was_weighed() {
    let losing = to("cart", 40, 10) + &in_vain("ping.shop");
    let other_header = losing.replace(r#""authorization":"Bearer "#, r#""x-id":""#);
    for (mesh, trace, key) in [
        ("", &to("cart", 40, 10), "preset: recommended"),
        ("", &losing, "exclude_destinations:"),
        ("--cross-zone 15%", &to("cart", 40, 10), "runtime: native"),
        ("", &returning_and_hard_to_compress(), "references: true"),
        (BASE, &other_header, "headers:"),
    ] {
        let text = run(&[&["analyze"], &flags(mesh)[..]].concat(), trace).ok();
        let values = text.split("\n\n").find(|part| part.starts_with("# Values")).unwrap();
        assert!(values.contains(key), "{text}");
        let helm = Command::new("helm")
            .args(["template", concat!(env!("CARGO_MANIFEST_DIR"), "/../istio/chart")])
            .args(["--set", "registry=a.example", "--values", File::with(values).path()])
            .output()
            .unwrap();
        assert!(helm.status.success(), "{values}: {}", String::from_utf8_lossy(&helm.stderr));
        let findings = run(&["check"], &helm.stdout).ok();
        assert!(findings.lines().all(|line| line.starts_with("ok:")), "{findings}");

        let squeezed = |text: &str| text.replace(|c: char| " \n\\\"-[]".contains(c), "");
        let rendered = squeezed(&String::from_utf8_lossy(&helm.stdout));
        let config = analyze(&flags(mesh), trace)["recommendation"]["plugin_config"].take();
        for (key, value) in config.as_object().unwrap() {
            let setting = squeezed(&format!("{key}:{value}"));
            assert!(rendered.replace('\'', "").contains(&setting), "{setting}");
        }
    }
}

#[test]
fn withheld_destinations_are_judged_one_by_one() {
    let service = tokens(1);
    let to =
        |host, bytes| calls(&service, 50, json!({"destination": host, "response_bytes": bytes}));
    let report = analyze(&[], &(to("cart", 10) + &to("ads", 10) + &to("video", 200_000)));
    assert_eq!(ranking(&report), json!([[null, 100, true], [null, 50, false]]));
}

#[test]
fn more_connections_mean_less_reuse_and_a_longer_warm_up() {
    let trace = calls(&tokens(21), 2100, json!({}));
    let mesh = |mesh: &str| analyze(&flags(mesh), &trace);
    let (one, many) = (mesh("--workers 1"), mesh("--workers 4 --endpoints 10"));
    let cost = |report| on_the_hop(report, "references", "token_bytes");
    assert!(cost(&many) > 2.0 * cost(&one));
    assert_eq!([&one["hop"]["warm_up_requests"], &many["hop"]["warm_up_requests"]], [1, 40]);

    let ahead = mesh("--workers 4 --endpoints 10 --place ahead-of-router");
    assert_eq!(ahead["hop"]["warm_up_requests"], 4);
}

#[test]
fn http1_is_modelled_as_it_is_and_as_it_would_be_after_an_upgrade() {
    let tokens = tokens(20);
    let http2 = analyze(&[], &calls(&tokens, 100, json!({})));
    let http1 = analyze(&["--protocol", "http1"], &calls(&tokens, 100, json!({})));
    let line = "authorization: Bearer \r\n".len() as f64;
    let mean_length = http1["token_length"]["mean"].as_f64().unwrap();
    assert_near(&on_the_hop(&http1, "plain", "token_bytes").into(), line + mean_length);
    assert_near(&http1["costs"][0]["token_bytes"], on_the_hop(&http2, "plain", "token_bytes"));
    assert!(
        on_the_hop(&http1, "plain", "http2_bytes") < 0.9 * on_the_hop(&http1, "plain", "bytes")
    );

    let tuned = |report| plan(report, "tuned_envoy")["token_bytes"].as_f64().unwrap();
    assert_near(&tuned(&http1).into(), tuned(&http2));

    let upgrade = |flags| run(flags, small_calls(60, 60)).ok().contains("h2UpgradePolicy");
    assert!(upgrade(&["analyze", "--protocol", "http1"]) && !upgrade(&["analyze"]));
}

#[test]
fn money_is_the_product_of_the_rate_and_the_prices() {
    let prices = "--rate 2000 --price-per-gb 0.05 --cross-zone 50% --price-per-core-hour $0.10 \
                  --proxies 10 --price-per-memory-gb-hour 0.01";
    let report = analyze(&flags(prices), &tokens(60).join("\n"));
    let saved = on_the_hop(&report, "plain", "bytes") - on_the_hop(&report, "learned", "bytes");
    let (money, gigabytes) = (&report["money"], saved * 2000.0 * 730.0 * 3600.0 / 1e9);
    assert_near(&money["gb_saved"], gigabytes);
    assert_near(&money["dollars_saved"], gigabytes * 0.5 * 0.05);

    // These tokens are under 1 KB, and none repeats.
    for (runtime, microseconds) in [("wasm", 155.6), ("native", 58.5)] {
        let cores = microseconds * 2000.0 / 1e6;
        assert_near(&money[runtime]["cores"], cores);
        assert_near(&money[runtime]["net_dollars"], gigabytes * 0.025 - cores * 730.0 * 0.1);
    }
    let after_cpu = money["wasm"]["net_dollars"].as_f64().unwrap();
    assert_near(&plan(&report, "recommended")["net_dollars"], after_cpu - 10.0 * 0.041 * 7.3);
}

#[test]
fn requests_without_a_token_cost_cpu_and_save_nothing() {
    let list = tokens(60).join("\n");
    let money = |input: &str| analyze(&[], input)["money"].take();
    let (all, half) = (money(&list), money(&(list + &"\n{\"path\": \"/\"}".repeat(60))));
    assert_near(&half["gb_saved"], all["gb_saved"].as_f64().unwrap() / 2.0);
    assert_near(&half["native"]["microseconds"], (58.5 + 22.9) / 2.0);
}

#[test]
fn the_rate_is_the_inputs_unless_it_is_given() {
    let tokens = tokens(5);
    let timed = calls(&tokens, 1, json!({"t": 100})) + &calls(&tokens, 50, json!({"t": 120}));
    let burst = calls(&tokens, 1, json!({"t": 100})) + &calls(&tokens, 5, json!({"t": 100.001}));
    for (flags, input, expected) in [
        (&[][..], &timed, json!([2.5, "input"])),
        (&[], &(timed.clone() + &tokens[0]), json!([2.5499, "input"])),
        (&["--rate", "7"], &timed, json!([7.0, "given"])),
        (&[], &tokens.join("\n"), json!([1000.0, "assumed"])),
        (&[], &burst, json!([1000.0, "assumed"])),
    ] {
        let money = &analyze(flags, input)["money"];
        assert_eq!(json!([money["requests_per_second"], money["rate_source"]]), expected);
    }

    let list = [&tokens[..]; 20].concat().join("\n");
    let cost = |rate| on_the_hop(&analyze(&["--rate", rate], &list), "references", "token_bytes");
    assert!(cost("0.01") > 1.2 * cost("100"));
}

#[test]
fn a_number_that_makes_no_sense_is_wrong_usage() {
    for (flag, value) in [
        ("--workers", "0"),
        ("--endpoints", "1000000"),
        ("--proxies", "0"),
        ("--rate", "0"),
        ("--rate", "NaN"),
        ("--cross-zone", "67"),
        ("--price-per-gb", "inf"),
        ("--price-per-core-hour", "0,04"),
    ] {
        run(&["analyze", flag, value], "").fails(2, flag);
    }
}
