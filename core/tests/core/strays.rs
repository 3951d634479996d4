//! Compressed tokens, offers and answers that might go astray ahead of the router.

use jwt_split_core::{EgressOutcome as Outcome, Ingress, IngressExchange};
use serde_json::json;

use crate::{
    case,
    line::Line,
    pair::{bearer, config},
    proxy::{Headers, Proxy, edited, header, list, value},
};

const ANSWER: &str = "x-jwt-split-answer";

fn offered(headers: Headers) -> Headers {
    [headers, vec![header("x-jwt-split-offer", "1")]].concat()
}

fn negotiated() -> Line {
    let mut line = Line::ahead(json!({"index": "always"}));
    assert_eq!(line.negotiate(&bearer(0)), 1);
    line
}

#[case]
fn no_one_elses_offer_or_answer_is_passed_on() {
    for (settings, cluster, sent) in [
        (json!({}), None, Headers::new()),
        (json!({}), Some("api.example.com"), bearer(0)),
        (json!({"observe_only": true}), None, bearer(0)),
    ] {
        for mut gateway in [Line::ahead(settings.clone()), Line::upstream(settings.clone())] {
            gateway.proxy.cluster = cluster.map(String::from);
            let mut attempt = gateway.send(&offered(sent.clone()));
            assert_eq!(attempt.headers, sent);
            assert_eq!(gateway.finish(&mut attempt, vec![header(ANSWER, "split1")]), []);
        }
    }
}

#[case]
fn a_compressed_token_that_is_relayed_earns_no_promise_and_keeps_its_verdict() {
    let (mut caller, mut gateway) = (negotiated(), Line::ahead(json!({})));
    let mut first = caller.send(&bearer(0));
    let mut second = gateway.send(&first.headers);
    let mut refusal = gateway.serve(&second);
    refusal[0] = header(":status", "403");
    let relayed = gateway.finish(&mut second, refusal);
    assert_eq!(caller.finish(&mut first, relayed), [header(":status", "403")]);
    assert_eq!(caller.send(&bearer(0)).headers, offered(bearer(0)));
}

#[case]
fn an_offer_that_arrives_without_its_token_proves_nothing() {
    let mut line = Line::ahead(json!({}));
    for _ in 0..100 {
        let mut attempt = line.send(&bearer(0));
        assert_eq!(attempt.headers.remove(0), bearer(0)[0]);
        let answered = line.serve(&attempt);
        line.finish(&mut attempt, answered);
    }
}

#[case]
fn a_cluster_that_may_be_stale_gets_whole_tokens() {
    let mut line = negotiated();
    line.proxy.may_be_stale = true;
    assert_eq!(line.send(&bearer(0)).headers, bearer(0));
}

#[case]
fn a_redirect_gets_the_token_back_but_a_second_filter_does_not() {
    let mut line = negotiated();
    let first = line.send(&bearer(0));
    assert_eq!(line.resend(&first, &first.headers).outcome, Outcome::AlreadySplit);

    let redirected = vec![header("x-envoy-original-url", "http://cart/")];
    let headers = [first.headers.clone(), redirected.clone()].concat();
    assert_eq!(line.resend(&first, &headers).headers, [bearer(0), redirected].concat());
    // A client can write that header too, but not the note.
    assert_eq!(line.send(&headers).headers[0], first.headers[0]);
}

#[case]
fn an_answer_survives_a_redirect_at_the_receiver_and_only_if_it_was_owed() {
    let ingress = Ingress::new(config(json!({})));
    for (sent, is_answered) in [(offered(bearer(0)), true), (bearer(0), false)] {
        let (proxy, mut headers) = (Proxy::default(), sent);
        let mut exchange = IngressExchange::default();
        for _ in 0..3 {
            exchange.on_end(&proxy);
            exchange = IngressExchange::default();
            headers = edited(
                &headers,
                exchange.on_request(&ingress, None, &list(&headers), &proxy).unwrap(),
            );
            headers.push(header("x-envoy-original-url", "http://cart/"));
        }
        assert_eq!(exchange.on_response(&proxy).len() == 1, is_answered);
    }
}

#[case]
fn a_limiter_ahead_of_the_ingress_filter_does_not_end_the_compressing() {
    for refusal in
        [header(":status", "429"), header("grpc-status", "14"), header("grpc-status", "8")]
    {
        let (mut line, mut compressed) = (Line::ahead(json!({})), 0);
        for call in 0..5000 {
            let mut attempt = line.send(&bearer(0));
            compressed +=
                usize::from(value(&attempt.headers, "authorization") != Some(&bearer(0)[0].1));
            attempt.proxy.endpoint = Some(call % 3);
            let response =
                if call % 1000 < 10 { vec![refusal.clone()] } else { line.serve(&attempt) };
            line.finish(&mut attempt, response);
        }
        assert!(compressed > 4900, "{compressed}");
    }
}
