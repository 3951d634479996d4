//! Round trips of generated claims, which shrink to a small case when one fails.

use jwt_split_core::{Dictionary, Trainer};
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};

use crate::{
    collage, forge,
    round_trip::round_trips,
    samples::{HEADER, claims, token_of, trained_on},
};

/// Every kind of step, near misses of each, and any bytes at all.
fn fragment() -> impl Strategy<Value = Vec<u8>> {
    let text = prop_oneof![
        select(&[r#"",""#, r#"":""#, r#"","sub":""#, r#","exp":"#, "https://", "harbour"][..])
            .prop_map(str::to_owned),
        "[0-3][0-9]{8,10}",
        "[0-9a-f]{8}-[0-9a-f]{4}-[14][0-9a-f]{3}-[7-9a-c][0-9a-f]{3}-[0-9a-f]{11,13}",
        "[0-9A-F]{8}(-[0-9A-F]{4}){3}-[0-9A-F]{12}",
        "[0-9]{1,30}|[0-9a-f]{1,40}|[0-9A-F]{1,40}",
        "[A-Za-z0-9_-]{1,80}|[A-Za-z0-9+/]{1,80}={0,2}",
        "[a-z .@]{1,30}|[ -~]{1,10}",
    ];
    prop_oneof![7 => text.prop_map(String::into_bytes), 1 => vec(any::<u8>(), 1..10)]
}

/// A few fragments in any order, so that some repeat.
fn payload() -> impl Strategy<Value = Vec<u8>> {
    (vec(fragment(), 1..12), vec(any::<usize>(), 0..24)).prop_map(|(fragments, picks)| {
        picks.iter().flat_map(|pick| fragments[pick % fragments.len()].clone()).collect()
    })
}

/// Its first claims pack so well that no payload leaves it too long to be packed.
fn token_ending_in(payload: &[u8], signature: &[u8]) -> Vec<u8> {
    token_of(HEADER, &[claims(0).repeat(3).as_bytes(), payload].concat(), signature)
}

fn config(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(0);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

#[test]
fn any_payload_round_trips() {
    let dictionaries = [Dictionary::built_in(), trained_on(0..30)];
    proptest!(config(500), |(payload in payload(), signature in vec(any::<u8>(), 0..70))| {
        let token = token_ending_in(&payload, &signature);
        prop_assert!(dictionaries.iter().all(|dictionary| round_trips(&token, dictionary)));
    });
}

#[test]
fn any_phrases_round_trip() {
    proptest!(config(200), |(phrases in vec(fragment(), 1..12), others in payload())| {
        let dictionary = forge::dictionary_of(&phrases).parse().unwrap();
        let payload = [phrases.concat(), others, phrases.join(&b'"')].concat();
        prop_assert!(round_trips(&token_ending_in(&payload, b""), &dictionary));
    });
}

#[test]
fn a_dictionary_trained_on_any_payloads_round_trips() {
    proptest!(config(30), |(payloads in vec(payload(), 2..8), max_bytes in 40..3000usize)| {
        let tokens: Vec<_> = payloads.iter().map(|payload| token_ending_in(payload, b"")).collect();
        let mut trainer = Trainer::new().min_subjects(1).max_bytes(max_bytes);
        tokens[1..].iter().for_each(|token| trainer.add(token).unwrap());
        let dictionary = trainer.train().unwrap().to_string().parse().unwrap();
        prop_assert!(tokens.iter().all(|token| round_trips(token, &dictionary)));
    });
}

#[test]
fn any_request_arrives_with_every_header_in_order() {
    proptest!(config(500), |(script in vec(any::<u8>(), 0..80))| {
        collage::assert_arrives(&collage::request(&script));
    });
}
