//! Tokens of an invented issuer that use every kind of step.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use jwt_split_core::{Dictionary, Trainer};
use xxhash_rust::xxh64::xxh64;

pub fn token_of(header: &[u8], payload: &[u8], signature: &[u8]) -> Vec<u8> {
    [header, payload, signature].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part)).join(".").into()
}

/// The same bytes for the same seed.
pub fn noise(seed: u64, len: usize) -> Vec<u8> {
    (0u64..).flat_map(|block| xxh64(&block.to_le_bytes(), seed).to_le_bytes()).take(len).collect()
}

pub fn claims(user: u64) -> String {
    let number = |salt: u64| xxh64(&user.to_le_bytes(), salt);
    let hex = format!("{:016x}{:016x}", number(1), number(2));
    let id =
        format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..]);
    let name: String = noise(user, 8).iter().map(|byte| char::from(b'a' + byte % 26)).collect();
    let team = ["harbour", "orchard", "foundry"][(number(3) % 3) as usize];
    let issued = 1_790_000_000 + number(4) % 1000;
    [
        format!(r#"{{"iss":"https://id.atlas.example/t/41","sub":"{id}","iat":{issued},"#),
        format!(
            r#""exp":{},"name":"{name} Ångström","email":"{name}@atlas.example","#,
            issued + 900
        ),
        format!(
            r#""teams":["everyone","{team}"],"badge":{},"trace":"{:016x}","#,
            number(5),
            number(6)
        ),
        format!(
            r#""device":"{:016X}","nonce":"{}","#,
            number(7),
            BASE64_STANDARD.encode(noise(!user, 16))
        ),
        format!(r#""home":"/people/{id}"}}"#),
    ]
    .concat()
}

pub fn token(user: u64) -> Vec<u8> {
    token_of(HEADER, claims(user).as_bytes(), &noise(user ^ 1 << 63, 64))
}

pub fn trained_on(users: impl IntoIterator<Item = u64>) -> Dictionary {
    let mut trainer = Trainer::new();
    users.into_iter().for_each(|user| trainer.add(&token(user)).unwrap());
    trainer.train().unwrap()
}

pub const HEADER: &[u8] = br#"{"alg":"ES256","kid":"Qm7vT2xLr9Kd","typ":"JWT"}"#;
