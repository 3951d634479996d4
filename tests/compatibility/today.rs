//! This build: its command, and every way to run each filter.

use jwt_split_harness::{Hop, Sidecar, filter};
use serde_json::Value;

use crate::command::Command;

pub(crate) fn command() -> Command {
    Command(env!("CARGO_BIN_EXE_jwt-split").into())
}

pub(crate) fn egresses(config: &Value) -> Vec<(&'static str, Sidecar)> {
    vec![("Wasm, ahead of the router", Hop::with_filters([filter::egress(config)], []).egress)]
}

pub(crate) fn ingresses(config: &Value) -> Vec<(&'static str, Sidecar)> {
    vec![("Wasm", Hop::with_filters([], [filter::ingress(config)]).ingress)]
}
