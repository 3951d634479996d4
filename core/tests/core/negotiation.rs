//! The state machine, with endpoints that answer, stay silent, or hold different things.

use std::time::Duration;

use jwt_split_core::{EgressOutcome as Outcome, Ingress};
use serde_json::json;

use crate::{
    case,
    pair::{Caller, Reply, bearer, ingress},
    proxy::header,
    samples::{noise, token, trained_on},
};

fn negotiated() -> (Caller, Ingress) {
    let (mut caller, ingress) = (Caller::new(json!({})), ingress(json!({})));
    assert_eq!(caller.negotiate(&ingress), 24);
    (caller, ingress)
}

#[case]
fn one_endpoint_without_a_filter_never_gets_a_split_token() {
    for endpoints in [2, 3, 10] {
        let (mut caller, ingress, headers) =
            (Caller::new(json!({})), ingress(json!({})), bearer(0));
        for pick in noise(endpoints as u64, 20_000) {
            let endpoint = usize::from(pick) % endpoints;
            caller.proxy.now += Duration::from_secs(10);
            let outcome = caller.call(&headers, endpoint, (endpoint > 0).then_some(&ingress));
            assert!(matches!(outcome, Outcome::Negotiating | Outcome::BackingOff));
        }
    }
}

#[case]
fn a_slow_endpoint_is_waited_for_but_not_for_ever() {
    for (unanswered, runs) in [(1, 2), (8, 9), (100, 16)] {
        let (mut caller, ingress) = (Caller::new(json!({})), ingress(json!({})));
        (0..unanswered).for_each(|user| drop(caller.send(&bearer(user))));
        assert_eq!(caller.negotiate(&ingress), 24 * runs);
    }
}

#[case]
fn a_cancelled_request_is_not_waited_for() {
    let (mut caller, ingress) = (Caller::new(json!({})), ingress(json!({})));
    (0..8).for_each(|user| caller.send(&bearer(user)).exchange.on_end(&mut caller.egress));
    assert_eq!(caller.negotiate(&ingress), 24);
}

#[case]
fn a_run_is_as_sure_with_many_endpoints_as_with_few() {
    for endpoints in [3, 300, 2000] {
        let (mut caller, ingress, headers) =
            (Caller::new(json!({})), ingress(json!({})), bearer(0));
        let outcomes =
            (0..100_000).map(|call| caller.call(&headers, call % endpoints, Some(&ingress)));
        let whole = outcomes.take_while(|&outcome| outcome == Outcome::Negotiating).count();
        assert_eq!(whole, 16 + 8 * endpoints);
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
fn the_back_off_doubles_up_to_a_minute() {
    let mut caller = Caller::new(json!({}));
    assert_eq!(caller.call(&bearer(0), 0, None), Outcome::Negotiating);
    for seconds in [1, 2, 4, 8, 16, 32, 64, 64] {
        let mut waited = 0;
        while caller.call(&bearer(0), 0, None) == Outcome::BackingOff {
            caller.proxy.now += Duration::from_secs(1);
            waited += 1;
        }
        assert_eq!(waited, seconds);
    }
}

#[case]
fn a_clock_set_back_does_not_prolong_the_back_off() {
    let mut caller = Caller::new(json!({}));
    caller.proxy.now = Duration::from_secs(1_000_000);
    caller.call(&bearer(0), 0, None);
    assert_eq!(caller.call(&bearer(0), 0, None), Outcome::BackingOff);
    caller.proxy.now = Duration::ZERO;
    assert_eq!(caller.call(&bearer(0), 0, None), Outcome::Negotiating);
}

#[case]
fn an_unanswered_refusal_ends_the_splitting() {
    let (mut caller, _) = negotiated();
    let sent = caller.send(&bearer(0));
    caller.finish(sent, &Reply::with([(":status", "401")]));
    assert_eq!(caller.send(&bearer(0)).headers, bearer(0));
}

#[case]
fn real_refusals_stay_as_they_are() {
    let (mut caller, ingress) = negotiated();
    let mut reply = Reply::answered(&ingress);
    reply.headers.push(header(":status", "401"));
    let split = caller.send(&bearer(0));
    assert_eq!(caller.finish(split, &reply), [header(":status", "401")]);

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
fn only_what_the_destination_rejoins_is_split() {
    let both = json!({"headers": ["authorization", "x-amzn-oidc-data"]});
    let alb = vec![header("x-amzn-oidc-data", token(0))];
    for (theirs, outcome) in [
        (both.clone(), Outcome::Inline),
        (json!({}), Outcome::Unsupported),
        (json!({"headers": ["x-amzn-oidc-data"], "max_token_bytes": 100}), Outcome::TooLarge),
    ] {
        let (mut caller, ingress) = (Caller::new(both.clone()), ingress(theirs));
        let outcomes = [(); 25].map(|()| caller.call(&alb, 0, Some(&ingress)));
        assert_eq!(outcomes[24], outcome);
    }
}

#[case]
fn answers_of_later_releases_are_understood() {
    for (answer, outcome) in [
        ("split3 split1 max=65536 header=authorization colour=red", Outcome::Inline),
        ("split3 max=65536 header=authorization", Outcome::Unsupported),
    ] {
        let mut caller = Caller::new(json!({}));
        for user in 0..24 {
            let sent = caller.send(&bearer(user));
            caller.finish(sent, &Reply::with([("x-jwt-split-answer", answer)]));
        }
        assert_eq!(caller.send(&bearer(99)).outcome, outcome);
    }
}

#[case]
fn busy_destinations_are_remembered_and_idle_ones_forgotten() {
    for (is_busy, calls_to_renegotiate) in [(true, 0), (false, 24)] {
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
