//! Requests pasted together from tokens, look-alikes and noise, for tests and the fuzzer alike.

use base64::prelude::{BASE64_URL_SAFE, Engine};
use jwt_split_core::{Config, Egress, EgressExchange, Total};

use super::{
    forge,
    pod::Pod,
    proxy::{Headers, Proxy, edited, header, list, value},
    samples::{HEADER, claims, token},
};

/// Each byte of the script starts a header or adds a piece to the last.
pub fn request(script: &[u8]) -> Headers {
    let names = ["cookie", "x-session", "x-token", "accept", "cookie"];
    let mut headers = vec![header(":path", [b"/?t=", &token(0)[..]].concat())];
    let mut value = Vec::new();
    for &byte in script {
        let user = u64::from(byte % 4);
        match byte {
            1..40 if value.is_empty() => {}
            0..40 => headers.push(header(names[usize::from(byte % 5)], std::mem::take(&mut value))),
            40..48 => {
                headers.push(header("authorization", [b"Bearer ", &token(user)[..]].concat()))
            }
            48..100 => value.extend(token(user)),
            100..104 => value.extend(padded(user)),
            104..108 => value.extend(
                format!("split3.{}", forge::name(str::from_utf8(&token(user)).unwrap())).bytes(),
            ),
            108..112 => value.extend(&token(user)[..200 + 130 * user as usize]),
            112..224 => value.extend(PIECES[usize::from(byte) % PIECES.len()].bytes()),
            _ => value.push(byte),
        }
    }
    headers
}

/// Fails unless the application gets the request as it was sent, and a retry starts from that too.
/// Tells whether it crossed as a list.
pub fn assert_arrives(request: &Headers) -> bool {
    let mut config = Config::default();
    (config.headers, config.references) = (vec!["*".into()], true);
    let (mut egress, mut pod) = (Egress::new(config.clone()), Pod::with(config));
    let connected = || Proxy { endpoint: Some(0), connection: Some(1), ..Proxy::default() };
    let mut is_list = false;
    // To negotiate, to supply the tokens, and to refer to them.
    for _ in 0..3 {
        let (mut exchange, mut proxy) = (EgressExchange::default(), connected());
        let sent = edited(request, exchange.on_request(&mut egress, &list(request), &proxy));
        let served = pod.serve(&sent, 1);
        assert_eq!(served.passed.as_ref(), Some(request));
        assert!(proxy.total(Total::BytesAfter) <= proxy.total(Total::BytesBefore));
        is_list |= value(&sent, "x-jwt-packed").is_some_and(|it| it.starts_with(b"3 "));

        let retried = EgressExchange::default().on_request(&mut egress, &list(&sent), &proxy);
        let mut retried = edited(&sent, retried);
        retried.retain(|(name, _)| name != b"x-jwt-split-offer");
        assert_eq!(&retried, request);
        proxy.response = served.response;
        exchange.on_response(&mut egress, &proxy);
    }
    is_list
}

/// As AWS's load balancers write them.
fn padded(user: u64) -> Vec<u8> {
    let claims = claims(user);
    [HEADER, claims.as_bytes(), &[7; 64]].map(|part| BASE64_URL_SAFE.encode(part)).join(".").into()
}

const PIECES: [&str; 14] = [
    "; ",
    "; ",
    "id=",
    "=",
    "\"",
    "\",\"",
    " ",
    "Bearer%20",
    "%",
    ".",
    "ey",
    "split3.",
    "a",
    "AAAAAAAAAAAAAAAA",
];
