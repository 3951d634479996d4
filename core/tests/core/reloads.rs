//! What a receiver has promised outlives its configuration.

use std::time::Duration;

use jwt_split_core::EgressOutcome as Outcome;
use serde_json::{Value, json};

use crate::{
    case,
    line::Line,
    pair::{bearer, config},
    proxy::{Headers, header},
    samples::{token, trained_on},
};

fn generous() -> Value {
    json!({
        "references": true,
        "dictionaries": [trained_on(0..30)],
        "headers": ["authorization", "x-token"],
    })
}

fn with(key: &str, value: Value) -> Value {
    let mut config = generous();
    config[key] = value;
    config
}

fn narrower() -> [Value; 7] {
    [
        with("references", json!(false)),
        with("reference_seconds", json!(2)),
        with("reference_store_bytes", json!(0)),
        with("dictionaries", json!([])),
        with("max_token_bytes", json!(100)),
        with("headers", json!(["x-token"])),
        with("headers", json!(["authorization"])),
    ]
}

fn two_tokens() -> Headers {
    [bearer(100), vec![header("x-token", token(101))]].concat()
}

#[case]
fn calls_under_way_are_restored_whatever_changes() {
    for (place, outcome) in
        [(Line::upstream as fn(Value) -> Line, Outcome::Reference), (Line::ahead, Outcome::Inline)]
    {
        for after in narrower() {
            let mut line = place(with("index", json!("never")));
            line.negotiate(&two_tokens());
            let attempt = line.send(&two_tokens());
            assert_eq!(attempt.outcome, outcome);
            for config in [config(after.clone()), config(json!({"max_token_bytes": 1}))] {
                line.pod.load(config);
                line.pod.now += Duration::from_secs(20);
                assert_eq!(
                    line.pod.serve(&attempt.headers, 1).passed,
                    Some(two_tokens()),
                    "{after}"
                );
            }
        }
    }
}

#[case]
fn callers_follow_the_new_terms_before_the_old_run_out() {
    for place in [Line::upstream, Line::ahead] {
        for after in narrower() {
            let mut line = place(generous());
            line.negotiate(&two_tokens());
            line.pod.load(config(after));
            for _ in 0..100 {
                line.call(&two_tokens());
                line.wait(10);
            }
        }
    }
}

#[case]
fn what_was_dropped_is_read_for_ten_minutes_however_many_reloads_follow() {
    let mut line = Line::upstream(with("references", json!(false)));
    line.negotiate(&bearer(100));
    let packed = line.send(&bearer(100)).headers;
    for minute in 0..=10 {
        line.pod.load(config(json!({"max_token_bytes": 60_000 + minute + 10_000})));
        assert_eq!(line.pod.serve(&packed, 1).passed.is_some(), minute < 10);
        line.wait(60);
    }
}

#[case]
fn switching_references_off_stops_new_promises_and_lets_the_old_run_out() {
    let mut line = Line::upstream(generous());
    (0..3).for_each(|_| _ = line.call(&bearer(0)));
    let held = line.pod.store_bytes();
    line.pod.load(config(json!({})));
    assert!((0..10).all(|_| line.call(&bearer(1)) != Outcome::Reference));
    assert_eq!(line.pod.store_bytes(), held);
    line.wait(60);
    line.pod.sweep();
    assert_eq!(line.pod.store_bytes(), 0);
}

#[case]
fn a_shorter_time_holds_for_new_tokens_at_once() {
    let mut line = Line::upstream(generous());
    (0..3).for_each(|_| _ = line.call(&bearer(0)));
    let held = line.pod.store_bytes();
    line.pod.load(config(with("reference_seconds", json!(5))));
    (0..3).for_each(|_| _ = line.call(&bearer(1)));
    assert!(line.pod.store_bytes() > held);
    line.wait(4);
    line.pod.sweep();
    assert_eq!(line.pod.store_bytes(), held);
}
