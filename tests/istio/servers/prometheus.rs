use std::fs;

use anyhow::{Result, ensure};
use jwt_split_harness::{Client, Envoy, Process, Protocol, Request};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{answers, free_address, serve};
use crate::tools::items;

pub(crate) struct Prometheus {
    _process: Process,
    _folder: TempDir,
    client: Client,
}

impl Prometheus {
    /// Scrapes each Envoy with the labels that Istio's Prometheus gives a pod of that namespace.
    pub(crate) async fn start(pods: &[(&str, &Envoy)], rule_file: &str) -> Result<Self> {
        let (folder, address) = (tempfile::tempdir()?, free_address());
        let target = |(namespace, envoy): &(&str, &Envoy)| {
            let labels = json!({"namespace": namespace, "pod": format!("pod-{}", envoy.pid())});
            json!({"targets": [envoy.admin_address()], "labels": labels})
        };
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
}
