//! No header list makes the ingress side panic, pass its size cap, or write an illegal value.

#![no_main]

use std::sync::LazyLock;

use jwt_split_core::{Config, Dictionary, Header, Ingress, IngressExchange, Total};
use jwt_split_fuzz::{forge, proxy::Proxy, samples};

const MAX_TOKEN_BYTES: usize = 4096;

static SETUP: LazyLock<(Ingress, [u32; 2])> = LazyLock::new(|| {
    let trained = samples::trained_on(0..30);
    let ids = [Dictionary::built_in().id(), trained.id()];
    let mut config = Config::default();
    config.dictionaries.push(trained);
    config.max_token_bytes = MAX_TOKEN_BYTES as u32;
    config.accept_bare_parts = true;
    (Ingress::new(config), ids)
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for id in SETUP.1 {
        check(&[(b"authorization", &forge::wire(id, data))]);
    }
    check(&[(b"authorization", &[b"Bearer split", data].concat())]);

    let names = ["authorization", "x-jwt-packed", "x-jwt-header", "x-jwt-payload", "x-jwt-sig"];
    let lines = data.split(|&byte| byte == b'\n').filter_map(<[u8]>::split_first);
    let headers =
        lines.map(|(&name, value)| (names[usize::from(name) % names.len()].as_bytes(), value));
    check(&headers.collect::<Vec<_>>());
});

fn check(headers: &[Header<'_>]) {
    let proxy = Proxy::default();
    let action = IngressExchange::default().on_request(&SETUP.0, None, headers, &proxy);
    assert!(proxy.total(Total::BytesAfter) <= MAX_TOKEN_BYTES as u64);
    for value in action.into_iter().flatten().filter_map(|edit| edit.value) {
        assert!(value.iter().all(|&byte| (b' '..=b'~').contains(&byte) && byte != b','));
    }
}
