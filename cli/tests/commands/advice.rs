//! `analyze`'s answer in the user's terms: the whole hop, destinations, the mesh and money.

use serde_json::{Value, json};

use crate::{calls, on_the_hop, run, tokens};

fn analyze(flags: &[&str], trace: &str) -> Value {
    run(&[&["analyze", "--json"], flags].concat(), trace).json()
}

#[track_caller]
fn assert_near(value: &Value, expected: f64) {
    let value = value.as_f64().unwrap();
    assert!((value - expected).abs() <= 0.005 * expected.abs(), "{value} is not {expected}");
}

#[test]
fn large_bodies_either_way_make_the_advice_plain() {
    let tokens = tokens(20);
    let small = analyze(&[], &calls(&tokens, 100, json!({"response_bytes": 50})));
    assert_eq!(small["recommendation"]["format"], "trained");
    let saved = on_the_hop(&small, "plain", "bytes") - on_the_hop(&small, "references", "bytes");

    for sizes in [json!({"response_bytes": 30_000}), json!({"body_bytes": 30_000})] {
        let report = analyze(&[], &calls(&tokens, 100, sizes));
        let advice = &report["recommendation"];
        assert_eq!((&advice["format"], &advice["plugin_config"]), (&json!("plain"), &json!(null)));
        let share = saved / (29_950.0 + on_the_hop(&small, "plain", "bytes"));
        assert_near(&on_the_hop(&report, "references", "saving").into(), share);
        assert!(advice["reasons"][0].as_str().unwrap().contains(&format!("{:.1}%", 100.0 * share)));
    }
}

#[test]
fn a_share_that_leaves_out_responses_is_called_the_most_that_it_can_be() {
    let tokens = tokens(20);
    assert!(run(&["analyze"], tokens.join("\n")).ok().contains("at most"));
    let sized = calls(&tokens, 20, json!({"response_bytes": 0}));
    assert!(!run(&["analyze"], sized).ok().contains("at most"));
}

fn to(destination: &str, count: usize, response_bytes: u64) -> String {
    calls(&tokens(10), count, json!({"destination": destination, "response_bytes": response_bytes}))
}

fn ranking(report: &Value) -> Value {
    let row = |it: &Value| json!([it["name"], it["requests"], it["pays"]]);
    report["destinations"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn ranks_destinations_and_lists_those_that_pay() {
    let trace =
        to("ads:80", 30, 10) + &to("video.shop", 60, 200_000) + &to("cart.shop:7070", 90, 10);
    let report = analyze(&[], &trace);
    assert_eq!(
        ranking(&report),
        json!([["cart.shop", 90, true], ["video.shop", 60, false], ["ads", 30, true]])
    );

    let advice = &report["recommendation"];
    let patterns = json!(["ads.*.svc.cluster.local", "cart.shop.svc.cluster.local"]);
    assert_eq!(advice["plugin_config"]["destinations"], patterns);
    assert!(advice["saving"].as_f64().unwrap() < 0.01);
    assert!(advice["reasons"][0].as_str().unwrap().contains("for 2 of 3 destinations"));
}

#[test]
fn a_destination_with_few_of_the_calls_does_not_carry_the_advice() {
    let report = analyze(&[], &(to("video.shop", 200, 200_000) + &to("cart.shop", 10, 10)));
    assert_eq!(report["recommendation"]["format"], "plain");
    assert_eq!(report["recommendation"]["destinations"], json!(["cart.shop.svc.cluster.local"]));
}

#[test]
fn an_address_that_pays_is_not_lost_from_the_advice() {
    let trace = to("10.0.0.7:80", 50, 10) + &to("video.shop", 50, 200_000);
    let config = &analyze(&[], &trace)["recommendation"]["plugin_config"];
    assert_eq!(config.get("destinations"), None);
    assert_eq!(config["exclude_destinations"], json!(["video.shop.svc.cluster.local"]));

    let reasons = &analyze(&[], &(trace + &to("cart", 50, 10)))["recommendation"]["reasons"];
    assert!(reasons.to_string().contains("50% of the saving is at addresses"), "{reasons}");
}

#[test]
fn withheld_destinations_are_judged_one_by_one() {
    let service = tokens(1);
    let to =
        |host, bytes| calls(&service, 50, json!({"destination": host, "response_bytes": bytes}));
    let report = analyze(&[], &(to("cart", 10) + &to("ads", 10) + &to("video", 200_000)));
    assert_eq!(ranking(&report), json!([[null, 100, true], [null, 50, false]]));
    assert_eq!(report["recommendation"]["format"], "packed");
}

#[test]
fn more_connections_mean_less_reuse_and_a_longer_warm_up() {
    let trace = calls(&tokens(21), 2100, json!({}));
    let mesh = |flags: &str| analyze(&Vec::from_iter(flags.split(' ')), &trace);
    let (one, many) = (mesh("--workers 1"), mesh("--workers 4 --endpoints 10"));
    let cost = |report| on_the_hop(report, "references", "token_bytes");
    assert!(cost(&many) > 2.0 * cost(&one));
    assert_eq!([&one["hop"]["warm_up_requests"], &many["hop"]["warm_up_requests"]], [1, 40]);

    let ahead = mesh("--workers 4 --endpoints 10 --place ahead-of-router");
    assert_eq!(ahead["hop"]["warm_up_requests"], 4 * (16 + 8 * 10));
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

    let reasons = |report: &Value| report["recommendation"]["reasons"].to_string();
    assert!(reasons(&http1).contains("Upgrading") && !reasons(&http1).contains("table"));
    assert!(!reasons(&http2).contains("Upgrading"));
}

#[test]
fn money_is_the_product_of_the_rate_and_the_prices() {
    let prices = "--rate 2000 --price-per-gb 0.05 --cross-zone 50% --price-per-core-hour $0.10";
    let report = analyze(&Vec::from_iter(prices.split(' ')), &tokens(60).join("\n"));
    let saved = on_the_hop(&report, "plain", "bytes") - on_the_hop(&report, "trained", "bytes");
    let (money, gigabytes) = (&report["money"], saved * 2000.0 * 730.0 * 3600.0 / 1e9);
    assert_near(&money["gb_saved"], gigabytes);
    assert_near(&money["dollars_saved"], gigabytes * 0.5 * 0.05);

    // These tokens are under 1 KB, and none repeats.
    for (runtime, microseconds) in [("wasm", 155.6), ("native", 58.5)] {
        let cores = microseconds * 2000.0 / 1e6;
        assert_near(&money[runtime]["cores"], cores);
        assert_near(&money[runtime]["net_dollars"], gigabytes * 0.025 - cores * 730.0 * 0.1);
    }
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
    let references =
        |rate| analyze(&["--rate", rate], &list)["recommendation"]["references"].take();
    assert_eq!([references("100"), references("0.01")], [true, false]);
}

#[test]
fn says_when_it_loses_money() {
    let advice = &analyze(&["--cross-zone", "0"], &tokens(30).join("\n"))["recommendation"];
    assert!(advice["reasons"][0].as_str().unwrap().contains("loses money"));
}

#[test]
fn a_number_that_makes_no_sense_is_wrong_usage() {
    for (flag, value) in [
        ("--workers", "0"),
        ("--endpoints", "1000000"),
        ("--rate", "0"),
        ("--rate", "NaN"),
        ("--cross-zone", "67"),
        ("--price-per-gb", "inf"),
        ("--price-per-core-hour", "0,04"),
    ] {
        run(&["analyze", flag, value], "").fails(2, flag);
    }
}
