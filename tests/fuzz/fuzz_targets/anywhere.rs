//! Whatever surrounds its tokens, a request arrives as it was sent. No list that a client writes
//! adds a header or a cookie, or expands past the limit.

#![no_main]

use jwt_split_core::{Config, Dictionary};
use jwt_split_fuzz::{
    collage, forge,
    pod::Pod,
    proxy::{Headers, header},
};

const MAX_TOKEN_BYTES: usize = 4096;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    collage::assert_arrives(&collage::request(&data[..data.len().min(200)]));

    let wire = forge::wire(Dictionary::built_in().id(), data);
    let token = jwt_split_core::packed::unpack(&wire, &[], MAX_TOKEN_BYTES).unwrap_or_default();
    let marker = format!("split3.{}", forge::name(&String::from_utf8_lossy(&token)));
    let cookies = header("cookie", format!("{marker}; a={marker}; {marker}b=c"));
    let mut config = Config::default();
    (config.headers, config.max_token_bytes) = (vec!["*".into()], MAX_TOKEN_BYTES as u32);
    let mut pod = Pod::with(config);
    for entries in [&wire["split1.".len()..], data] {
        let sent = vec![cookies.clone(), header("x-jwt-packed", [b"3 ", entries].concat())];
        if let Some(passed) = pod.serve(&sent, 1).passed {
            assert_eq!(shape(&passed), shape(&sent[..1].to_vec()));
            assert!(passed[0].1.len() <= cookies.1.len() + MAX_TOKEN_BYTES);
        }
    }
});

/// The names, and the marks that give a value its structure.
fn shape(headers: &Headers) -> Headers {
    let marks = |value: &[u8]| value.iter().copied().filter(|it| b";=, \"".contains(it)).collect();
    headers.iter().map(|(name, value)| (name.clone(), marks(value))).collect()
}
