//! This build: its command, and every way to run each filter.

use anyhow::Result;
use jwt_split_harness::{Hop, Options, Place, Runtime, Sidecar, filter};
use jwt_split_tests::envoys;
use serde_json::Value;

use crate::command::Command;

const RUNTIMES: [Runtime; 2] = [Runtime::Wasm, Runtime::Native];
const PLACES: [Place; 2] = [Place::Upstream, Place::AheadOfRouter];

pub(crate) fn command() -> Command {
    Command(env!("CARGO_BIN_EXE_jwt-split").into())
}

pub(crate) fn egresses(config: &Value) -> Result<Vec<(String, Sidecar)>> {
    let egress = Hop::with_filters([filter::egress(config)], []).egress;
    let mut egresses = Vec::new();
    for runtime in RUNTIMES {
        for place in PLACES {
            let mut sidecar = egress.clone();
            sidecar.options = Options { runtime, place, ..envoys::default()? };
            egresses.push((format!("{runtime:?}, {place:?}"), sidecar));
        }
    }
    Ok(egresses)
}

pub(crate) fn ingresses(config: &Value) -> Result<Vec<(String, Sidecar)>> {
    let ingress = Hop::with_filters([], [filter::ingress(config)]).ingress;
    let in_runtime = |runtime| {
        let mut sidecar = ingress.clone();
        sidecar.options = Options { runtime, ..envoys::default()? };
        Ok((format!("{runtime:?}"), sidecar))
    };
    RUNTIMES.into_iter().map(in_runtime).collect()
}
