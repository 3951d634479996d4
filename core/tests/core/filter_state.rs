//! What access logs can read of a request.

use jwt_split_core::IngressExchange;
use serde_json::json;

use crate::{
    case,
    line::Line,
    pair::{bearer, config, ingress},
    proxy::{Proxy, header, list},
};

/// In the order of their keys: bytes after, bytes before, outcome, and any retry's cause.
fn values(proxy: &Proxy) -> Vec<String> {
    proxy.filter_state.take().into_values().collect()
}

#[case]
fn nothing_is_set_unless_asked_for() {
    let mut line = Line::upstream(json!({}));
    line.negotiate(&bearer(0));
    let mut attempt = line.send(&bearer(0));
    line.finish(&mut attempt, vec![header(":status", "401")]);
    let request = list(&attempt.headers);
    IngressExchange::default()
        .on_request(&ingress(json!({})), None, &request, &line.proxy)
        .unwrap();
    assert_eq!(values(&line.proxy), [""; 0]);
}

#[case]
fn observing_shows_what_would_be_saved() {
    let [observed, compressed] = [true, false].map(|observes| {
        let json = json!({"observe_only": observes, "negotiate": false, "filter_state": true});
        values(&Line::ahead(json).send(&bearer(0)).proxy)
    });
    assert_eq!(observed[..2], compressed[..2]);
    assert_eq!([&observed[2], &compressed[2]], ["untouched_observed", "rewritten_inline"]);
}

#[case]
fn a_retry_shows_its_own_bytes_and_its_cause() {
    let mut line = Line::upstream(json!({"filter_state": true}));
    line.negotiate(&bearer(0));
    line.pod.replace(config(json!({"max_token_bytes": 100})));
    let mut attempt = line.send(&bearer(0));
    let refusal = line.serve(&attempt);
    line.finish(&mut attempt, refusal);
    line.resend(&attempt, &attempt.headers);
    assert_eq!(values(&line.proxy), ["0", "0", "untouched_later_attempt", "other_terms"]);
}

#[case]
fn a_missing_filter_has_a_cause_too() {
    let mut line = Line::ahead(json!({"filter_state": true}));
    line.negotiate(&bearer(0));
    line.pod.filter = None;
    let mut attempt = line.send(&bearer(0));
    let refusal = line.serve(&attempt);
    line.finish(&mut attempt, refusal);
    assert_eq!(values(&line.proxy)[3], "no_ingress_filter");
}
