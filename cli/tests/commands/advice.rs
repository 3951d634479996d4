//! `analyze`'s answer in the user's terms: the verdict, its steps, the mesh and money.

use std::hash::{BuildHasher, RandomState};
use std::process::Command;

use serde_json::{Value, json};

use crate::check::ROOT;
use crate::{analyze, calls, figure, issuer, run, steps, tokens};

#[track_caller]
fn assert_near(value: f64, expected: f64) {
    assert!((value - expected).abs() <= 0.005 * expected.abs(), "{value} is not {expected}");
}

/// The verdict, and the steps that it advises.
fn advice(report: &Value) -> String {
    let advice = &report["recommendation"];
    let plan = advice["plan"].as_u64().map(|position| steps(&report["plans"][position as usize]));
    format!("{} {}", advice["verdict"].as_str().unwrap(), plan.unwrap_or_default()).trim().into()
}

/// That many users call in turn, that many times in all.
fn small_calls(users: u64, count: usize) -> String {
    calls(&tokens(users), count, json!({"destination": "cart.shop", "response_bytes": 50}))
}

/// No token repeats.
fn to(destination: &str, count: usize, response_bytes: u64) -> String {
    let keys = json!({"destination": destination, "response_bytes": response_bytes});
    calls(&tokens(count as u64), count, keys)
}

/// More tokens than an HPACK table holds, each mostly random.
fn returning_and_hard_to_compress() -> String {
    let (issuer, random) = (issuer(), RandomState::new());
    let mint = |user: u32| {
        let nonce: Vec<_> = (0..50).map(|piece| random.hash_one((user, piece))).collect();
        issuer.mint(&json!({"sub": user, "nonce": nonce})).unwrap()
    };
    let tokens: Vec<_> = (0..60).map(mint).collect();
    calls(&tokens, 360, json!({"destination": "cart.shop", "response_bytes": 50}))
}

#[test]
fn the_report_goes_from_the_verdict_to_the_commands_on_one_screen() {
    let trace = small_calls(60, 60);
    let flags = ["analyze", "--istio", "--workers=2", "--endpoints=3", "--rate=5000"];
    let text = run(&flags, &trace).ok();
    assert!(text.starts_with("Install jwt-split: the native module, for "), "{text}");
    assert!(text.contains("> native") && text.contains("\nhelm upgrade --install jwt-split "));
    assert!(text.lines().count() <= 24 && text.lines().all(|line| line.len() <= 80), "{text}");

    let details = run(&[&flags[..], &["--details"]].concat(), &trace).ok();
    for detail in ["GB held", "Issuers", "cart.shop"] {
        assert!(details.contains(detail) && !text.contains(detail), "{detail}");
    }
}

#[test]
fn advises_the_series_that_nets_most() {
    let (distinct, returning) = (&small_calls(100, 100), &returning_and_hard_to_compress());
    let rest = "--istio --protocol http1";
    for (mesh, trace, expected) in [
        ("", distinct, "install native"),
        ("--cross-zone 5%", distinct, "do_not_install"),
        ("--proxies 10000", distinct, "do_not_install"),
        ("", returning, "install native references"),
        ("--istio --endpoints 20", returning, "install native hash"),
        (rest, distinct, "install http2 native"),
        (&format!("{rest} --cross-zone 5%"), distinct, "tune_envoy http2"),
        (&format!("{rest} --endpoints 20"), returning, "install http2 native hash"),
        (&format!("{rest} --already-http2"), distinct, "install native"),
    ] {
        assert_eq!(advice(&analyze(mesh, trace)), expected, "{mesh}");
    }
}

#[test]
fn the_steps_add_up_to_their_plan() {
    let report =
        analyze("--istio --protocol http1 --endpoints 20", returning_and_hard_to_compress());
    let plans = report["plans"].as_array().unwrap();
    assert_eq!(plans.len(), 10);
    for plan in &plans[1..] {
        let sum = |key| {
            plan["steps"].as_array().unwrap().iter().map(|it| it[key].as_f64().unwrap()).sum()
        };
        let own = |key| figure(&report, &steps(plan), key);
        assert_near(sum("added_dollars"), own("net_dollars"));
        assert_near(sum("saved_bytes"), figure(&report, "", "bytes") - own("bytes"));
    }
}

#[test]
fn an_upgraded_mesh_is_not_promised_the_upgrade_again() {
    let trace = small_calls(30, 30);
    let before = analyze("--istio --protocol http1", &trace);
    let after = analyze("--istio --protocol http1 --already-http2", &trace);
    assert!(before["recommendation"]["reasons"].to_string().contains("--already-http2"));
    assert_eq!(figure(&after, "", "bytes"), figure(&before, "http2", "bytes"));
    let added =
        figure(&before, "http2 native", "net_dollars") - figure(&before, "http2", "net_dollars");
    assert_near(figure(&after, "native", "net_dollars"), added);
}

#[test]
fn the_filters_net_nothing_at_the_share_where_they_break_even() {
    let trace = small_calls(60, 60);
    let report = analyze("", &trace);
    for runtime in ["wasm", "native"] {
        let share = &report["money"][format!("{runtime}_break_even")];
        let net =
            figure(&analyze(&format!("--cross-zone {share}"), &trace), runtime, "net_dollars");
        assert!(net.abs() < 0.01, "{net}");
    }
    let all = figure(&report, "native", "dollars_saved") / figure(&report, "native", "saving");
    assert_near(report["money"]["zone_local_dollars"].as_f64().unwrap(), all);
    assert_eq!(analyze("--proxies 100000", &trace)["money"]["native_break_even"], Value::Null);
}

#[test]
fn a_loss_that_is_only_memory_has_a_rate_at_which_it_ends() {
    let trace = small_calls(30, 30);
    let at = |rate: f64| analyze(&format!("--proxies 100 --rate {rate}"), &trace);
    let reason = at(1.0)["recommendation"]["reasons"][0].as_str().unwrap().replace(',', "");
    let rate: f64 = reason.rsplit(' ').nth(3).unwrap().parse().unwrap();
    assert_eq!([0.9, 1.1].map(|it| advice(&at(it * rate))), ["do_not_install", "install native"]);
}

/// An access log's lines, from a proxy at 10.0.0.4 whose client has this address.
fn logged(client: &str, cluster: &str) -> String {
    let keys = json!({
        "bytes_sent": 50,
        "upstream_cluster": cluster,
        "downstream_remote_address": format!("{client}:40000"),
        "upstream_local_address": "10.0.0.4:50000",
    });
    calls(&tokens(30), 30, keys)
}

const CART: &str = "outbound|80||cart.shop.svc.cluster.local";

#[test]
fn wasm_saves_nothing_on_a_gateways_hop() {
    for (flags, trace, saves) in [
        ("", logged("10.0.0.4", CART), true),
        ("", logged("203.0.113.9", CART), false),
        ("--caller gateway", small_calls(30, 30), false),
    ] {
        let report = analyze(flags, trace);
        assert_eq!(figure(&report, "wasm", "saving") > 0.0, saves, "{flags}");
        assert_eq!(advice(&report), "install native");
    }
}

#[test]
fn calls_that_do_not_go_to_a_service_save_nothing() {
    for (flags, trace, expected) in [
        ("", logged("10.0.0.4", "PassthroughCluster"), "do_not_install"),
        ("--protocol http1", logged("10.0.0.4", "outbound|80||api.example.com"), "do_not_install"),
        ("", to("10.0.0.7:80", 30, 10), "unknown"),
        ("", to("api.example.com", 30, 10), "unknown"),
    ] {
        let report = analyze(flags, trace);
        assert_eq!(advice(&report), expected);
        assert!(report["plans"].as_array().unwrap().iter().all(|plan| plan["saving"] == 0.0));
    }
    let routed = analyze("--caller gateway", to("api.example.com", 30, 10));
    assert_eq!(advice(&routed), "install native");
}

#[test]
fn large_bodies_either_way_are_a_reason_not_to_install() {
    for (body, response) in [(0, 30_000), (30_000, 0)] {
        let report = analyze(
            "",
            calls(&tokens(30), 30, json!({"body_bytes": body, "response_bytes": response})),
        );
        assert_eq!(advice(&report), "do_not_install");
        let share = format!("only {:.1}%", 100.0 * figure(&report, "native", "saving"));
        assert!(report["recommendation"]["reasons"][0].as_str().unwrap().contains(&share));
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
        assert_eq!(text.contains("helm upgrade"), doubts.is_empty());
    }
    assert!(run(&["analyze"], sized.clone() + &tokens[0]).ok().contains("at most"));
    assert!(!run(&["analyze"], sized).ok().contains("at most"));
}

fn ranking(report: &Value) -> Value {
    let row = |it: &Value| json!([it["name"], it["requests"], it["pays"]]);
    report["destinations"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn ranks_destinations_and_never_narrows_the_scope_to_them() {
    let trace =
        to("ads:80", 20, 10) + &to("video.shop", 40, 200_000) + &to("cart.shop:7070", 60, 10);
    let report = analyze("", &trace);
    assert_eq!(
        ranking(&report),
        json!([["cart.shop", 60, true], ["video.shop", 40, false], ["ads", 20, true]])
    );
    assert_eq!(report["recommendation"]["values"], json!({}));
}

#[test]
fn a_destination_with_few_of_the_calls_does_not_carry_the_advice() {
    let report = analyze("", to("video.shop", 100, 200_000) + &to("cart.shop", 5, 10));
    assert_eq!(advice(&report), "do_not_install");
}

#[test]
fn withheld_destinations_are_judged_one_by_one() {
    let service = tokens(1);
    let to =
        |host, bytes| calls(&service, 50, json!({"destination": host, "response_bytes": bytes}));
    let report = analyze("", to("cart", 10) + &to("ads", 10) + &to("video", 200_000));
    assert_eq!(ranking(&report), json!([[null, 100, true], [null, 50, false]]));
}

#[test]
fn each_step_is_for_the_hosts_where_it_pays() {
    let rest = to("web.shop", 300, 10)
        .replace("\"destination\"", "\"protocol\":\"http1\",\"destination\"");
    let report = analyze("--istio --endpoints 20", returning_and_hard_to_compress() + &rest);
    let scripts = report["recommendation"]["commands"].as_array().unwrap().iter();
    let hosts =
        scripts.map(|it| ["web.shop", "cart.shop"].map(|host| it.as_str().unwrap().contains(host)));
    assert_eq!(Vec::from_iter(hosts), [[true, false], [false, false], [false, true]]);
}

#[test]
#[ignore = "needs helm and shellcheck"]
fn the_commands_are_sound_and_helm_takes_the_values() {
    let trace = returning_and_hard_to_compress().replace("cart.shop", "cart.shop.svc.corp.example");
    let advice = analyze("--istio --protocol http1 --endpoints 20", trace)["recommendation"].take();
    let scripts = advice["commands"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
    let script = crate::File::with(Vec::from_iter(scripts).join("\n"));
    let flags = ["--shell=bash", script.path()];
    assert!(Command::new("shellcheck").args(flags).status().unwrap().success());

    let values = crate::File::with(advice["values"].to_string());
    let helm = Command::new("helm")
        .args([
            "template",
            &format!("{ROOT}/istio/chart"),
            "--set=registry=a.example",
            "-f",
            values.path(),
        ])
        .output();
    let rendered = String::from_utf8(helm.unwrap().stdout).unwrap();
    assert!(rendered.contains("*.svc.corp.example") && rendered.contains(r#""references":true"#));
    run(&["check", "--strict"], rendered).ok();
}

/// The figure in a column of a published benchmark, less that of no filter.
fn published(table: &str, row: &str, column: usize) -> f64 {
    let table = std::fs::read(format!("{ROOT}/docs/results/{table}.json")).unwrap();
    let rows = serde_json::from_slice::<Value>(&table).unwrap()["rows"].take();
    let row = rows.as_array().unwrap().iter().find(|it| it["name"] == row).unwrap();
    let [with, without] = [row, &rows[0]].map(|it| it["cells"][column]["value"].as_f64());
    with.unwrap() - without.unwrap_or(0.0)
}

#[test]
fn breaks_even_where_the_mesh_benchmark_does_for_the_same_saving() {
    let report = analyze("", tokens(60).join("\n"));
    for (plan, row) in [("wasm", "Wasm"), ("native", "native")] {
        let spent = figure(&report, plan, "microseconds") / 3600e6 * 0.04;
        let saved = -published("mesh-10000", row, 0) / 1e9 * 0.02;
        assert_near(100.0 * spent / saved, published("mesh-10000", row, 5));
    }
}

#[test]
fn money_is_the_product_of_the_rate_the_prices_and_the_published_costs() {
    let prices = "--rate 2000 --price-per-gb 0.05 --cross-zone 50% --price-per-core-hour $0.10 \
                  --proxies 10 --price-per-memory-gb-hour 0.01";
    let report = analyze(prices, tokens(60).join("\n"));
    for (plan, row) in [("wasm", "Wasm"), ("native", "native")] {
        let saved = figure(&report, "", "bytes") - figure(&report, plan, "bytes");
        let worth = saved * 2000.0 * 730.0 * 3600.0 / 1e9 * 0.5 * 0.05;
        let cores = figure(&report, plan, "microseconds") * 2000.0 / 1e6;
        let gigabytes = 10.0 * published("mesh-10000", row, 7) / 1000.0;
        assert_near(figure(&report, plan, "memory_gb"), gigabytes);
        assert_near(
            figure(&report, plan, "net_dollars"),
            worth - 730.0 * (0.1 * cores + 0.01 * gigabytes),
        );
    }
}

#[test]
fn requests_without_a_token_cost_cpu_and_save_nothing() {
    let list = tokens(60).join("\n");
    let (all, half) = (analyze("", &list), analyze("", list + &"\n{\"path\": \"/\"}".repeat(60)));
    assert_near(figure(&half, "wasm", "gb_saved"), figure(&all, "wasm", "gb_saved") / 2.0);
    let [compressed, whole] = ["Wasm", "Wasm, token left whole"]
        .map(|row| published("secured", row, 1) + published("secured", row, 2));
    let share = figure(&half, "wasm", "microseconds") / figure(&all, "wasm", "microseconds");
    assert_near(share, (1.0 + whole / compressed) / 2.0);
}

#[test]
fn the_rate_is_the_inputs_unless_it_is_given() {
    let tokens = tokens(5);
    let timed = calls(&tokens, 1, json!({"t": 100})) + &calls(&tokens, 50, json!({"t": 120}));
    let burst = calls(&tokens, 1, json!({"t": 100})) + &calls(&tokens, 5, json!({"t": 100.001}));
    for (flags, input, expected) in [
        ("", &timed, json!([2.5, "input"])),
        ("", &(timed.clone() + &tokens[0]), json!([2.5499, "input"])),
        ("--rate 7", &timed, json!([7.0, "given"])),
        ("", &tokens.join("\n"), json!([1000.0, "assumed"])),
        ("", &burst, json!([1000.0, "assumed"])),
    ] {
        let money = &analyze(flags, input)["money"];
        assert_eq!(json!([money["requests_per_second"], money["rate_source"]]), expected);
    }

    let list = [&tokens[..]; 20].concat().join("\n");
    let cost = |rate| {
        figure(&analyze(&format!("--rate {rate}"), &list), "native references", "token_bytes")
    };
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
