use std::fs;
use std::net::SocketAddr;

use anyhow::{Result, ensure};
use jwt_split_harness::{Client, Process, Protocol, Request};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{answers, free_address, serve};
use crate::tools::{items, text};

pub(crate) struct Prometheus {
    _process: Process,
    _folder: TempDir,
    client: Client,
}

impl Prometheus {
    /// Scrapes each pod, given by namespace, name and address, under the labels that Istio's
    /// Prometheus gives it.
    pub(crate) async fn start(pods: &[(&str, &str, SocketAddr)], rule_file: &str) -> Result<Self> {
        let (folder, address) = (tempfile::tempdir()?, free_address());
        let target = |(namespace, pod, address): &(&str, &str, SocketAddr)| json!({"targets": [address], "labels": {"namespace": namespace, "pod": pod}});
        let config = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [rule_file],
            "scrape_configs": [{
                "job_name": "pods",
                "metrics_path": "/stats/prometheus",
                "static_configs": pods.iter().map(target).collect::<Value>(),
            }],
        });
        fs::write(folder.path().join("config.yml"), config.to_string())?;
        let arguments = format!(
            "--config.file=config.yml --storage.tsdb.path=data --web.listen-address={address}"
        );
        let is_ready = async || answers(address, "/-/ready").await;
        let process = serve(folder.path(), "prometheus", &arguments, is_ready).await?;
        Ok(Self { _process: process, _folder: folder, client: Client::new(address) })
    }

    /// The `data` that `/api/v1/PATH` answers with.
    pub(crate) async fn api(&self, path: &str) -> Result<Value> {
        let request = Request::new(Protocol::Http1, &format!("/api/v1/{path}"));
        let reply = self.client.send(&request).await?;
        ensure!(reply.is_ok(), "Prometheus answered {}", reply.text());
        Ok(serde_json::from_slice::<Value>(&reply.body)?["data"].take())
    }

    /// The series that an instant query gives.
    pub(crate) async fn query(&self, query: &str) -> Result<Vec<Value>> {
        let encoded: String = query.bytes().map(|byte| format!("%{byte:02x}")).collect();
        Ok(items(&self.api(&format!("query?query={encoded}")).await?["result"]).to_vec())
    }

    /// The value of a query that gives one series at most.
    pub(crate) async fn number(&self, query: &str) -> Result<Option<f64>> {
        let series = self.query(query).await?;
        ensure!(series.len() <= 1, "{query} gives {}", json!(series));
        Ok(series.first().map(|one| text(&one["value"][1]).parse()).transpose()?)
    }
}
