//! Any text gives a configuration that prints and reads back, and that both sides can run on.

#![no_main]

use std::time::Duration;

use jwt_split_core::{Config, ConfigError, Egress, Ingress, Route};
use jwt_split_fuzz::samples;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    // After a zero byte comes the cluster's name.
    let mut halves = data.splitn(2, |&byte| byte == 0);
    let config =
        Config::from_json(halves.next().unwrap()).unwrap_or_else(ConfigError::into_valid_part);
    assert_eq!(Config::from_json(&serde_json::to_vec(&config).unwrap()).unwrap(), config);

    let (name, token) = (config.headers[0].as_bytes(), samples::token(0));
    let cluster = Cluster(halves.next().unwrap_or(b"a.svc.cluster.local"));
    let edits = Egress::new(config.clone()).on_request(&[(name, &token)], &cluster).edits;
    let sent: Vec<_> =
        edits.iter().map(|edit| (edit.name.as_bytes(), edit.value.as_deref().unwrap())).collect();
    let received = Ingress::new(config.clone()).on_request(&sent).action.unwrap();
    assert!(received.iter().filter_map(|edit| edit.value.as_ref()).all(|value| *value == token));
});

struct Cluster<'a>(&'a [u8]);

impl Route for Cluster<'_> {
    fn cluster(&self) -> Option<Vec<u8>> {
        Some(self.0.to_vec())
    }

    fn now(&self) -> Duration {
        Duration::ZERO
    }
}
