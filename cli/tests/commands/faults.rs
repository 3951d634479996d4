//! Files that `analyze` once misread.

use serde_json::{Value, json};

use crate::{Run, data, figure, run};

fn analyze(name: &str) -> Run {
    run(&["analyze", "--json", &data(&format!("faults/{name}"))], "")
}

fn read(name: &str) -> Value {
    let run = analyze(name);
    assert_eq!(run.err, "");
    run.json()
}

#[test]
#[ignore = "needs JWT_SPLIT_DATA"]
fn structured_files_are_read_for_what_they_are() {
    let tap = read("cookie-only-tap.json");
    assert_eq!([&tap["requests"], &tap["cookie_tokens"], &tap["tokens"]], [36, 36, 0]);
    let log = read("other-header-debug.log");
    assert_eq!(log["headers"].as_array().unwrap().len(), 1);
    let header = &log["headers"][0];
    assert_eq!(
        json!([header["name"], header["requests"]]),
        json!(["x-forwarded-access-token", 36])
    );
    assert_eq!(
        [&tap["recommendation"]["verdict"], &log["recommendation"]["verdict"]],
        ["unknown"; 2]
    );

    let access_log = read("istio-access.jsonl");
    assert_eq!(access_log, read("same-as-trace.jsonl"));
    assert_eq!(access_log["recommendation"]["verdict"], "do_not_install");
}

#[test]
#[ignore = "needs JWT_SPLIT_DATA"]
fn odd_captures_are_read_or_explained() {
    assert_eq!(read("proxy-protocol.pcapng")["requests"], 60);
    analyze("through-terminal.pcap").fails(3, "`kubectl exec` without -t");
}

#[test]
#[ignore = "needs JWT_SPLIT_DATA"]
fn an_access_log_reads_the_same_however_it_was_collected() {
    let plain = read("logs/plain.jsonl");
    assert_eq!(plain["recommendation"]["verdict"], "install");
    for name in ["docker.jsonl", "istio-text.log", "kubectl-prefix.log"] {
        assert_eq!(read(&format!("logs/{name}")), plain, "{name}");
    }
}

#[test]
#[ignore = "needs JWT_SPLIT_DATA"]
fn nothing_is_promised_that_the_values_would_not_give() {
    let by_address = read("logs/pod-ip.jsonl");
    assert_eq!(by_address["recommendation"]["verdict"], "do_not_install");
    assert_eq!(figure(&by_address, "native", "saving"), 0.0);
    let values = &read("logs/other-domain.jsonl")["recommendation"]["values"];
    assert_eq!(values["config"]["destinations"][1], "*.svc.corp.example");
}
