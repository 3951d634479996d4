//! What it takes to send a token again after its reference was refused.

use serde_json::Value;

use crate::check::value::{field, number};

/// The conditions that `retry_on` lacks, in words. A refusal is `unavailable` for REST, and
/// `cancelled` for gRPC.
pub(super) fn lacking(retry_on: &str) -> Option<String> {
    let is_lacking = |needed: &&str| retry_on.split(',').all(|one| one.trim() != *needed);
    let lacking: Vec<_> = ["unavailable", "cancelled"].into_iter().filter(is_lacking).collect();
    (!lacking.is_empty()).then(|| format!("`{}`", lacking.join("` and `")))
}

/// How many retries a retry budget, Envoy's or Istio's, always allows at once.
pub(super) fn floor(budget: &Value) -> u64 {
    number(field(budget, "min_retry_concurrency")).filter(|&floor| floor > 0).unwrap_or(ENVOY_ROOM)
}

/// Envoy's default number of retries at once, with a budget or without.
pub(super) const ENVOY_ROOM: u64 = 3;

/// Replacing a module has all references under way refused at once. How many that is depends on
/// the load, so this only tells a limit that was meant to be tight from one that was not.
pub(super) const ENOUGH_ROOM: u64 = 100;
