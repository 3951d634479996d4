//! `index: auto`. Its byte counts are tested on real Envoy; here, only which way it leans.

use jwt_split_core::EgressOutcome;
use serde_json::json;

use crate::{
    case,
    pair::{Caller, bearer, ingress},
    proxy::header,
    samples::noise,
};

/// Whether most of the later requests are indexed, when `users` take turns.
fn is_indexed(users: u64, table_size: u32, endpoints: usize) -> bool {
    let (mut caller, ingress) =
        (Caller::new(json!({"hpack_table_size": table_size})), ingress(json!({})));
    let others =
        vec![header("x-envoy-peer-metadata", [b'm'; 600]), header("x-request-id", [b'r'; 36])];
    let outcomes = (0..).zip(noise(0, 1500)).map(|(call, pick)| {
        caller.call(
            &[bearer(call % users), others.clone()].concat(),
            usize::from(pick) % endpoints,
            Some(&ingress),
        )
    });
    outcomes.skip(500).filter(|&outcome| outcome == EgressOutcome::Indexed).count() > 500
}

#[case]
fn tokens_are_indexed_only_if_they_return_before_they_are_evicted() {
    assert!(is_indexed(1, 4096, 1));
    assert!(!is_indexed(50, 4096, 1));
    assert!(is_indexed(50, 65_536, 1));
    assert!(!is_indexed(u64::MAX, 65_536, 1));
    assert!(!is_indexed(1, 0, 1));
}

#[case]
fn each_endpoint_has_a_table_of_its_own() {
    let bursts = |endpoints: usize| {
        let (mut caller, ingress) = (Caller::new(json!({})), ingress(json!({})));
        let peer = header("x-envoy-peer-metadata", [b'm'; 600]);
        let outcomes = (0..2000).map(|call| {
            let headers = [bearer(call as u64 / 2), vec![peer.clone()]].concat();
            caller.call(&headers, call % endpoints, Some(&ingress))
        });
        outcomes.filter(|&outcome| outcome == EgressOutcome::Indexed).count()
    };
    assert!(bursts(1) > 1900);
    assert!(bursts(10) < 100);
}
