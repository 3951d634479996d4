//! Whatever is compressed comes back exactly, whether it is a token's text or its decoded claims.

#![no_main]

use std::sync::LazyLock;

use jwt_split_core::{Dictionary, packed, parts};
use jwt_split_fuzz::samples::{HEADER, token_of, trained_on};

static DICTIONARIES: LazyLock<[Dictionary; 2]> =
    LazyLock::new(|| [Dictionary::built_in(), trained_on(0..30)]);

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for token in [data.to_vec(), token_of(HEADER, data, b"signature")] {
        for dictionary in &*DICTIONARIES {
            if let Ok(wire) = packed::pack(&token, dictionary) {
                assert!(wire.len() < token.len());
                assert_eq!(packed::unpack(&wire, &*DICTIONARIES, token.len()), Ok(token.clone()));
            }
        }
        if let Ok(split) = parts::split(&token) {
            assert_eq!(
                parts::join(split.header, &split.payload, split.signature),
                Ok(token.clone())
            );
        }
    }
});
