//! A filter that cannot see its connection, which needs the operator's word for a service.

use std::time::Duration;

use jwt_split_core::{ConnectionIds, Counter, EgressOutcome as Outcome, Ingress, Total};
use serde_json::{Value, json};

use crate::{
    case,
    line::Line,
    pair::{Caller, Reply, bearer, ingress},
    proxy::{CART, header},
    samples::{token, trained_on},
};

fn negotiated() -> (Caller, Ingress) {
    let (mut caller, ingress) = (Caller::new(json!({})), ingress(json!({})));
    assert_eq!(caller.negotiate(&ingress), 1);
    (caller, ingress)
}

/// Ahead of the router, and in a tunnel.
fn blind_lines(json: Value) -> [Line; 2] {
    let mut tunnel = Line::upstream(json.clone());
    tunnel.proxy.ids = Some(ConnectionIds::Shared);
    [Line::ahead(json), tunnel]
}

#[case]
fn without_that_word_it_changes_nothing_and_says_so_once() {
    let cookie = vec![header("cookie", [b"session=", &token(0)[..]].concat())];
    for mut line in blind_lines(json!({"covered_destinations": ["stock.*"]})) {
        for sent in [&cookie, &bearer(0)].repeat(50) {
            let attempt = line.send(sent);
            assert_eq!((attempt.outcome, &attempt.headers), (Outcome::ConnectionUnknown, sent));
            line.wait(60);
        }
        let warnings = line.proxy.warnings.take();
        let says_what_to_do = |it: &str| it.contains(CART) && it.contains("`covered_destinations`");
        assert!(matches!(&warnings[..], [one] if says_what_to_do(one)), "{warnings:?}");

        line.proxy.cluster = Some("outbound|80||stock.shop.svc.cluster.local".into());
        assert_eq!(line.negotiate(&bearer(0)), 1);
        assert_eq!(line.call(&cookie), Outcome::ConnectionUnknown);
        assert_eq!(line.send(&[bearer(0), cookie.clone()].concat()).headers[1], cookie[0]);
    }
}

#[case]
fn the_word_does_not_widen_the_destinations() {
    let config = json!({"covered_destinations": ["*"], "exclude_destinations": ["pay.*"]});
    for mut line in blind_lines(config) {
        for cluster in ["outbound|80||pay.shop.svc.cluster.local", "api.example.com"] {
            line.proxy.cluster = Some(cluster.into());
            assert_eq!(line.call(&bearer(0)), Outcome::OtherDestination);
        }
    }
}

#[case]
fn observing_needs_no_word() {
    for mut line in blind_lines(json!({"covered_destinations": [], "observe_only": true})) {
        assert_eq!(line.call(&bearer(0)), Outcome::Observed);
    }
}

#[case]
fn one_answer_serves_for_every_endpoint_and_a_counter_tells_why_there_are_no_references() {
    let config = json!({"covered_destinations": ["*"], "references": true, "index": "never"});
    for mut line in blind_lines(config) {
        assert_eq!(line.negotiate(&bearer(0)), 1);
        for address in 0..60 {
            line.pod.address = address;
            assert_eq!(line.call(&bearer(0)), Outcome::Inline);
        }
        assert!(line.send(&bearer(0)).proxy.has_counted(Counter::Total(Total::ConnectionUnknown)));
    }
}

#[case]
fn local_replies_say_nothing() {
    let (mut caller, ingress) = negotiated();
    let sent = caller.send(&bearer(0));
    let reply = Reply { is_local: true, ..Reply::with([(":status", "403")]) };
    assert_eq!(caller.finish(sent, &reply), reply.headers);
    assert_eq!(caller.negotiate(&ingress), 0);
}

#[case]
fn a_missing_answer_costs_one_whole_token() {
    for status in ["401", "429"] {
        let (mut caller, ingress) = negotiated();
        let sent = caller.send(&bearer(0));
        caller.finish(sent, &Reply::with([(":status", status)]));
        let outcomes = [1, 2].map(|user| caller.call(&bearer(user), 0, Some(&ingress)));
        assert_eq!(outcomes, [Outcome::Unanswered, Outcome::Inline]);
    }
}

#[case]
fn real_refusals_stay_as_they_are() {
    let (mut caller, ingress) = negotiated();
    let mut reply = Reply::answered(&ingress);
    reply.headers.push(header(":status", "401"));
    let compressed = caller.send(&bearer(0));
    assert_eq!(caller.finish(compressed, &reply), [header(":status", "401")]);

    let mut caller = Caller::new(json!({}));
    let whole = caller.send(&bearer(0));
    assert_eq!(
        caller.finish(whole, &Reply::with([(":status", "401")])),
        [header(":status", "401")]
    );
}

#[case]
fn a_dictionary_is_used_once_every_endpoint_holds_it() {
    let config = json!({"index": "never", "dictionaries": [trained_on(0..30)]});
    let (mut caller, old, new) = (Caller::new(config.clone()), ingress(json!({})), ingress(config));
    let mut length_after = |endpoints: [&Ingress; 2]| {
        for call in 0..200 {
            caller.proxy.now += Duration::from_millis(100);
            caller.call(&bearer(100), call % 2, Some(endpoints[call % 2]));
        }
        let sent = caller.send(&bearer(100));
        let len = sent.headers[0].1.len();
        caller.finish(sent, &Reply { is_local: true, ..Reply::default() });
        len
    };
    let built_in = length_after([&old, &old]);
    assert_eq!(length_after([&old, &new]), built_in);
    assert!(length_after([&new, &new]) < built_in);
}

#[case]
fn only_what_the_destination_restores_is_compressed() {
    let both = json!({"headers": ["authorization", "x-amzn-oidc-data"]});
    let alb = vec![header("x-amzn-oidc-data", token(0))];
    for (theirs, outcome) in [
        (both.clone(), Outcome::Inline),
        (json!({}), Outcome::Unsupported),
        (json!({"headers": ["x-amzn-oidc-data"], "max_token_bytes": 100}), Outcome::TooLarge),
    ] {
        let (mut caller, ingress) = (Caller::new(both.clone()), ingress(theirs));
        let outcomes = [(); 2].map(|()| caller.call(&alb, 0, Some(&ingress)));
        assert_eq!(outcomes[1], outcome);
    }
}

#[case]
fn answers_of_later_releases_are_understood() {
    for (answer, outcome) in [
        ("split4 split2 split1 max=65536 header=authorization colour=red", Outcome::Inline),
        ("split4 max=65536 header=authorization", Outcome::Unsupported),
    ] {
        let mut caller = Caller::new(json!({}));
        let sent = caller.send(&bearer(0));
        caller.finish(sent, &Reply::with([("x-jwt-split-answer", answer)]));
        assert_eq!(caller.send(&bearer(99)).outcome, outcome);
    }
}

#[case]
fn busy_destinations_are_remembered_and_idle_ones_forgotten() {
    for (is_busy, calls_to_renegotiate) in [(true, 0), (false, 1)] {
        let (mut caller, ingress) = negotiated();
        let headers = bearer(0);
        for other in 0..10_000 {
            let is_cart = is_busy && other % 1000 == 0;
            caller.proxy.cluster = (!is_cart).then(|| format!("s{other}.svc.cluster.local"));
            caller.call(&headers, 0, Some(&ingress));
        }
        caller.proxy.cluster = None;
        assert_eq!(caller.negotiate(&ingress), calls_to_renegotiate);
    }
}
