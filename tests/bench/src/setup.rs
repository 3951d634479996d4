//! The ways to run jwt-split that several parts compare.

use jwt_split_core::Dictionary;
use jwt_split_harness::{Hop, Options, Runtime};
use jwt_split_tests::istio;
use serde_json::json;

use crate::inputs::config;

pub(crate) fn in_runtime(runtime: Runtime) -> Options {
    Options { runtime, ..Options::default() }
}

pub(crate) fn recommended(runtime: Runtime) -> Hop {
    Hop::compressing(&json!({})).with_options(&in_runtime(runtime))
}

pub(crate) fn guarded(mut hop: Hop) -> Hop {
    hop.ingress.filters.extend(istio::sidecar_guard());
    hop
}

pub(crate) fn packed(runtime: Runtime, dictionary: &Dictionary) -> Hop {
    Hop::compressing(&config(dictionary)).with_options(&in_runtime(runtime))
}

/// Tokens are kept for longer than by default, since a hop here stands idle while others take
/// their turns.
pub(crate) fn with_references(runtime: Runtime, dictionary: &Dictionary) -> Hop {
    let mut config = config(dictionary);
    (config["references"], config["reference_seconds"]) = (true.into(), 600.into());
    Hop::compressing(&config).with_options(&in_runtime(runtime))
}
