//! Any text gives a configuration that prints and reads back, and that both sides can run on.

#![no_main]

use jwt_split_core::{Config, ConfigError, Egress, EgressExchange};
use jwt_split_fuzz::{
    pod::Pod,
    proxy::{Proxy, edited, header, list},
    samples,
};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    // After a zero byte comes the cluster's name.
    let mut halves = data.splitn(2, |&byte| byte == 0);
    let config =
        Config::from_json(halves.next().unwrap()).unwrap_or_else(ConfigError::into_valid_part);
    assert_eq!(Config::from_json(&serde_json::to_vec(&config).unwrap()).unwrap(), config);

    let sent = vec![header(&config.headers[0], samples::token(0))];
    let cluster = halves.next().map(|name| String::from_utf8_lossy(name).into());
    let (mut egress, proxy) = (Egress::new(config.clone()), Proxy { cluster, ..Proxy::default() });
    let edits = EgressExchange::default().on_request(&mut egress, &list(&sent), &proxy);
    assert_eq!(Pod::with(config).serve(&edited(&sent, edits), 0).passed, Some(sent));
});
