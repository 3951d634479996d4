use jwt_split_harness::workload;
use serde_json::{Value, json};

use crate::{File, data, issuer, on_the_hop, run, tokens};

#[test]
fn counts_requests_tokens_issuers_and_claims() {
    let tokens = tokens(10);
    let others = "\n{\"path\": \"/health\"}\n{\"authorization\": \"Basic YTpi\"}";
    let report = run(&["analyze", "--json"], [&tokens[..]; 3].concat().join("\n") + others).json();
    assert_eq!(report["requests"], 32);
    assert_eq!(report["requests_with_token"], 30);
    assert_eq!(report["distinct_tokens"], 10);
    assert_eq!(report["token_length"]["max"], tokens.iter().map(String::len).max().unwrap());
    assert_eq!(report["issuers"][0]["name"], workload::ISSUER);
    assert_eq!(report["claims"][0]["name"], "iss");
    assert_eq!(report["costs"].as_array().unwrap().len(), 20);
    assert!(report["notes"][0].as_str().unwrap().contains("1 credential"));
}

#[test]
fn prints_nothing_that_belongs_to_one_user() {
    let own = json!({"iss": "ann@example.com", "sub": "ann@example.com", "ann-is-admin": "x".repeat(999)});
    let list = [tokens(10), vec![issuer().mint(&own).unwrap(); 5]].concat();
    for arguments in [["analyze", "--details"], ["analyze", "--json"]] {
        let report = run(&arguments, list.join("\n"));
        let printed = report.err.clone() + &report.ok();
        assert!(printed.contains(workload::ISSUER));
        assert!(
            !printed.contains("ann@") && !printed.contains("ann-is") && !printed.contains("eyJ")
        );
    }
}

#[test]
fn an_issuer_cannot_steer_the_terminal() {
    let token = issuer().mint(&json!({"iss": "a\u{1b}[2J\nb"})).unwrap();
    assert!(
        run(&["analyze", "--details", "--min-subjects", "1"], token)
            .ok()
            .contains(r"a\u{1b}[2J\nb")
    );
}

#[test]
fn trains_a_dictionary_that_can_be_pasted_back() {
    let list = tokens(60).join("\n");
    let report = run(&["analyze", "--json"], &list).json();
    assert_eq!(report["recommendation"]["larger_table_suffices"], false);

    let text = run(&["analyze", "--details"], &list).ok();
    assert!(text.contains(report["dictionaries"][0].as_str().unwrap()), "{text}");
    let again = run(&["analyze", "--json", "--dictionary", File::with(text).path()], &list).json();
    assert_eq!(again["costs"], report["costs"]);
}

#[test]
fn does_not_weigh_a_dictionary_that_is_retired() {
    let tokens = tokens(60);
    let [old, new] = [0, 30].map(|first| run(&["train"], tokens[first..][..30].join("\n")).ok());
    let config = json!({"dictionaries": [new.trim()], "retired_dictionaries": [old.trim()]});
    let config = File::with(config.to_string());
    let report = run(&["analyze", "--json", "--dictionary", config.path()], tokens.join("\n"));
    assert_eq!(report.json()["dictionaries"], json!([new.trim()]));
}

#[test]
fn says_when_a_larger_table_would_do() {
    let list = [&tokens(20)[..]; 30].concat().join("\n");
    let advice = &run(&["analyze", "--json"], list).json()["recommendation"];
    assert_eq!(advice["larger_table_suffices"], true);
}

/// 40 users call in turn, 10 times each, with these seconds between rounds.
fn in_turn(seconds: u64) -> String {
    let tokens = tokens(40);
    let call = |number: u64| {
        let authorization = format!("Bearer {}", tokens[number as usize % 40]);
        json!({"t": number / 40 * seconds, "authorization": authorization})
    };
    (0..400).map(|number| format!("{}\n", call(number))).collect()
}

fn references_help(report: &Value) -> bool {
    let cost = |format| on_the_hop(report, format, "token_bytes");
    cost("learned_references") < 0.5 * cost("learned")
}

#[test]
fn references_help_only_where_tokens_return_in_time() {
    let soon = run(&["analyze", "--json"], in_turn(1)).json();
    assert!(references_help(&soon) && !soon["notes"].to_string().contains("no time"));

    for too_seldom in [in_turn(100), tokens(200).join("\n")] {
        let report = run(&["analyze", "--json"], too_seldom).json();
        assert!(!references_help(&report) && report["recommendation"]["references"] == false);
    }
}

#[test]
fn times_may_be_missing_out_of_order_or_start_again() {
    let analyze = |input: String| run(&["analyze", "--json"], input).json();
    let list = analyze([&tokens(40)[..]; 10].concat().join("\n"));
    assert!(list["notes"].to_string().contains("taken to come 1,000 a second"));

    let jittering = in_turn(0).replace("0}\n{", "0}\n{\"t\": 20}\n{");
    assert_eq!(jittering.lines().count(), 799);
    assert!(references_help(&analyze(jittering)));
    let second_recording = "{\"t\": 5000}\n".to_owned() + &in_turn(100);
    assert!(!references_help(&analyze(second_recording)));
}

#[test]
fn there_are_no_references_before_routing() {
    let report = run(&["analyze", "--json", "--place", "ahead-of-router"], in_turn(1)).json();
    assert_eq!(report["place"], "ahead_of_router");
    assert_eq!(report["recommendation"]["references"], false);
    assert_eq!(report["costs"].as_array().unwrap().len(), 16);
}

#[test]
fn says_when_not_to_install() {
    let tiny = "eyJhIjoxfQ.e30.c2lnbmF0dXJl";
    let advice = &run(&["analyze", "--json"], tiny).json()["recommendation"];
    assert_eq!((&advice["format"], &advice["plugin_config"]), (&json!("plain"), &json!(null)));
}

#[test]
fn another_header_goes_into_the_configuration_of_the_base_install() {
    let flags = ["analyze", "--json", "--place", "ahead-of-router", "--header", "X-Id"];
    let report = run(&flags, tokens(30).join("\n")).json();
    assert_eq!(report["recommendation"]["plugin_config"]["headers"], json!(["x-id"]));
}

#[test]
#[ignore = "needs JWT_SPLIT_DATA"]
fn counts_the_thesis_captures() {
    let analyze = |name| run(&["analyze", "--json", &data(name)], "").json();
    for (name, requests, tokens) in [
        ("thesis/plain.pcap", 3744, 783),
        ("thesis/trace.jsonl", 3744, 783),
        ("thesis/parts.pcap", 3822, 808),
    ] {
        let report = analyze(name);
        assert_eq!([&report["requests"], &report["distinct_tokens"]], [requests, tokens], "{name}");
    }
}
