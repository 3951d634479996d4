//! Packing takes work linear in the token, whatever its text and the dictionaries.
//!
//! Built for fuzzing, the core counts its own work and panics on a token that takes too much.

#![no_main]

use std::sync::LazyLock;

use jwt_split_core::{Dictionary, packed};
use jwt_split_fuzz::{
    forge,
    samples::{HEADER, noise, token_of, trained_on},
};

static TRAINED: LazyLock<Dictionary> = LazyLock::new(|| trained_on(0..30));
static NOISE: LazyLock<Vec<u8>> = LazyLock::new(|| noise(0, TEXT_LEN));

// The first line is repeated to make the claims. Each other line makes a phrase: its first byte
// tells how often its middle is repeated before its last.
libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut lines = data.split(|&byte| byte == b'\n');
    let pattern = lines.next().unwrap_or_default();
    // Random capitals keep copies from swallowing the text.
    let claims = pattern.iter().cycle().zip(&*NOISE).map(|(&byte, random)| match byte {
        b'?' => b'A' + random % 26,
        _ => byte,
    });
    let token = token_of(HEADER, &claims.collect::<Vec<_>>(), b"");

    let phrases = lines.take(64).filter_map(|line| {
        let [times, middle @ .., last] = line else { return None };
        let len = (middle.len() * usize::from(*times).pow(2).div_ceil(16)).min(8191);
        Some(middle.iter().cycle().take(len).chain([last]).copied().collect())
    });
    let phrases: Vec<Vec<u8>> = phrases.chain([b"approver".to_vec()]).collect();
    let forged = forge::dictionary_of(&phrases[..phrases.len().min(64)]).parse().unwrap();

    for dictionary in [forged, TRAINED.clone()] {
        if let Ok(wire) = packed::pack(&token, &dictionary) {
            assert_eq!(packed::unpack(&wire, &[dictionary], token.len()).as_ref(), Ok(&token));
        }
    }
});

const TEXT_LEN: usize = 16_000;
