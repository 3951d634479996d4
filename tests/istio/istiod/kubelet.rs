//! Stands in for the scheduler and the kubelet of one node. It acts only when asked to.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use jwt_split_harness::wait_for;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::images::{Image, Images};
use super::network::{NODE, Sandbox};
use super::pod::Pod;
use super::volumes::Volumes;
use crate::servers::{ApiServer, Registry};
use crate::tools::{items, text};

/// How long a deleted pod goes on serving, as under a `preStop` hook.
const GRACE: Duration = Duration::from_secs(5);

/// The label that tells Istio where a pod runs, where no cloud does.
pub(super) const ZONE: &str = "topology.istio.io/locality";

pub(super) struct Kubelet {
    /// The newest gateway that is ready, where a load balancer would send calls.
    pub(super) gateway: watch::Sender<SocketAddr>,
    pods: BTreeMap<String, Pod>,
    started: u8,
    pub(super) images: &'static Images,
    pulled: HashMap<String, Image>,
    folder: PathBuf,
}

impl Kubelet {
    pub(super) fn register(
        api: &ApiServer,
        images: &'static Images,
        folder: PathBuf,
    ) -> Result<Self> {
        // The injector looks at the version to choose Kubernetes's own sidecar containers.
        let status = json!({"nodeInfo": {"kubeletVersion": "v1.34.0"}});
        let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node"}, "status": status});
        api.send("create", &node.to_string())?;
        let gateway = watch::Sender::new((NODE, 80).into());
        Ok(Self {
            gateway,
            pods: BTreeMap::new(),
            started: 0,
            images,
            pulled: HashMap::new(),
            folder,
        })
    }

    /// Starts and stops pods until every Deployment is rolled out.
    pub(super) async fn settle(&mut self, api: &ApiServer, registry: &Registry) -> Result<()> {
        while let Some(pod) = wait_for("a pod", async || next_change(api, &self.pods)).await? {
            let [namespace, name] = ["namespace", "name"].map(|key| text(&pod["metadata"][key]));
            if self.pods.contains_key(name) {
                tokio::time::sleep(GRACE).await;
                self.pods.remove(name);
                api.run(&format!("-n {namespace} delete pod {name} --force --grace-period=0"))?;
            } else {
                let running = self.start(pod.clone(), api, registry).await?;
                self.pods.insert(name.into(), running);
            }
        }
        Ok(())
    }

    pub(super) fn pod(&self, app: &str) -> Result<&Pod> {
        self.pods(app).next().with_context(|| format!("no pod of {app}"))
    }

    pub(super) fn pods(&self, app: &str) -> impl Iterator<Item = &Pod> {
        let app = app.to_owned();
        self.pods.values().filter(move |pod| pod.manifest["metadata"]["labels"]["app"] == app)
    }

    /// Fails if a container has stopped.
    pub(super) fn check(&mut self) -> Result<()> {
        self.pods.values_mut().try_for_each(Pod::check)
    }

    async fn start(&mut self, mut pod: Value, api: &ApiServer, registry: &Registry) -> Result<Pod> {
        let [namespace, name] =
            ["namespace", "name"].map(|key| text(&pod["metadata"][key]).to_owned());
        let (metadata, target) =
            (json!({"name": name, "namespace": namespace}), json!({"name": "node"}));
        let binding =
            json!({"apiVersion": "v1", "kind": "Binding", "metadata": metadata, "target": target});
        api.send("create", &binding.to_string())?;

        let zone = self.zone_for(&pod);
        api.run(&format!("-n {namespace} label pod {name} {ZONE}={zone}"))?;
        pod["metadata"]["labels"][ZONE] = zone.into();

        self.started += 1;
        let sandbox = Sandbox::new(self.started).await?;
        let address = sandbox.address;
        let report = |is_ready: &str| {
            let conditions = json!([{"type": "Ready", "status": is_ready}]);
            let status = json!({"phase": "Running", "podIP": address, "podIPs": [{"ip": address}], "conditions": conditions});
            let patch = json!({"status": status});
            api.run(&format!(
                "-n {namespace} patch pod {name} --subresource=status --patch={patch}"
            ))
        };
        report("False")?;
        pod["spec"]["nodeName"] = "node".into();
        pod["status"] = json!({"podIP": address, "hostIP": NODE});

        let folder = self.folder.join(&name);
        fs::create_dir(&folder)?;
        fs::write(folder.join("hosts"), self.hosts(api)?)?;
        fs::write(folder.join("resolv.conf"), "nameserver 127.0.0.1\n")?;
        for container in
            ["initContainers", "containers"].iter().flat_map(|it| items(&pod["spec"][it]))
        {
            let reference = text(&container["image"]);
            if !self.pulled.contains_key(reference) {
                self.pulled.insert(reference.into(), self.images.pull(reference, registry)?);
            }
        }
        let volumes = Volumes { api, pod: &pod };
        let running = Pod::start(sandbox, self.pulled.clone(), &volumes, folder).await?;
        report("True")?;
        if pod["metadata"]["labels"]["istio"] == "ingressgateway" {
            self.gateway.send_replace((address, 80).into());
        }
        Ok(running)
    }

    /// Spreads each ReplicaSet over two zones.
    fn zone_for(&self, pod: &Value) -> &'static str {
        let owner = |pod: &Value| pod["metadata"]["ownerReferences"][0]["uid"].clone();
        let siblings = self.pods.values().filter(|other| owner(&other.manifest) == owner(pod));
        ["region.a", "region.b"][siblings.count() % 2]
    }

    /// In place of DNS. Sidecars take the calls to cluster addresses, but for their own to istiod.
    fn hosts(&self, api: &ApiServer) -> Result<String> {
        let mut hosts = String::from("127.0.0.1 localhost\n");
        for istiod in self.pods("istiod") {
            let revision = text(&istiod.manifest["metadata"]["labels"]["istio.io/rev"]);
            let service = format!("istiod-{revision}").replace("-default", "");
            hosts += &format!("{} {service}.istio-system.svc\n", istiod.sandbox.address);
        }
        for service in items(&api.get("-n shop services")?["items"]) {
            hosts += &format!(
                "{} {}\n",
                text(&service["spec"]["clusterIP"]),
                text(&service["metadata"]["name"])
            );
        }
        Ok(hosts)
    }
}

/// A pod to start or to stop, `Some(None)` once all is rolled out, or `None` while controllers work.
fn next_change(api: &ApiServer, running: &BTreeMap<String, Pod>) -> Result<Option<Option<Value>>> {
    let list = api.get("deployments,pods --all-namespaces")?;
    let (pods, deployments): (Vec<_>, Vec<_>) =
        items(&list["items"]).iter().partition(|item| item["kind"] == "Pod");
    let is_due = |pod: &&Value| {
        let metadata = &pod["metadata"];
        running.contains_key(text(&metadata["name"])) != metadata["deletionTimestamp"].is_null()
    };
    let is_rolled_out = |deployment: &Value| {
        let status = &deployment["status"];
        status["observedGeneration"] == deployment["metadata"]["generation"]
            && ["replicas", "updatedReplicas", "readyReplicas"]
                .iter()
                .all(|count| status[count] == deployment["spec"]["replicas"])
    };
    Ok(match pods.into_iter().find(is_due) {
        Some(pod) => Some(Some(pod.clone())),
        None => deployments.into_iter().all(is_rolled_out).then_some(None),
    })
}
