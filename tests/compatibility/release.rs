//! The earlier releases, as `make baseline` builds them into the folder `JWT_SPLIT_BASELINE`.

use std::path::{self, PathBuf};
use std::{env, fmt};

use anyhow::{Context, Result};
use jwt_split_harness::{Hop, Options, Place, Runtime, Sidecar, filter};
use jwt_split_tests::envoys;
use serde_json::Value;

use crate::command::Command;

type Filter = (Runtime, Value);

pub(crate) struct Release {
    version: &'static str,
    folder: PathBuf,
}

impl Release {
    pub(crate) fn all() -> Result<Vec<Self>> {
        let all = env::var_os("JWT_SPLIT_BASELINE").context("run this with: make compatibility")?;
        let all = path::absolute(all)?;
        let versions = include_str!("../../.ci/releases").split_whitespace().step_by(2);
        Ok(versions.map(|version| Self { version, folder: all.join(version) }).collect())
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub(crate) fn command(&self) -> Command {
        Command(self.file("jwt-split"))
    }

    /// It had one runtime, one place and only `split1`.
    pub(crate) fn is_first(&self) -> bool {
        self.version == "0.1.0"
    }

    /// Every way to run its egress filter.
    pub(crate) fn egresses(&self, config: &Value) -> Result<Vec<(String, Sidecar)>> {
        let mut egresses = Vec::new();
        for (name, filter) in self.filters(filter::egress(config))? {
            let ahead = sidecar(Hop::plain().egress, &filter)?;
            if !self.is_first() {
                let mut upstream = ahead.clone();
                upstream.upstream_filters = upstream.filters.drain(..).collect();
                egresses.push((format!("{name}, {:?}", Place::Upstream), upstream));
            }
            egresses.push((format!("{name}, {:?}", Place::AheadOfRouter), ahead));
        }
        Ok(egresses)
    }

    pub(crate) fn ingresses(&self, config: &Value) -> Result<Vec<(String, Sidecar)>> {
        let filters = self.filters(filter::ingress(config))?.into_iter();
        filters.map(|(name, filter)| Ok((name, sidecar(Hop::plain().ingress, &filter)?))).collect()
    }

    /// One of today's filters in each runtime, with this release's module in it.
    fn filters(&self, today: Value) -> Result<Vec<(String, Filter)>> {
        let runtimes =
            [Runtime::Wasm].into_iter().chain((!self.is_first()).then_some(Runtime::Native));
        let folder = Value::from(self.file("").to_string_lossy()).to_string();
        let in_runtime = |runtime| {
            let filter = Options { runtime, ..Options::default() }.in_runtime(&today).to_string();
            let filter = filter.replace("\"dist/", folder.trim_end_matches('"'));
            Ok((format!("{self} {runtime:?}"), (runtime, serde_json::from_str(&filter)?)))
        };
        runtimes.map(in_runtime).collect()
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.version)
    }
}

fn sidecar(plain: Sidecar, (runtime, filter): &Filter) -> Result<Sidecar> {
    let options = Options { runtime: *runtime, place: Place::AheadOfRouter, ..envoys::default()? };
    Ok(Sidecar { options, ..plain.with_filters([filter.clone()]) })
}
