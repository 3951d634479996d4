//! A shop's users and their calls. Only keys and the current time differ between runs.

use std::ops::Range;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Result, ensure};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::{Issuer, Protocol, Request};

/// The `iss` of every token.
pub const ISSUER: &str = "https://login.shop.example/realms/customers";

/// How long a token is valid.
pub const LIFETIME_SECONDS: u64 = 3600;
const PAGES_LOADING_AT_ONCE: usize = 8;
const CALLS_A_PAGE: Range<u32> = 1..6;
const METHODS: [(&str, usize); 3] = [
    ("/shop.CartService/GetCart", 38),
    ("/shop.CartService/AddItem", 54),
    ("/shop.CartService/GetTotal", 43),
];

/// One user's claims, like those of an OpenID Connect access token: about 1 KB with RS256.
pub fn claims(user: u64) -> Value {
    let random = &mut StdRng::seed_from_u64(user);
    let issued = recently(random);
    let syllables = ["an", "bo", "da", "el", "ki", "lu", "ma", "no", "ri", "sa", "te", "vi"];
    let mut word = |length| (0..length).map(|_| pick(random, &syllables)).collect::<String>();
    let name = format!("{}.{}", word(2), word(4));
    json!({
        "iss": ISSUER,
        "aud": "shop-api",
        "azp": pick(random, &["shop-web", "shop-android", "shop-ios"]),
        "sub": uuid(random),
        "sid": uuid(random),
        "jti": uuid(random),
        "iat": issued,
        "exp": issued + LIFETIME_SECONDS,
        "auth_time": issued - random.random_range(0..7200),
        "scope": "openid profile email cart:read cart:write",
        "roles": ["customer", pick(random, &["basic", "basic", "plus", "business"])],
        "email": format!("{name}@{}", pick(random, &["example.com", "example.net", "example.org"])),
        "email_verified": random.random_bool(0.9),
        "preferred_username": name,
    })
}

/// One token for each of these users.
pub fn tokens(issuer: &Issuer, users: Range<u64>) -> Result<Vec<String>> {
    users.map(|user| issuer.mint(&claims(user))).collect()
}

/// `count` gRPC calls with these tokens. A page makes a few calls with one token, and several
/// users' pages load at once, so calls with one token come close together but seldom in a row.
pub fn requests(tokens: &[String], count: usize) -> Result<Vec<Request>> {
    ensure!(!tokens.is_empty(), "a workload needs at least one token");
    let random = &mut StdRng::seed_from_u64(0);
    let mut pages = [("", 0); PAGES_LOADING_AT_ONCE];
    let call = |_| {
        let (token, calls_left) = &mut pages[random.random_range(0..PAGES_LOADING_AT_ONCE)];
        if *calls_left == 0 {
            *token = &tokens[random.random_range(0..tokens.len())];
            *calls_left = random.random_range(CALLS_A_PAGE);
        }
        *calls_left -= 1;
        let (path, body_bytes) = pick(random, &METHODS);
        Request { body_bytes, ..Request::new(Protocol::Grpc, path) }.bearer(token)
    };
    (0..count).map(call).collect()
}

/// A second within the last five minutes.
pub fn recently(random: &mut StdRng) -> u64 {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    now - random.random_range(0..300)
}

/// One of the choices.
pub fn pick<T: Copy>(random: &mut StdRng, choices: &[T]) -> T {
    choices[random.random_range(0..choices.len())]
}

/// Of version 4.
pub fn uuid(random: &mut StdRng) -> String {
    let hex = format!("{:032x}", random.random::<u128>());
    let variant = pick(random, &['8', '9', 'a', 'b']);
    let [a, b, c, d, e] = [0..8, 8..12, 13..16, 17..20, 20..32].map(|range| &hex[range]);
    format!("{a}-{b}-4{c}-{variant}{d}-{e}")
}
