//! A retry is asked for only on proof that the application never saw the request.

use jwt_split_core::IngressExchange;
use serde_json::{Value, json};

use crate::{
    case,
    line::Line,
    pair::{bearer, config, ingress},
    pod::jwt_authn_refusal,
    proxy::{Headers, Proxy, edited, header, headers, list, value},
    samples::{token, trained_on},
};

const PLACES: [fn(Value) -> Line; 2] = [Line::upstream, Line::ahead];
const ANSWER: &str = "x-jwt-split-answer";

fn rest() -> Headers {
    [bearer(0), vec![header(":authority", "cart")]].concat()
}

fn grpc() -> Headers {
    [rest(), vec![header("content-type", "application/grpc")]].concat()
}

/// What the caller's filter makes of this response to a compressed token.
fn returned(place: fn(Value) -> Line, request: &Headers, response: &Headers) -> Headers {
    let mut line = place(json!({}));
    line.negotiate(request);
    let mut attempt = line.send(request);
    line.finish(&mut attempt, response.clone())
}

fn statuses(response: &Headers) -> [&str; 2] {
    [":status", "grpc-status"]
        .map(|name| str::from_utf8(value(response, name).unwrap_or(b"")).unwrap())
}

#[case]
fn a_refusal_with_no_answer_stays_as_it_is() {
    let with = |name, value| [jwt_authn_refusal(&rest()), vec![header(name, value)]].concat();
    let replacing = |name, value| with(name, value).into_iter().rev().collect();
    for response in [
        headers([(":status", "401")]),
        headers([(":status", "403")]),
        headers([(":status", "503")]),
        headers([(":status", "200"), ("grpc-status", "16")]),
        headers([(":status", "200"), ("grpc-status", "7")]),
        // An expired token, an error page, and a reply that was passed back from elsewhere.
        replacing("content-length", "14"),
        replacing("content-type", "text/html"),
        jwt_authn_refusal(&vec![header(":authority", "stock")]),
    ] {
        for place in PLACES {
            assert_eq!(returned(place, &rest(), &response), response);
        }
    }
}

#[case]
fn jwt_authn_finding_a_compressed_token_malformed_is_proof() {
    for (place, request, expected) in [
        (PLACES[0], rest(), ["421", "14"]),
        (PLACES[0], grpc(), ["200", "1"]),
        (PLACES[1], rest(), ["503", ""]),
        (PLACES[1], grpc(), ["200", "14"]),
    ] {
        let response = returned(place, &request, &jwt_authn_refusal(&request));
        assert_eq!(statuses(&response), expected);
        assert_eq!(value(&response, "www-authenticate"), None);
    }
}

#[case]
fn its_verdict_on_a_whole_or_restored_token_stays() {
    for (place, is_compressed) in PLACES.into_iter().flat_map(|one| [(one, true), (one, false)]) {
        let mut line = place(json!({}));
        if is_compressed {
            line.negotiate(&rest());
        }
        let mut attempt = line.send(&rest());
        let answer = header(ANSWER, value(&line.serve(&attempt), ANSWER).unwrap());
        let refusal = jwt_authn_refusal(&rest());
        assert_eq!(line.finish(&mut attempt, [refusal.clone(), vec![answer]].concat()), refusal);
    }
}

#[case]
fn new_terms_alone_prove_nothing() {
    let before = json!({"headers": ["authorization", "x-token"]});
    let mut after = before.clone();
    after["dictionaries"] = json!([trained_on(0..30)]);
    for (place, status) in PLACES.into_iter().flat_map(|one| [(one, "503"), (one, "401")]) {
        let mut line = place(before.clone());
        let sent = [bearer(0), vec![header("x-token", token(1))]].concat();
        line.negotiate(&sent);
        line.pod.load(config(after.clone()));
        let mut attempt = line.send(&sent);
        let mut response = line.serve(&attempt);
        response[0] = header(":status", status);
        assert_eq!(line.finish(&mut attempt, response), [header(":status", status)]);
    }
}

#[case]
fn the_receivers_refusal_is_no_server_error_at_either_end() {
    let dictionary = json!({"dictionaries": [trained_on(0..30)]});
    for (request, expected) in [(rest(), ["421", "14"]), (grpc(), ["200", "1"])] {
        let mut line = Line::upstream(dictionary.clone());
        line.negotiate(&request);
        line.pod.replace(config(json!({})));
        let mut attempt = line.send(&request);
        let refusal = line.serve(&attempt);
        assert_eq!(statuses(&refusal), expected);
        assert_eq!(statuses(&line.finish(&mut attempt, refusal)), expected);
    }
}

#[case]
fn a_refusal_that_names_no_one_is_believed_and_other_terms_are_no_refusal() {
    for answer in ["=dd3840 missed", "none refused"] {
        let refusal = headers([(":status", "503"), ("grpc-status", "14"), (ANSWER, answer)]);
        assert_eq!(statuses(&returned(PLACES[0], &rest(), &refusal)), ["421", "14"]);
    }
    let fewer = "split1 split2 max=100 header=authorization";
    for status in ["200", "401", "503"] {
        let response = headers([(":status", status), (ANSWER, fewer)]);
        assert_eq!(statuses(&returned(PLACES[0], &rest(), &response)), [status, ""]);
    }
}

#[case]
fn a_refusal_that_an_application_passes_back_asks_for_no_retry() {
    let error = ("x-jwt-split-error", "jwt-split: no token is kept");
    let wrapped = ("grpc-message", "rpc%20error:%20jwt-split:%20no%20token");
    for (passed_back, expected) in [
        (headers([(":status", "421"), ("grpc-status", "14"), error]), ["424", ""]),
        (headers([(":status", "421"), ("grpc-status", "14")]), ["424", ""]),
        (headers([(":status", "500"), ("grpc-status", "14"), error]), ["500", ""]),
        (headers([(":status", "200"), ("grpc-status", "1"), wrapped]), ["200", "10"]),
        (headers([(":status", "200"), ("grpc-status", "14"), error]), ["200", "10"]),
        // The application's own.
        (headers([(":status", "200"), ("grpc-status", "14")]), ["200", "14"]),
        (headers([(":status", "421")]), ["421", ""]),
        // The same behind a transcoder.
        (headers([(":status", "503"), ("grpc-status", "14")]), ["503", "14"]),
    ] {
        let (ingress, mut exchange) = (ingress(json!({})), IngressExchange::default());
        let proxy = Proxy { response: passed_back.clone(), ..Proxy::default() };
        exchange.on_request(&ingress, None, &[], &proxy).unwrap();
        let sent_on = edited(&passed_back, exchange.on_response(&proxy));
        assert_eq!(statuses(&sent_on), expected);

        // As when that application's sidecar has no ingress filter.
        let mut caller = Line::upstream(json!({}));
        let mut attempt = caller.send(&rest());
        assert_eq!(statuses(&caller.finish(&mut attempt, passed_back)), expected);
    }
}

#[case]
fn an_applications_answer_never_passes_for_the_filters() {
    let forged = header(ANSWER, "=dd3840 missed");
    for others in [0, 95] {
        let (ingress, mut exchange) = (ingress(json!({})), IngressExchange::default());
        let response = [vec![forged.clone()], vec![header("x-other", "1"); others]].concat();
        let proxy = Proxy { response: response.clone(), ..Proxy::default() };
        let request = [bearer(0), vec![header("x-jwt-split-offer", "1")]].concat();
        exchange.on_request(&ingress, None, &list(&request), &proxy).unwrap();
        assert!(!edited(&response, exchange.on_response(&proxy)).contains(&forged));
    }
}

#[case]
fn a_relay_passes_on_the_proof_of_a_refusal() {
    let (mut caller, mut gateway) =
        (Line::upstream(json!({"references": true})), Line::upstream(json!({})));
    (0..3).for_each(|_| _ = caller.call(&grpc()));
    let mut first = caller.send(&grpc());
    let mut second = gateway.send(&first.headers);
    let refusal = gateway.serve(&second);
    let relayed = gateway.finish(&mut second, refusal);
    assert_eq!(value(&relayed, ANSWER), Some(&b"none refused"[..]));
    assert_eq!(statuses(&caller.finish(&mut first, relayed)), ["200", "1"]);
}

#[case]
fn a_token_that_is_restored_and_found_malformed_keeps_its_status() {
    for place in [Line::upstream, Line::ahead] {
        for negotiate in [true, false] {
            let mut line = place(json!({"negotiate": negotiate}));
            line.negotiate(&bearer(0));
            line.pod.load(config(json!({"max_token_bytes": 30_000})));
            let mut attempt = line.send(&bearer(0));
            let refusal = jwt_authn_refusal(&bearer(0));
            let mut response = refusal.clone();
            response.extend(line.serve(&attempt).pop());
            assert_eq!(line.finish(&mut attempt, response), refusal);
        }
    }
}
