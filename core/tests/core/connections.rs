//! The egress filter after load balancing, where a peer is a connection.

use jwt_split_core::{ConnectionIds, EgressOutcome as Outcome};
use serde_json::json;

use crate::{
    case,
    line::Line,
    pair::{ascii_credential, bearer, config},
    proxy::{Headers, edited, header, headers, list, value},
    samples::{token, trained_on},
};

fn proven() -> Line {
    let mut line = Line::upstream(json!({"index": "always"}));
    assert_eq!(line.negotiate(&bearer(0)), 1);
    line
}

#[case]
fn each_connection_answers_for_itself() {
    let mut line = proven();
    for (endpoint, connection, outcome) in
        [(0, 1, Outcome::Indexed), (0, 2, Outcome::Negotiating), (1, 1, Outcome::Negotiating)]
    {
        (line.proxy.endpoint, line.proxy.connection) = (Some(endpoint), Some(connection));
        assert_eq!(line.call(&bearer(0)), outcome);
    }
}

#[case]
fn a_compressed_token_needs_no_offer_and_gets_a_short_answer() {
    let mut line = proven();
    let attempt = line.send(&bearer(0));
    assert_eq!(value(&attempt.headers, "x-jwt-split-offer"), None);
    let answer_len = value(&line.serve(&attempt), "x-jwt-split-answer").map(<[u8]>::len);
    assert_eq!(answer_len, Some("=4e5f60".len()));
}

#[case]
fn the_request_that_opens_a_connection_proves_it_unless_it_was_hedged() {
    for (is_hedged, next) in [(false, Outcome::Inline), (true, Outcome::Negotiating)] {
        let mut line = Line::upstream(json!({}));
        line.proxy.connection = None;
        let mut first = line.send(&bearer(0));
        (line.proxy.connection, first.proxy.connection) = (Some(7), Some(7));
        if is_hedged {
            line.resend(&first, &first.headers);
        }
        let answered = line.serve(&first);
        line.finish(&mut first, answered);
        assert_eq!(line.send(&bearer(0)).outcome, next);
    }
}

#[case]
fn a_port_that_comes_round_again_inherits_nothing() {
    for opener in [bearer(0), Headers::new()] {
        let mut line = proven();
        line.proxy.connection = None;
        line.send(&opener);
        line.proxy.connection = Some(1);
        assert_eq!(line.send(&bearer(0)).outcome, Outcome::Negotiating);
    }
}

#[case]
fn an_opening_casts_no_doubt_where_ids_are_unique_or_on_another_clusters_connection() {
    let other = Some("outbound|80||stock.shop.svc.cluster.local");
    for (ids, opener, user, outcome) in [
        (ConnectionIds::Unique, None, None, Outcome::Indexed),
        (ConnectionIds::Reused, other, None, Outcome::Indexed),
        // The new connection has the port of the old.
        (ConnectionIds::Reused, other, other, Outcome::Negotiating),
    ] {
        let mut line = proven();
        (line.proxy.ids, line.proxy.cluster, line.proxy.connection) =
            (Some(ids), opener.map(String::from), None);
        line.send(&bearer(0));
        (line.proxy.cluster, line.proxy.connection) = (user.map(String::from), Some(1));
        assert_eq!(line.send(&bearer(0)).outcome, outcome);
    }
}

#[case]
fn a_missing_answer_counts_until_a_later_request_is_answered() {
    let mut line = proven();
    let (mut slow, mut missed, mut later) =
        (line.send(&bearer(0)), line.send(&bearer(0)), line.send(&bearer(0)));
    line.finish(&mut missed, headers([(":status", "429")]));
    for (attempt, next) in [(&mut slow, Outcome::Unanswered), (&mut later, Outcome::Indexed)] {
        let answered = line.serve(attempt);
        line.finish(attempt, answered);
        assert_eq!(line.send(&bearer(0)).outcome, next);
    }
}

#[case]
fn a_later_attempt_has_the_headers_that_the_application_wrote() {
    for mut settings in [
        json!({"index": "never"}),
        json!({"index": "always"}),
        json!({"format": "parts"}),
        json!({"references": true}),
    ] {
        settings["headers"] = json!(["authorization", "x-token"]);
        let mut line = Line::upstream(settings);
        let sent = [ascii_credential("Bearer "), vec![header("x-token", token(1))]].concat();
        line.negotiate(&sent);
        let first = line.send(&sent);
        assert!(first.headers[..2].iter().zip(&sent).all(|(now, before)| now != before));

        let retry = line.resend(&first, &first.headers);
        let offered = [sent.clone(), vec![header("x-jwt-split-offer", "1")]].concat();
        assert_eq!((retry.outcome, &retry.headers), (Outcome::LaterAttempt, &offered));
        line.proxy.connection = Some(2);
        line.proxy.cluster = Some("api.example.com".into());
        assert_eq!(line.resend(&retry, &retry.headers).headers, sent);
    }
}

#[case]
fn a_credential_that_a_route_changed_is_not_restored() {
    for credential in [bearer(1), Headers::new()] {
        let mut line = proven();
        let first = line.send(&bearer(0));
        (line.proxy.cluster, line.proxy.connection) = (Some("api.example.com".into()), Some(2));
        let headers = [&credential[..], &first.headers[1..]].concat();
        assert_eq!(line.resend(&first, &headers).headers, credential);
    }
}

#[case]
fn every_later_attempt_is_whole_without_negotiation_too() {
    let mut line = Line::upstream(json!({"negotiate": false}));
    let mut attempt = line.send(&bearer(0));
    assert_eq!(attempt.outcome, Outcome::Inline);
    for _ in 0..3 {
        attempt = line.resend(&attempt, &attempt.headers);
        assert_eq!((attempt.outcome, &attempt.headers), (Outcome::LaterAttempt, &bearer(0)));
    }
}

#[case]
fn a_host_can_put_the_headers_back_once_they_are_sent() {
    for settings in
        [json!({"index": "always"}), json!({"format": "parts"}), json!({"references": true})]
    {
        let (mut line, sent) = (Line::upstream(settings), ascii_credential("Bearer "));
        for _ in 0..4 {
            let mut attempt = line.send(&sent);
            assert_ne!(attempt.headers, sent);
            let edits = attempt.exchange.undo(&list(&attempt.headers), &attempt.proxy);
            assert_eq!(edited(&attempt.headers, edits), sent);
            let answered = line.serve(&attempt);
            line.finish(&mut attempt, answered);
            assert_eq!(line.resend(&attempt, &sent).outcome, Outcome::LaterAttempt);
        }
    }
}

#[case]
fn a_new_module_that_takes_less_costs_one_retry() {
    let both = json!(["authorization", "x-token"]);
    let before = json!({"dictionaries": [trained_on(0..30)], "headers": both});
    for (key, less) in [
        ("dictionaries", json!([])),
        ("max_token_bytes", json!(100)),
        ("headers", json!(["x-token"])),
    ] {
        let mut line = Line::upstream(before.clone());
        let sent = [bearer(100), vec![header("x-token", token(101))]].concat();
        line.negotiate(&sent);
        let mut after = before.clone();
        after[key] = less;
        line.pod.replace(config(after));

        let mut attempt = line.send(&sent);
        let refusal = line.serve(&attempt);
        assert_eq!(
            value(&line.finish(&mut attempt, refusal), "grpc-status"),
            Some(&b"14"[..]),
            "{key}"
        );
        for _ in 0..3 {
            line.call(&sent);
        }
    }
}

#[case]
fn a_new_dictionary_is_noticed_from_receipts() {
    let with_dictionary = json!({"dictionaries": [trained_on(0..30)], "index": "never"});
    let mut line = Line::upstream(with_dictionary.clone());
    line.pod.load(config(json!({})));
    line.negotiate(&bearer(100));
    let built_in = line.send(&bearer(100)).headers[0].1.len();
    line.pod.load(config(with_dictionary));
    line.call(&bearer(100));
    assert_eq!(line.negotiate(&bearer(100)), 1);
    assert!(line.send(&bearer(100)).headers[0].1.len() < built_in);
}

#[case]
fn idle_connections_are_forgotten() {
    let mut line = proven();
    for connection in 2..5000 {
        line.proxy.connection = Some(connection);
        line.send(&bearer(0));
    }
    line.proxy.connection = Some(1);
    assert_eq!(line.negotiate(&bearer(0)), 1);
}
