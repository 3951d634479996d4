//! The deprecated wrappers around the exchanges.

#![expect(deprecated, reason = "programs still use them")]

use std::time::Duration;

use jwt_split_core::{Egress, EgressOutcome, IngressOutcome, Response, Route, packed};
use serde_json::json;

use crate::{
    case,
    pair::{bearer, config, ingress},
    proxy::{CART, Headers, edited, header, list, value},
    samples::{token, trained_on},
};

struct Cart(Headers);

impl Route for Cart {
    fn cluster(&self) -> Option<Vec<u8>> {
        Some(CART.into())
    }

    fn now(&self) -> Duration {
        Duration::ZERO
    }
}

impl Response for Cart {
    fn header(&self, name: &str) -> Option<Vec<u8>> {
        value(&self.0, name).map(Vec::from)
    }

    fn is_local(&self) -> bool {
        false
    }

    fn endpoint(&self) -> Option<Vec<u8>> {
        Some("10.0.0.1:80".into())
    }
}

#[case]
fn tickets_negotiate_split_and_report() {
    let (mut egress, ingress) = (Egress::new(config(json!({}))), ingress(json!({})));
    let (name, terms) = ingress.answer(0, 0).unwrap();
    for user in 0..26 {
        let outbound = egress.on_request(&list(&bearer(user)), &Cart(Vec::new()));
        let crossing = edited(&bearer(user), outbound.edits);
        let inbound = ingress.on_request(&list(&crossing));
        assert_eq!(edited(&crossing, inbound.action.unwrap()), bearer(user));
        assert!(inbound.wants_answer && inbound.bytes == outbound.bytes);
        let expected = match user {
            ..24 => (EgressOutcome::Negotiating, IngressOutcome::Offered, 0),
            _ => (EgressOutcome::Inline, IngressOutcome::Packed, token(user).len()),
        };
        assert_eq!((outbound.outcome, inbound.outcome, outbound.bytes.whole), expected);

        let response = Vec::from_iter((user < 25).then(|| header(name, terms)));
        let returning = egress.on_response(outbound.ticket.unwrap(), &Cart(response.clone()));
        assert_eq!(
            (edited(&response, returning.edits), returning.unanswered),
            (vec![], user == 25)
        );
    }
}

#[case]
fn a_refusal_that_may_be_retried_is_503_and_wants_the_answer() {
    let wire = packed::pack(&token(100), &trained_on(0..30)).unwrap();
    let inbound = ingress(json!({})).on_request(&[(b"authorization", &wire)]);
    assert!(inbound.wants_answer && inbound.outcome == IngressOutcome::UnknownDictionary);
    assert_eq!(inbound.action.unwrap_err().status, 503);
}
