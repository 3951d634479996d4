//! The last release's modules, which `make baseline` builds.

use std::{env, path};

use anyhow::{Context, Result};
use jwt_split_harness::{Hop, Options, filter};
use serde_json::{Value, json};

/// One of today's filters, with the release's module, and these keys over its recommended ones.
pub fn filter(today: fn(&Value) -> Value, mut keys: Value, options: &Options) -> Result<Value> {
    let folder =
        env::var_os("JWT_SPLIT_BASELINE").context("run this with make, after `make baseline`")?;
    let folder = Value::from(path::absolute(folder)?.join("").to_string_lossy()).to_string();
    (keys["learn"], keys["headers"]) = (true.into(), json!(["*"]));
    let today = options.adapt(&today(&keys)).to_string();
    Ok(serde_json::from_str(&today.replace("\"dist/", folder.trim_end_matches('"')))?)
}

/// Both of its filters, as it recommended them.
pub fn hop(options: &Options) -> Result<Hop> {
    let mut hop = Hop::with_filters([], [self::filter(filter::ingress, json!({}), options)?]);
    hop.egress.upstream_filters.push(self::filter(filter::egress, json!({}), options)?);
    Ok(hop.with_options(options))
}
