//! Vectors that pin `split1` and `dict1`. Every later release must read them: never edit one.
//!
//! How a token is packed is the encoder's choice, which `snapshots` records.

use std::slice;

use jwt_split_core::{Dictionary, packed, parts};
use serde_json::Value;
use xxhash_rust::xxh64::xxh64;

use crate::case;

fn vectors(section: &str) -> Vec<Value> {
    let all: Value = serde_json::from_str(include_str!("golden.json")).unwrap();
    let vectors = all[section].as_array().unwrap().clone();
    assert!(!vectors.is_empty());
    vectors
}

fn field<'a>(vector: &'a Value, name: &str) -> &'a [u8] {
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
fn the_built_in_phrases_are_frozen() {
    assert_eq!(xxh64(include_bytes!("../../src/dictionary/built_in.txt"), 0), 0x0b949925712f33b3);
}
