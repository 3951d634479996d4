//! Release 0.1.0, in the folder that `JWT_SPLIT_BASELINE` names.

use std::path::{self, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use jwt_split_harness::{Hop, Sidecar};
use jwt_split_tests::envoys;
use serde_json::Value;

use crate::command::Command;

const FILTER: &str =
    "/static_resources/listeners/0/filter_chains/0/filters/0/typed_config/http_filters/0";

pub(crate) fn file(name: &str) -> Result<PathBuf> {
    let folder = env::var_os("JWT_SPLIT_BASELINE").context("run this with: make compatibility")?;
    Ok(path::absolute(folder)?.join(name))
}

pub(crate) fn command() -> Result<Command> {
    file("jwt-split").map(Command)
}

pub(crate) fn egress(config: &Value) -> Result<Sidecar> {
    let hop = Hop::with_filters([filter("egress", config)?], []);
    Ok(hop.with_options(&envoys::default()?).egress)
}

pub(crate) fn ingress(config: &Value) -> Result<Sidecar> {
    let hop = Hop::with_filters([], [filter("ingress", config)?]);
    Ok(hop.with_options(&envoys::default()?).ingress)
}

/// As the release's own static configuration declares it: ahead of the router.
fn filter(role: &str, config: &Value) -> Result<Value> {
    let yaml = fs::read_to_string(file(&format!("source/envoy/{role}.yaml"))?)?;
    let bootstrap: Value = serde_yaml_ng::from_str(&yaml)?;
    let mut filter = bootstrap.pointer(FILTER).context("0.1.0 declares no filter")?.clone();
    let plugin = &mut filter["typed_config"]["config"];
    let module = file(&format!("{role}.wasm"))?;
    plugin["vm_config"]["code"]["local"]["filename"] = module.to_string_lossy().into();
    plugin["configuration"]["value"] = config.to_string().into();
    Ok(filter)
}
