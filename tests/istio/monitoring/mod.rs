//! The dashboard and the alerts, on what a real Prometheus scrapes from real Envoys.

mod alerts;
mod bytes;
mod dashboard;
mod panels;
mod trial;

use std::fs;
use std::process::Command;

use anyhow::Result;
use jwt_split_harness::{RunningHop, Sidecar};
use serde_json::{Value, json};

pub(crate) use self::dashboard::Dashboard;
use crate::checkout::{Checkout, RECOMMENDED, ROOT};
use crate::pods::{Pods, exported_stats};
use crate::servers::Prometheus;
use crate::tools::{items, run, yaml_documents};

pub(crate) fn file(name: &str) -> String {
    format!("{ROOT}/istio/monitoring/{name}")
}

/// The `ProxyConfig` that `byte-counters.yaml` gives every proxy.
pub(crate) fn byte_counters() -> Result<Value> {
    let mut values = yaml_documents(&fs::read_to_string(file("byte-counters.yaml"))?)?;
    Ok(values[0]["meshConfig"]["defaultConfig"].take())
}

/// Keeps and names a sidecar's stats as Istio's bootstrap does under `byte-counters.yaml`.
fn keep_byte_counters(sidecar: &mut Sidecar) -> Result<()> {
    let (config, always) = (byte_counters()?, exported_stats());
    let suffixes = items(&config["proxyStatsMatcher"]["inclusionSuffixes"]);
    let added = suffixes.iter().map(|suffix| json!({"suffix": suffix}));
    let patterns: Value = items(&always).iter().cloned().chain(added).collect();
    sidecar.bootstrap["stats_config"] = json!({
        "stats_matcher": {"inclusion_list": {"patterns": patterns}},
        // Envoy's own rule would end a cluster's name at its first dot.
        "use_all_default_tags": false,
        "stats_tags": [{"tag_name": "cluster_name", "regex": r"^cluster(\.(.+);)"}],
    });
    Ok(())
}

/// The recommended install with references on.
async fn installed(pods: &Pods, dictionary: Option<&str>) -> Result<RunningHop> {
    let checkout = Checkout::new()?;
    checkout.turn_references_on()?;
    dictionary.map(|line| checkout.add_dictionary(line)).transpose()?;
    let mut mesh = checkout.mesh(pods, &checkout.render(RECOMMENDED)?)?;
    keep_byte_counters(&mut mesh.hop.egress)?;
    mesh.hop.start().await
}

/// Scrapes each hop as the pods `frontend-0` and `cart-0` of a namespace.
async fn scrape<'a>(
    hops: impl IntoIterator<Item = (&'a str, &'a RunningHop)>,
) -> Result<Prometheus> {
    let pods = hops.into_iter().flat_map(|(namespace, hop)| {
        [("frontend-0", &hop.egress), ("cart-0", &hop.ingress)]
            .map(|(pod, envoy)| (namespace, pod, envoy.admin_address()))
    });
    Prometheus::start(&pods.collect::<Vec<_>>(), &file("alerts.yaml")).await
}

/// Runs one of promtool's unit tests, which has made-up series, with the alerts loaded.
fn promtool(test: &Value) -> Result<()> {
    let tests =
        json!({"rule_files": [file("alerts.yaml")], "evaluation_interval": "5m", "tests": [test]});
    let saved = tempfile::NamedTempFile::new()?;
    fs::write(&saved, tests.to_string())?;
    run(Command::new("promtool").args(["test", "rules"]).arg(saved.path())).map(drop)
}
