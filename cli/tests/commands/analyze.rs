use jwt_split_harness::workload;
use serde_json::json;

use crate::{File, data, issuer, run, tokens};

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
    assert_eq!(report["costs"].as_array().unwrap().len(), 16);
    assert!(report["notes"][0].as_str().unwrap().contains("1 credential"));
}

#[test]
fn prints_nothing_that_belongs_to_one_user() {
    let own = json!({"iss": "ann@example.com", "sub": "ann@example.com", "ann-is-admin": "x".repeat(999)});
    let list = [tokens(10), vec![issuer().mint(&own).unwrap(); 5]].concat();
    for arguments in [&["analyze"][..], &["analyze", "--json"]] {
        let report = run(arguments, list.join("\n"));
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
    assert!(run(&["analyze", "--min-subjects", "1"], token).ok().contains(r"a\u{1b}[2J\nb"));
}

#[test]
fn recommends_a_dictionary_that_can_be_pasted_back() {
    let list = tokens(60).join("\n");
    let report = run(&["analyze", "--json"], &list).json();
    assert_eq!(report["recommendation"]["format"], "trained");
    assert_eq!(report["recommendation"]["larger_table_suffices"], false);

    let text = run(&["analyze"], &list).ok();
    assert!(text.contains("\npluginConfig:\n  dictionaries:\n    - \"dict1."), "{text}");
    let again = run(&["analyze", "--json", "--dictionary", File::with(text).path()], &list).json();
    assert_eq!(again["costs"], report["costs"]);
}

#[test]
fn says_when_a_larger_table_would_do() {
    let list = [&tokens(20)[..]; 30].concat().join("\n");
    assert!(run(&["analyze"], list).ok().contains("A larger table alone"));
}

#[test]
fn says_when_not_to_install() {
    let tiny = "eyJhIjoxfQ.e30.c2lnbmF0dXJl";
    let advice = &run(&["analyze", "--json"], tiny).json()["recommendation"];
    assert_eq!((&advice["format"], &advice["plugin_config"]), (&json!("plain"), &json!(null)));
}

#[test]
fn another_header_goes_into_the_configuration() {
    let report = run(&["analyze", "--json", "--header", "X-Id"], tokens(30).join("\n")).json();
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
