//! Vectors that pin `split1`, `split2`, `split3`, `dict1` and lessons. Every later release must read them: never edit one.
//!
//! How a token is packed is the encoder's choice, which `snapshots` records.

use std::slice;

use jwt_split_core::{Dictionary, EgressOutcome, packed, parts};
use serde_json::{Value, json};
use xxhash_rust::xxh64::xxh64;

use crate::{
    case,
    line::Line,
    pair::{bearer, config},
    pod::Pod,
    proxy::{header, headers, value},
};

const TERMS: &str = "split1 split2 max=65536 header=authorization keep";
/// For the address that the tests' pods have.
const AT: &str = "at=34c96acdcadb1bbb";
const RECEIPT: &str = "=a2ed8d";

pub fn vectors(section: &str) -> Vec<Value> {
    let files = [
        include_str!("golden.json"),
        include_str!("golden_split2.json"),
        include_str!("golden_learned.json"),
        include_str!("golden_split3.json"),
    ];
    let files = files.map(|text| serde_json::from_str::<Value>(text).unwrap());
    let vectors = files.iter().find_map(|file| file[section].as_array()).unwrap().clone();
    assert!(!vectors.is_empty());
    vectors
}

pub fn field<'a>(vector: &'a Value, name: &str) -> &'a [u8] {
    vector[name].as_str().unwrap().as_bytes()
}

#[case]
fn packed_vectors_decode() {
    for group in vectors("packed") {
        let dictionary: Dictionary = group["dictionary"].as_str().unwrap().parse().unwrap();
        assert_eq!(group["id"], format!("{:08x}", dictionary.id()));
        for vector in group["vectors"].as_array().unwrap() {
            let (token, wire) = (field(vector, "token"), field(vector, "wire"));
            assert_eq!(
                packed::unpack(wire, slice::from_ref(&dictionary), 65_536).as_deref(),
                Ok(token)
            );
        }
    }
}

#[case]
fn parts_vectors_hold_both_ways() {
    for vector in vectors("parts") {
        let [token, header, payload, signature] =
            ["token", "x-jwt-header", "x-jwt-payload", "x-jwt-sig"]
                .map(|name| field(&vector, name));
        let split = parts::split(token).unwrap();
        assert_eq!(
            (split.header, &split.payload[..], split.signature),
            (header, payload, signature)
        );
        assert_eq!(parts::join(header, payload, signature).as_deref(), Ok(token));
    }
}

#[case]
fn named_vectors_are_restored_kept_and_resolved() {
    for vector in vectors("named") {
        let mut pod = Pod::with(config(json!({"references": true})));
        let whole = vec![header("authorization", [b"Bearer ", field(&vector, "token")].concat())];
        let reference =
            vec![header("authorization", [b"Bearer split2.", field(&vector, "name")].concat())];
        let mut named = [reference.clone(), vec![header("x-jwt-split-offer", "keep")]].concat();
        let sides = vector["headers"].as_object().unwrap();
        named.extend(sides.keys().map(|name| header(name, field(&vector["headers"], name))));
        for request in [named, reference] {
            assert_eq!(pod.serve(&request, 1).passed.as_ref(), Some(&whole));
        }
    }
}

#[case]
fn answers_are_understood_as_they_were_written() {
    let mut line = Line::upstream(json!({"references": true}));
    let none = format!("none {AT}");
    for (answer, offer, outcome) in [
        (&*format!("{TERMS} {AT}"), Some("1"), EgressOutcome::Negotiating),
        (&format!("{RECEIPT} store=0a1b2c3d kept=59"), Some("keep"), EgressOutcome::Inline),
        (RECEIPT, None, EgressOutcome::Reference),
        (&format!("{RECEIPT} missed {AT}"), None, EgressOutcome::Reference),
        (&none, None, EgressOutcome::Inline),
        (&none, Some("1"), EgressOutcome::Unsupported),
    ] {
        let mut attempt = line.send(&bearer(0));
        assert_eq!(attempt.outcome, outcome, "before {answer}");
        assert_eq!(value(&attempt.headers, "x-jwt-split-offer"), offer.map(str::as_bytes));
        line.finish(&mut attempt, vec![header("x-jwt-split-answer", answer)]);
    }
}

#[case]
fn refusals_are_written_as_specified() {
    for (credential, answer) in [
        ("split2.CJz-Y3aP7Nu6s_z_", format!("{RECEIPT} missed {AT}")),
        ("split9.abc", format!("{TERMS} {AT} refused")),
    ] {
        let settings = json!({"headers": ["authorization"], "learn": false, "references": true});
        let request =
            headers([("authorization", credential), ("content-type", "application/grpc")]);
        let refusal = Pod::with(config(settings)).serve(&request, 1).response;
        assert_eq!(value(&refusal, "x-jwt-split-answer"), Some(answer.as_bytes()));
        assert_eq!(value(&refusal, "grpc-status"), Some(&b"1"[..]));
    }
}

#[case]
fn ends_are_hashed_as_specified() {
    let mut pod = Pod::with(config(json!({})));
    (pod.address, pod.identities) = (7, Some(["spiffe://a", "spiffe://b"]));
    let response =
        pod.serve(&[bearer(0), headers([("x-jwt-split-offer", "1")])].concat(), 1).response;
    let (at, between) =
        (xxh64(&7u64.to_be_bytes(), 0), xxh64(b"spiffe://b", xxh64(b"spiffe://a", 0)));
    let ends = format!(" at={at:x} between={between:x}");
    assert!(value(&response, "x-jwt-split-answer").unwrap().ends_with(ends.as_bytes()));
}

#[case]
fn the_built_in_phrases_are_frozen() {
    assert_eq!(xxh64(include_bytes!("../../src/dictionary/built_in.txt"), 0), 0x0b949925712f33b3);
}

/// A retry during an upgrade reaches this release's module with the note of the last one's.
#[case]
fn the_note_of_an_earlier_release_is_undone() {
    let (mut line, whole) = (Line::upstream(json!({"index": "always"})), bearer(0));
    line.negotiate(&whole);
    let first = line.send(&whole);

    let field = |text: &[u8]| [&(text.len() as u32).to_le_bytes(), text].concat();
    let edit = |name: &str, old: &[u8]| {
        let written = xxh64(value(&first.headers, name).unwrap(), 0).to_le_bytes();
        [field(name.as_bytes()), written.into(), field(old)].concat()
    };
    let place_and_attempt = vec![2, 7, 0, 0, 0, 0, 0, 0, 0];
    let note = [place_and_attempt, edit("x-jwt-packed", b""), edit("authorization", &whole[0].1)];
    first.proxy.note.replace(Some(note.concat()));

    let retry = line.resend(&first, &first.headers);
    assert_eq!(retry.outcome, EgressOutcome::LaterAttempt);
    assert_eq!(value(&retry.headers, "authorization"), value(&whole, "authorization"));
    assert_eq!(value(&retry.headers, "x-jwt-packed"), None);
}
