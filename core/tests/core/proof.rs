//! An answer counts only if it proves to come from the other end of the connection.

use jwt_split_core::EgressOutcome as Outcome;
use serde_json::json;

use crate::{
    case,
    line::Line,
    pair::{bearer, config},
    pod::Pod,
    proxy::{Headers, header, headers, value},
    samples::trained_on,
};

type Identities = Option<[&'static str; 2]>;

const ANSWER: &str = "x-jwt-split-answer";
const SAME_ADDRESS: u64 = 0;
const OTHER_ADDRESS: u64 = 7;

fn outcomes<const N: usize>(line: &mut Line) -> [Outcome; N] {
    std::array::from_fn(|user| line.call(&bearer(user as u64)))
}

#[case]
fn the_address_or_both_identities_must_match() {
    let (ours, shared) = (Some(["frontend", "cart"]), Some(["default", "default"]));
    let cases: [(Identities, Identities, u64, Outcome); _] = [
        (None, None, SAME_ADDRESS, Outcome::Inline),
        (ours, ours, SAME_ADDRESS, Outcome::Inline),
        (shared, shared, SAME_ADDRESS, Outcome::Inline),
        // NAT, or an east-west gateway.
        (ours, ours, OTHER_ADDRESS, Outcome::Inline),
        // That, or a proxy: there is no telling.
        (None, None, OTHER_ADDRESS, Outcome::Unproven),
        (shared, shared, OTHER_ADDRESS, Outcome::Unproven),
        // A proxy under the identity of either end.
        (ours, Some(["cart", "cart"]), OTHER_ADDRESS, Outcome::Unproven),
        (ours, Some(["cart", "frontend"]), OTHER_ADDRESS, Outcome::Unproven),
        // A proxy that ends TLS and keeps the address, as a sidecar in front of a tonic layer does.
        (ours, None, SAME_ADDRESS, Outcome::Unproven),
        (ours, Some(["proxy", "cart"]), SAME_ADDRESS, Outcome::Unproven),
    ];
    for (callers, receivers, address, outcome) in cases {
        for (covered, outcome) in [(json!([]), outcome), (json!(["cart.*"]), Outcome::Inline)] {
            let mut line = Line::upstream(json!({"covered_destinations": covered}));
            line.proxy.identities = callers;
            (line.pod.identities, line.pod.address) = (receivers, address);
            let expected = [Outcome::Negotiating, outcome, outcome];
            assert_eq!(outcomes(&mut line), expected, "{callers:?}, {receivers:?}, {address}");
        }
    }
}

#[case]
fn an_answer_that_names_no_one_proves_nothing() {
    let mut line = Line::upstream(json!({}));
    let mut attempt = line.send(&bearer(0));
    let unsigned = headers([(ANSWER, "split1 split2 max=65536 header=authorization")]);
    assert_eq!(line.finish(&mut attempt, unsigned), []);
    assert_eq!(line.send(&bearer(0)).outcome, Outcome::Unproven);
}

#[case]
fn a_receiver_that_never_answers_has_an_outcome_of_its_own() {
    let mut line = Line { pod: Pod::default(), ..Line::upstream(json!({})) };
    let outcomes = [(); 3].map(|()| {
        let mut attempt = line.send(&bearer(0));
        let response = line.serve(&attempt);
        line.finish(&mut attempt, response);
        attempt.outcome
    });
    assert_eq!(outcomes, [Outcome::Negotiating, Outcome::Unanswered, Outcome::Unanswered]);
}

#[case]
fn the_first_unproven_answer_is_logged_with_the_remedy() {
    let mut line = Line::upstream(json!({}));
    line.pod.address = OTHER_ADDRESS;
    for connection in 0..20 {
        line.proxy.connection = Some(connection);
        outcomes::<2>(&mut line);
        line.wait(60);
    }
    let warnings = line.proxy.warnings.take();
    assert!(
        matches!(&warnings[..], [one] if one.contains("`covered_destinations`")),
        "{warnings:?}"
    );
}

/// The next hop has lost its filter, and its application passes everything on.
#[case]
fn a_receipt_from_further_on_does_not_stand_for_the_next_hops() {
    let mut line = Line::upstream(json!({}));
    line.negotiate(&bearer(0));
    line.pod.address = OTHER_ADDRESS;
    assert_eq!(outcomes(&mut line), [Outcome::Indexed, Outcome::Negotiating, Outcome::Unproven]);
}

#[case]
fn nor_does_a_refusal_from_further_on_ask_for_a_retry() {
    let (trained, referring) =
        (json!({"dictionaries": [trained_on(0..30)]}), json!({"references": true}));
    for settings in [trained, referring] {
        for (address, status) in [(SAME_ADDRESS, b"421"), (OTHER_ADDRESS, b"424")] {
            let mut line = Line::upstream(settings.clone());
            (0..3).for_each(|_| _ = line.call(&bearer(0)));
            line.pod.replace(config(json!({})));
            line.pod.address = address;
            let mut attempt = line.send(&bearer(0));
            let refusal = line.serve(&attempt);
            assert_eq!(value(&line.finish(&mut attempt, refusal), ":status"), Some(&status[..]));
        }
    }
}

#[case]
fn a_handshake_is_left_alone() {
    let handshake: Headers = [bearer(0), vec![header("upgrade", "websocket")]].concat();
    for negotiate in [true, false] {
        let mut line = Line::upstream(json!({"negotiate": negotiate}));
        for _ in 0..2 {
            let attempt = line.send(&handshake);
            assert_eq!((attempt.outcome, &attempt.headers), (Outcome::Upgrade, &handshake));
            line.call(&bearer(0));
        }
    }
}
