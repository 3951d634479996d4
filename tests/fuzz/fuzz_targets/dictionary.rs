//! Any dictionary that opens, whether altered or trained on anything, carries tokens exactly.

#![no_main]

use std::{slice, sync::LazyLock};

use jwt_split_core::{Dictionary, Trainer, packed};
use jwt_split_fuzz::{forge, samples};

static BODY: LazyLock<Vec<u8>> =
    LazyLock::new(|| forge::dictionary_body(&samples::trained_on(0..30).to_string()));

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let altered: Vec<_> =
        BODY.iter().zip(data.iter().chain([0].iter().cycle())).map(|(a, b)| a ^ b).collect();
    for body in [data, &altered] {
        if let Ok(dictionary) = forge::dictionary_line(body).parse() {
            check(&dictionary, &samples::token(100));
            // Any outcome but a panic will do.
            let _ = packed::unpack(&forge::wire(dictionary.id(), data), &[dictionary], 4096);
        }
    }

    // Training is slow, so only some inputs get it.
    if let [b'T', b'R', claims @ ..] = data {
        let tokens = claims
            .split(|&byte| byte == b'\n')
            .map(|claims| samples::token_of(b"{\"\":0}", claims, b""));
        let mut trainer = Trainer::new().min_subjects(1);
        tokens.clone().for_each(|token| trainer.add(&token).unwrap());
        let dictionary = trainer.train().unwrap().to_string().parse().unwrap();
        tokens.for_each(|token| check(&dictionary, &token));
    }
});

fn check(dictionary: &Dictionary, token: &[u8]) {
    if let Ok(wire) = packed::pack(token, dictionary) {
        assert_eq!(
            packed::unpack(&wire, slice::from_ref(dictionary), token.len()).as_deref(),
            Ok(token)
        );
    }
}
