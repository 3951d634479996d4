//! References, and the store that resolves them.

use std::time::Duration;

use jwt_split_core::EgressOutcome as Outcome;
use serde_json::{Value, json};

use crate::{
    case,
    line::Line,
    pair::{bearer, config},
    proxy::{Headers, header, headers, value},
};

fn negotiated(mut settings: Value) -> Line {
    settings["references"] = true.into();
    let mut line = Line::upstream(settings);
    line.call(&bearer(999));
    line
}

/// The reference to a token that the receiver now holds.
fn reference(line: &mut Line, user: u64) -> Headers {
    assert_eq!(line.call(&bearer(user)), Outcome::Inline);
    let attempt = line.send(&bearer(user));
    assert_eq!((attempt.outcome, attempt.headers.len()), (Outcome::Reference, 1));
    attempt.headers
}

#[case]
fn both_ends_must_ask_for_them_and_the_caller_must_know_its_connection() {
    let (on, off) = (json!({"references": true}), json!({}));
    for (mut line, receiver) in [
        (Line::upstream(on.clone()), &off),
        (Line::upstream(off.clone()), &on),
        (Line::ahead(on.clone()), &on),
    ] {
        line.pod.load(config(receiver.clone()));
        assert!((0..60).all(|_| line.call(&bearer(0)) != Outcome::Reference));
        assert_eq!(line.pod.store_bytes(), 0);
    }
}

#[case]
fn a_name_resolves_only_on_the_connection_that_supplied_it() {
    let mut line = negotiated(json!({}));
    let name = reference(&mut line, 0);
    assert_eq!(line.pod.serve(&name, 1).passed, Some(bearer(0)));
    let elsewhere = line.pod.serve(&name, 2);
    assert_eq!(elsewhere.passed, None);
    assert_eq!(value(&elsewhere.response, ":status"), Some(&b"421"[..]));
    assert_eq!(value(&elsewhere.response, "grpc-status"), Some(&b"14"[..]));
}

#[case]
fn a_name_that_a_client_sends_yields_nothing_even_on_that_connection() {
    let mut line = negotiated(json!({}));
    let name = String::from_utf8(reference(&mut line, 0).remove(0).1).unwrap();
    for spelling in
        [name.clone(), format!(" {name}"), format!("\t{name} "), name.replace("Bearer ", "")]
    {
        for offer in [None, Some("keep"), Some("parts")] {
            let mut sent = vec![header("authorization", &spelling)];
            sent.extend(offer.map(|offer| header("x-jwt-split-offer", offer)));
            let mut crossing = line.send(&sent).headers;
            // As HTTP/1.1 does.
            crossing[0].1 = crossing[0].1.trim_ascii().to_vec();
            assert_eq!(line.pod.serve(&crossing, 1).passed, None, "{spelling:?} with {offer:?}");
        }
    }
}

#[case]
fn a_request_that_could_not_be_retried_carries_its_token() {
    let post = (":method", "POST");
    for (others, is_mirror, outcome) in [
        (headers([post, ("content-length", "16384")]), false, Outcome::Reference),
        (headers([post, ("content-type", "application/grpc+proto")]), false, Outcome::Reference),
        (headers([post, ("content-length", "16385")]), false, Outcome::Inline),
        (headers([post]), false, Outcome::Inline),
        (headers([("expect", "100-continue")]), false, Outcome::Inline),
        (Headers::new(), true, Outcome::Inline),
    ] {
        let mut line = negotiated(json!({"index": "never"}));
        reference(&mut line, 0);
        line.proxy.is_mirror = is_mirror;
        assert_eq!(line.call(&[bearer(0), others].concat()), outcome);
    }
}

#[case]
fn the_sender_stops_well_before_the_token_is_gone() {
    let mut line = negotiated(json!({"reference_seconds": 41}));
    reference(&mut line, 0);
    line.wait(29);
    assert_eq!(line.call(&bearer(0)), Outcome::Reference);
    line.wait(1);
    let name = reference(&mut line, 0);
    line.wait(39);
    assert!(line.pod.serve(&name, 1).passed.is_some());
    line.wait(1);
    assert!(line.pod.serve(&name, 1).passed.is_none());
}

#[case]
fn no_token_outlives_the_limit_however_idle_or_set_back_the_receiver_is() {
    let mut line = negotiated(json!({"reference_seconds": 10}));
    line.pod.now = Duration::from_secs(1_000_000);
    reference(&mut line, 0);
    let Some((ingress, Some(store))) = &mut line.pod.filter else { panic!("no store") };
    for (seconds, is_held) in [(0, true), (8, true), (9, false)] {
        store.sweep(Duration::from_secs(seconds));
        assert_eq!(ingress.store_bytes() > 0, is_held);
    }
}

#[case]
fn a_full_store_keeps_its_word_and_nothing_new() {
    let mut line = negotiated(json!({"reference_store_bytes": 5000}));
    let name = reference(&mut line, 0);
    line.proxy.connection = Some(2);
    let outcomes: Vec<_> =
        (1..50).flat_map(|user| [user, user]).map(|user| line.call(&bearer(user))).collect();
    assert!(
        outcomes[..10].contains(&Outcome::Reference)
            && !outcomes[20..].contains(&Outcome::Reference)
    );
    assert!((4000..=5000).contains(&line.pod.store_bytes()));
    assert_eq!(line.pod.serve(&name, 1).passed, Some(bearer(0)));
}

#[case]
fn tokens_stay_exact_as_a_large_store_fills_renews_and_empties() {
    let mut line = negotiated(json!({"reference_seconds": 11}));
    let mut references = 0;
    for second in 0..40 {
        for user in second * 20..second * 20 + 300 {
            references += u32::from(line.call(&bearer(user)) == Outcome::Reference);
        }
        line.wait(1);
    }
    assert!(references > 9000 && line.pod.store_bytes() > 200_000, "{references}");
    line.wait(10);
    line.pod.sweep();
    assert_eq!(line.pod.store_bytes(), 0);
}

#[case]
fn tokens_that_never_return_are_soon_not_kept_and_those_that_do_are_again() {
    let mut line = negotiated(json!({}));
    (0..200).for_each(|user| _ = line.call(&bearer(user)));
    let held = line.pod.store_bytes();
    (200..400).for_each(|user| _ = line.call(&bearer(user)));
    assert_eq!(line.pod.store_bytes(), held);
    let outcomes = [400; 3].map(|user| line.call(&bearer(user)));
    assert_eq!(outcomes[2], Outcome::Reference);
}

#[case]
fn a_restart_is_noticed_from_the_next_token_that_is_kept() {
    let mut line = negotiated(json!({"index": "never"}));
    reference(&mut line, 0);
    line.pod.replace(config(json!({"references": true})));
    line.call(&bearer(1));
    assert_eq!(
        [0, 0].map(|user| line.call(&bearer(user))),
        [Outcome::Negotiating, Outcome::Inline]
    );
    line.wait(1);
    reference(&mut line, 0);
}

#[case]
fn a_proxy_that_mixes_connections_soon_sees_no_references() {
    let mut line = negotiated(json!({}));
    let mut misses = 0;
    for call in 0..6000 {
        line.proxy.now += Duration::from_millis(100);
        line.pod.now = line.proxy.now;
        let mut attempt = line.send(&bearer(call / 4));
        let served = line.pod.serve(&attempt.headers, call % 2);
        misses += u32::from(served.passed.is_none());
        line.finish(&mut attempt, served.response);
    }
    assert!((1..12).contains(&misses), "{misses}");
}
