//! The demo's rows: each way to send a token that this Envoy can run.

use std::path::Path;
use std::process::Command;

use jwt_split_harness::{Hop, Options, Runtime};
use serde_json::{Value, json};

pub(super) struct Run {
    pub(super) name: &'static str,
    pub(super) hop: Hop,
}

impl Run {
    pub(super) fn failed(&self) -> String {
        format!("the \"{}\" run failed", self.name)
    }
}

/// The first has no filters. `dictionaries` is the best list there is, which may be empty.
pub(super) fn list(dictionaries: &[String], has_native: bool) -> Vec<Run> {
    let best = json!({"dictionaries": dictionaries});
    let learning = json!({"learn": true});
    let referring = json!({"dictionaries": dictionaries, "references": true});
    let native = Options { runtime: Runtime::Native, ..Options::default() };
    let natively = |config: &Value| Hop::split(config).with_options(&native);
    let runs = [
        (true, "plain", Hop::plain()),
        (true, "parts", Hop::split(&json!({"format": "parts"}))),
        (true, "packed", Hop::split(&json!({}))),
        (true, "packed, learned", Hop::split(&learning)),
        (!dictionaries.is_empty(), "packed, trained", Hop::split(&best)),
        (true, "references", Hop::split(&referring)),
        (has_native, "native", natively(&best)),
        (has_native, "native, references", natively(&referring)),
    ];
    runs.into_iter().filter_map(|(runs, name, hop)| runs.then_some(Run { name, hop })).collect()
}

/// Why the native rows are left out, if they must be.
pub(super) fn obstacle_to_native(envoy: &Path) -> Option<String> {
    let printed = Command::new(envoy).arg("--version").output().map(|output| output.stdout);
    let this = match version(&String::from_utf8_lossy(&printed.unwrap_or_default())) {
        Some(version) if version >= FIRST_NATIVE => return None,
        Some((major, minor)) => format!("is {major}.{minor}"),
        None => "does not tell its version".to_owned(),
    };
    let (major, minor) = FIRST_NATIVE;
    Some(format!(
        "No native rows: the module needs Envoy {major}.{minor} or later, and this one {this}."
    ))
}

/// From `envoy  version: <commit>/1.40.2/Clean/RELEASE/BoringSSL`.
fn version(printed: &str) -> Option<(u32, u32)> {
    let mut numbers = printed.rsplit_once("version: ")?.1.split('/').nth(1)?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

const FIRST_NATIVE: (u32, u32) = (1, 39);
