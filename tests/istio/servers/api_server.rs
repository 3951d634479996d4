use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use jwt_split_harness::Process;
use jwt_split_tests::data;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{answers, free_address, serve};
use crate::checkout::Checkout;
use crate::tools::{items, run};

/// kube-apiserver with Istio's CRDs and the namespaces that the manifests name.
pub(crate) struct ApiServer {
    _processes: [Process; 2],
    folder: TempDir,
    address: SocketAddr,
}

impl ApiServer {
    pub(crate) async fn start() -> Result<Self> {
        let server = Self::without_istio().await?;
        server.send("apply --server-side", &fs::read_to_string(data::path("istio-crds.yaml")?)?)?;
        server.run("wait crd --all --for=condition=Established --timeout=2m")?;
        Ok(server)
    }

    pub(crate) async fn without_istio() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let (store, peers, api) = (free_address(), free_address(), free_address());
        let arguments = format!(
            "--data-dir=etcd --listen-client-urls=http://{store} \
             --advertise-client-urls=http://{store} --listen-peer-urls=http://{peers} \
             --initial-advertise-peer-urls=http://{peers} --initial-cluster=default=http://{peers}"
        );
        let etcd =
            serve(folder.path(), "etcd", &arguments, async || answers(store, "/health").await);
        let etcd = etcd.await?;

        write_credentials(folder.path(), &format!("https://{api}"))?;
        let arguments = format!(
            "--bind-address={host} --advertise-address={host} --secure-port={port} \
             --etcd-servers=http://{store} --endpoint-reconciler-type=none --cert-dir=. \
             --token-auth-file=tokens.csv --service-cluster-ip-range=10.96.0.0/24 \
             --service-account-issuer=tests --service-account-key-file=key.pem \
             --service-account-signing-key-file=key.pem --feature-gates=ImageVolume=true \
             --enable-aggregator-routing",
            host = api.ip(),
            port = api.port(),
        );
        let is_ready = async || run(kubectl(folder.path()).args(["get", "--raw=/readyz"])).is_ok();
        let process = serve(folder.path(), "kube-apiserver", &arguments, is_ready).await?;

        let server = Self { _processes: [process, etcd], folder, address: api };
        for namespace in ["istio-system", "shop"] {
            server.run(&format!("create namespace {namespace}"))?;
        }
        Ok(server)
    }

    /// The controllers that make pods of Deployments, and endpoints of pods.
    pub(crate) async fn start_controllers(&self) -> Result<Process> {
        let arguments = "--kubeconfig=kubeconfig --root-ca-file=apiserver.crt --secure-port=0 \
            --leader-elect=false --controllers=deployment,replicaset,endpointslice,\
            serviceaccount,root-ca-cert-publisher";
        let is_ready = async || self.get("-n shop serviceaccount default").is_ok();
        serve(self.folder.path(), "kube-controller-manager", arguments, is_ready).await
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.address
    }

    /// Runs `kubectl ARGUMENTS`.
    pub(crate) fn run(&self, arguments: &str) -> Result<String> {
        run(kubectl(self.folder.path()).args(arguments.split_whitespace()))
    }

    pub(crate) fn get(&self, what: &str) -> Result<Value> {
        Ok(serde_json::from_str(&self.run(&format!("get {what} -ojson"))?)?)
    }

    /// Runs `kubectl ARGUMENTS` on a file of these manifests.
    pub(crate) fn send(&self, arguments: &str, manifests: &str) -> Result<String> {
        let file = self.folder.path().join("manifests.yaml");
        fs::write(&file, manifests)?;
        run(kubectl(self.folder.path()).args(arguments.split_whitespace()).arg("-f").arg(file))
    }

    /// Runs `kubectl ARGUMENTS` in the checkout.
    pub(crate) fn kubectl(&self, checkout: &Checkout, arguments: &str) -> Result<String> {
        let arguments = arguments.split_whitespace();
        run(kubectl(self.folder.path()).current_dir(checkout.path("")).args(arguments))
    }

    /// Runs `helm ARGUMENTS` in the checkout.
    pub(crate) fn helm(&self, checkout: &Checkout, arguments: &str) -> Result<String> {
        run(checkout.helm().env("KUBECONFIG", self.kubeconfig()).args(arguments.split_whitespace()))
    }

    pub(crate) fn kubeconfig(&self) -> PathBuf {
        self.folder.path().join("kubeconfig")
    }

    /// What istiod would read.
    pub(crate) fn resources(&self) -> Result<Vec<Value>> {
        let list = self.get("wasmplugins,trafficextensions,envoyfilters --all-namespaces")?;
        Ok(items(&list["items"]).to_vec())
    }
}

/// It can reach this server only, whatever the user's own kubeconfig says.
fn kubectl(folder: &Path) -> Command {
    let mut command = Command::new("kubectl");
    command.arg("--kubeconfig").arg(folder.join("kubeconfig"));
    command.arg("--cache-dir").arg(folder.join("cache"));
    command
}

fn write_credentials(folder: &Path, url: &str) -> Result<()> {
    let key = p256::SecretKey::from_slice(&rand::random::<[u8; 32]>())?;
    fs::write(folder.join("key.pem"), key.to_sec1_pem(Default::default())?.as_bytes())?;
    let token = format!("{:x}", rand::random::<u128>());
    fs::write(folder.join("tokens.csv"), format!("{token},operator,1,system:masters"))?;
    let cluster = json!({"server": url, "certificate-authority": "apiserver.crt"});
    let config = json!({
        "clusters": [{"name": "tests", "cluster": cluster}],
        "users": [{"name": "tests", "user": {"token": token}}],
        "contexts": [{"name": "tests", "context": {"cluster": "tests", "user": "tests"}}],
        "current-context": "tests",
    });
    Ok(fs::write(folder.join("kubeconfig"), config.to_string())?)
}
