//! No series of responses makes the egress side panic, show a caller an answer, or send what does
//! not stand for the token.

#![no_main]

use std::time::Duration;

use jwt_split_core::{Config, Egress, EgressExchange};
use jwt_split_fuzz::{
    pod::Pod,
    proxy::{Proxy, edited, header, list, value},
    samples::token,
};

const NAMES: [&str; 5] =
    ["x-jwt-split-answer", ":status", "grpc-status", "grpc-message", "www-authenticate"];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut config = Config::default();
    config.references = true;
    // The fuzzer would never hit on an answer that proves itself.
    config.covered_destinations = vec!["*".into()];
    let (mut egress, mut pod) = (Egress::new(config.clone()), Pod::with(config));
    let mut now = Duration::ZERO;

    // A line is a byte of choices, then the response's values with tabs between them.
    for (&choices, values) in data.split(|&byte| byte == b'\n').filter_map(<[u8]>::split_first) {
        now += Duration::from_secs(u64::from(choices >> 5));
        let is_upstream = choices & 1 == 1;
        let mut proxy = Proxy {
            now,
            endpoint: is_upstream.then_some(0),
            connection: Some(1),
            ..Proxy::default()
        };
        let sent = vec![header("authorization", token(u64::from(choices >> 1 & 1)))];

        let mut exchange = EgressExchange::default();
        let crossing = edited(&sent, exchange.on_request(&mut egress, &list(&sent), &proxy));
        let is_a_reference = crossing.len() == 1 && crossing[0].1.starts_with(b"split2.");
        let passed = pod.serve(&crossing, 1).passed;
        assert!(passed.map_or(is_a_reference, |passed| passed == sent));

        let values = NAMES.iter().zip(values.split(|&byte| byte == b'\t'));
        proxy.response = values
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| header(name, value))
            .collect();
        let returned = edited(&proxy.response, exchange.on_response(&mut egress, &proxy));
        assert!(crossing == sent || value(&returned, NAMES[0]).is_none());
    }
});
