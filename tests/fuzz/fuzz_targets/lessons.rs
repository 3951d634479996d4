//! Nothing that a receiver is taught makes it panic, pass its cap, or change another caller's token.

#![no_main]

use jwt_split_core::{Config, Taught};
use jwt_split_fuzz::{
    forge,
    pod::Pod,
    proxy::{header, value},
};

/// A dictionary, its name, a compressed token and its token, as in `golden_learned.json`.
const HONEST: [&str; 4] = [
    "dict1.mQBMv5g9kTC2M5EdESQpmRqbET6APZE5urERHREwsjCRFhE3ER0YmhmYmhm--J7w5BA",
    "IFuDVs18ky-R94HF",
    "split1.c16APNLEch/J=90Wsql_LO4xn%",
    "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhZGEiLCJuIjoxNDMxNDN9.c2ln",
];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut config = Config::default();
    (config.learn, config.max_token_bytes) = (true, 4096);
    let mut pod = Pod::with(config);
    pod.reply = Some(vec![header(":status", "200")]);
    let [honest_line, honest_name, honest_wire, honest_token] = HONEST;
    // A lesson needs a compressed token beside it.
    let carrier = forge::wire(jwt_split_core::Dictionary::built_in().id(), CARRIER);
    let mut send = |wire: &[u8], offer: &[u8]| {
        pod.serve(&vec![header("authorization", wire), header("x-jwt-split-offer", offer)], 1)
            .passed
    };
    let whole = |name: &str, line: &str| format!("learn {name} 0 {} {line}", line.len());

    let (body, rest) = data.split_at(data.iter().position(|&byte| byte == b'\n').unwrap_or(0));
    let line = forge::dictionary_line(body);
    for name in [&forge::name(&line), honest_name] {
        assert!(send(&carrier, whole(name, &line).as_bytes()).is_some());
    }
    send(&carrier, whole(honest_name, honest_line).as_bytes());
    for part in rest.split(|&byte| byte == b'\n') {
        send(&carrier, &[b"learn ", part].concat());
        send(&carrier, &[b"learn ", honest_name.as_bytes(), b" ", part].concat());
        send(&forge::learned_wire(&line, part), b"1");
    }

    let passed = send(honest_wire.as_bytes(), b"1").expect("a promise was broken");
    assert_eq!(value(&passed, "authorization"), Some(honest_token.as_bytes()));
    assert!(pod.taught.borrow().bytes() <= Taught::MAX_BYTES);
});

/// No padding, a step of one zero byte, and the end: a token of two dots.
const CARRIER: &[u8] = &[0b0111_1111, 0b1001_0000, 0b0000_1111, 0];
