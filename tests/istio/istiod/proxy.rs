//! What an operator can see of a pod's `istio-proxy`.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context, Result};
use jwt_split_harness::{Client, Protocol, Request};
use serde_json::Value;

use super::kubelet::ZONE;
use super::pod::Pod;
use crate::tools::{items, run, text};

pub(super) struct Proxy<'a>(pub(super) &'a Pod);

impl Proxy<'_> {
    /// Asks Envoy's admin interface, with the command that the docs give.
    pub(super) fn admin(&self, path: &str) -> Result<String> {
        self.0.exec("istio-proxy", &["pilot-agent", "request", "GET", path])
    }

    /// The number that a script of the docs prints. With no kubelet for `kubectl exec`, it asks the
    /// same admin interface directly. It waits seconds in place of a minute.
    pub(super) fn measure(&self, script: &str) -> Result<f64> {
        let stand_ins = r#"kubectl() { curl --silent "localhost:15000/${*: -1}"; }
            sleep() { command sleep 5; }"#;
        let (_region, zone) = self.zone().split_once('.').context("no region")?;
        let mut bash = self.0.sandbox.command("bash");
        bash.args(["-e", "-c", &format!("{stand_ins}\n{script}")]).env("ZONE", zone);
        Ok(run(&mut bash)?.trim().parse()?)
    }

    /// The listeners in force, without any that are draining or warming.
    pub(super) fn listeners(&self) -> Result<Value> {
        let states = self.config("dynamic_listeners", "active_state")?;
        Ok(items(&states).iter().map(|state| state["listener"].clone()).collect())
    }

    /// One field of each resource of a kind, from Envoy's dump of its configuration.
    pub(super) fn config(&self, resource: &str, field: &str) -> Result<Value> {
        let dump: Value =
            serde_json::from_str(&self.admin(&format!("config_dump?resource={resource}"))?)?;
        Ok(items(&dump["configs"]).iter().map(|one| one[field].clone()).collect())
    }

    pub(super) fn pod_name(&self) -> &str {
        text(&self.0.manifest["metadata"]["name"])
    }

    pub(super) fn zone(&self) -> &str {
        text(&self.0.manifest["metadata"]["labels"][ZONE])
    }

    pub(super) fn address(&self) -> Ipv4Addr {
        self.0.sandbox.address
    }

    /// The TCP payload that the caller's open connections have brought, by mutual TLS or HBONE.
    pub(super) fn bytes_from(&self, caller: &Self) -> Result<u64> {
        Ok(self.socket_counts(caller, &["bytes_received"])?.iter().sum())
    }

    /// The TCP payload of each of those connections, both ways.
    pub(super) fn connections_from(&self, caller: &Self) -> Result<Vec<u64>> {
        self.socket_counts(caller, &["bytes_received", "bytes_sent"])
    }

    fn socket_counts(&self, caller: &Self, keys: &[&str]) -> Result<Vec<u64>> {
        let filter = format!("( sport = 15006 or sport = 15008 ) and dst {}", caller.address());
        let sockets = run(self.0.sandbox.command("ss").args(["-HOti", &filter]))?;
        let sum = |socket: &str| {
            let counts = socket.split_whitespace().filter_map(|word| word.split_once(':'));
            counts
                .filter(|(key, _)| keys.contains(key))
                .map(|(_, count)| count.parse::<u64>())
                .sum()
        };
        Ok(sockets.lines().map(sum).collect::<Result<_, _>>()?)
    }

    pub(super) fn log(&self) -> Result<String> {
        self.0.log("istio-proxy")
    }

    /// From where Istio's annotations send Prometheus.
    pub(super) async fn metrics(&self) -> Result<Metrics> {
        let agent = Client::new(SocketAddr::from((self.address(), 15020)));
        Ok(Metrics(agent.send(&Request::new(Protocol::Http1, "/stats/prometheus")).await?.text()))
    }
}

pub(super) struct Metrics(String);

impl Metrics {
    /// The sum of the series whose names begin so, in either runtime.
    pub(super) fn sum(&self, prefix: &str) -> u64 {
        let series = self.0.lines().map(|line| line.trim_start_matches("envoy_wasmcustom_"));
        let series = series.filter(|line| line.starts_with(prefix));
        series.filter_map(|line| line.rsplit(' ').next()?.parse::<u64>().ok()).sum()
    }
}
