//! The demo's rows: each way to send a token that this Envoy can run.

use std::path::Path;
use std::process::Command;

use jwt_split_harness::{Hop, Options, Place, Runtime};
use serde_json::json;

pub(super) const ENDPOINTS: usize = 10;

pub(super) struct Run {
    pub(super) name: &'static str,
    pub(super) hop: Hop,
}

/// The first has no filter.
pub(super) fn list(dictionary: Option<&str>, has_native: bool) -> Vec<Run> {
    let (recommended, referring) = (json!({}), json!({"references": true}));
    let native = Options { runtime: Runtime::Native, ..Options::default() };
    let before_routing = Options::default().placed(Place::BeforeRouting);
    let tuned = Hop::plain().with_options(&Options::tuned());
    let trained = Hop::compressing(&json!({"dictionaries": dictionary.as_slice(), "learn": false}));
    let hashing = |mut hop: Hop| {
        hop.egress.balance_by_hash();
        hop
    };
    let runs = [
        (true, "no filter", Hop::plain()),
        (true, "recommended install", Hop::compressing(&recommended)),
        (has_native, "recommended, native", Hop::compressing(&recommended).with_options(&native)),
        (true, "tuned Envoy", tuned.clone()),
        (true, "plugins-only", Hop::compressing(&json!({})).with_options(&before_routing)),
        (dictionary.is_some(), "trained dictionary", trained),
        (true, "tuned Envoy, hash", hashing(tuned)),
        (true, "recommended, hash, references", hashing(Hop::compressing(&referring))),
    ];
    let run = |name, hop| Run { name, hop: Hop { endpoints: ENDPOINTS, ..hop } };
    runs.into_iter().filter_map(|(runs, name, hop)| runs.then(|| run(name, hop))).collect()
}

/// Why the native row is left out, if it must be.
pub(super) fn obstacle_to_native(envoy: &Path) -> Option<String> {
    let printed = Command::new(envoy).arg("--version").output().map(|output| output.stdout);
    let this = match version(&String::from_utf8_lossy(&printed.unwrap_or_default())) {
        Some(version) if version >= (1, 39) => return None,
        Some((major, minor)) => format!("is {major}.{minor}"),
        None => "does not tell its version".to_owned(),
    };
    Some(format!("No native row: the module needs Envoy 1.39 or later, and this one {this}."))
}

/// From `envoy  version: <commit>/1.40.2/Clean/RELEASE/BoringSSL`.
fn version(printed: &str) -> Option<(u32, u32)> {
    let mut numbers = printed.rsplit_once("version: ")?.1.split('/').nth(1)?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}
