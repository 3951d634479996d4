use jwt_split_harness::workload;
use serde_json::{Value, json};

use crate::{analyze, data, figure, issuer, run, tokens};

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
    figure(report, "native references", "token_bytes")
        < 0.5 * figure(report, "native", "token_bytes")
}

#[test]
fn references_help_only_where_tokens_return_in_time() {
    let soon = analyze("", in_turn(1));
    assert!(references_help(&soon) && !soon["notes"].to_string().contains("no time"));

    for too_seldom in [in_turn(100), tokens(200).join("\n")] {
        let report = analyze("", too_seldom);
        assert!(!references_help(&report));
    }
}

#[test]
fn times_may_be_missing_out_of_order_or_start_again() {
    let list = analyze("", [&tokens(40)[..]; 10].concat().join("\n"));
    assert!(list["notes"].to_string().contains("taken to come 1,000 a second"));

    let jittering = in_turn(0).replace("0}\n{", "0}\n{\"t\": 20}\n{");
    assert_eq!(jittering.lines().count(), 799);
    assert!(references_help(&analyze("", jittering)));
    let second_recording = "{\"t\": 5000}\n".to_owned() + &in_turn(100);
    assert!(!references_help(&analyze("", second_recording)));
}

#[test]
#[ignore = "needs JWT_SPLIT_DATA"]
fn counts_the_thesis_captures() {
    for (name, requests, tokens) in [
        ("thesis/plain.pcap", 3744, 783),
        ("thesis/trace.jsonl", 3744, 783),
        ("thesis/parts.pcap", 3822, 808),
    ] {
        let report = analyze(&data(name), "");
        assert_eq!([&report["requests"], &report["distinct_tokens"]], [requests, tokens], "{name}");
    }
}
