//! A cluster with Istio, a gateway and a shop, under load.

use std::fs;
use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jwt_split_harness::{Algorithm, Client, Issuer, Process, wait_for, workload};
use serde_json::{Map, Value, json};

use super::images::Images;
use super::kubelet::Kubelet;
use super::load::{BEARER, COOKIE, Load};
use super::proxy::Proxy;
use crate::servers::{ApiServer, Registry};
use crate::tools::{items, run};

pub(super) const GATEWAY: &str = "istio-ingressgateway";
pub(super) const PROXIES: [&str; 3] = [GATEWAY, "frontend", "cart"];
pub(super) const SIDECARS: [&str; 2] = ["frontend", "cart"];

/// The chart's defaults, but for the filters that only Istio's own build of Envoy has.
const ISTIOD_VALUES: &str = "telemetry.enabled=false,env.PILOT_ENABLE_METADATA_EXCHANGE=false,\
    env.PILOT_ENABLE_ALPN_FILTER=false";

/// What Istio's ambient profile gives istiod, less the listeners for other networks.
const AMBIENT_VALUES: &str = "--set env.PILOT_ENABLE_AMBIENT=true \
    --set env.AMBIENT_ENABLE_MULTI_NETWORK_WAYPOINT=false \
    --set-string meshConfig.defaultConfig.proxyMetadata.ISTIO_META_ENABLE_HBONE=true";

/// Few enough for a 64 KiB HPACK table to hold their tokens.
const USERS: u64 = 48;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Profile {
    Sidecars,
    /// Tokens travel in cookies, and no proxy verifies them.
    Cookies,
    /// Proxies speak HBONE, and istiod deploys waypoints. There is no ztunnel.
    Ambient,
}

pub(super) struct Cluster {
    pub(super) load: Load,
    kubelet: Kubelet,
    _controllers: Process,
    pub(super) api: ApiServer,
    pub(super) registry: Registry,
    pub(super) issuer: Issuer,
    pub(super) tokens: Vec<String>,
    /// The `x` of Istio 1.x.
    pub(super) istio: u32,
}

impl Cluster {
    /// Pods' logs go to `folder`.
    pub(super) async fn start(
        images: &'static Images,
        profile: Profile,
        folder: &Path,
    ) -> Result<Self> {
        let (api, registry) = (ApiServer::without_istio().await?, Registry::start().await?);
        let controllers = api.start_controllers().await?;
        let mut kubelet = Kubelet::register(&api, images, folder.into())?;
        let mut install = async |manifests: &str| {
            api.send("apply --server-side", manifests)?;
            kubelet.settle(&api, &registry).await
        };
        install(&images.render("base", "base", "")?).await?;
        if profile == Profile::Ambient {
            install(&fs::read_to_string(&images.gateway_api)?).await?;
            install(&istiod(images, AMBIENT_VALUES)?).await?;
            install(include_str!("stock-envoy.yaml")).await?;
        } else {
            install(&istiod(images, "")?).await?;
        }
        install(&images.render(GATEWAY, "gateway", "")?).await?;

        let issuer = Issuer::new(Algorithm::RS256)?;
        api.run("label namespace shop istio-injection=enabled")?;
        api.send("-n shop apply", include_str!("shop.yaml"))?;
        let carrier = if profile == Profile::Cookies {
            api.run("-n shop delete authorizationpolicy customers")?;
            COOKIE
        } else {
            api.send("-n shop apply", &request_authentication(&issuer))?;
            BEARER
        };
        kubelet.settle(&api, &registry).await?;

        let tokens = workload::tokens(&issuer, 0..USERS)?;
        let gateway = kubelet.gateway.subscribe();
        let client = Client::new(*gateway.borrow());
        let succeeds = async || Ok(carrier.call(&client, &tokens[0]).await?.is_ok().then_some(()));
        wait_for("the first call", succeeds).await?;
        let (load, istio) = (Load::start(&gateway, &tokens, carrier), images.istio);
        Ok(Self { load, kubelet, _controllers: controllers, api, registry, issuer, tokens, istio })
    }

    pub(super) fn proxy(&self, app: &str) -> Result<Proxy<'_>> {
        self.kubelet.pod(app).map(Proxy)
    }

    pub(super) fn proxies<'a>(&'a self, app: &'a str) -> impl Iterator<Item = Proxy<'a>> {
        self.kubelet.pods(app).map(Proxy)
    }

    /// Puts a stand-in for Istio's proxy image in the registry, and gives its name.
    pub(super) fn push_proxy_image(&self) -> Result<String> {
        self.kubelet.images.push_proxy(&self.registry)
    }

    /// Starts one more istiod.
    pub(super) async fn add_revision(&mut self, revision: &str) -> Result<()> {
        self.apply_istiod(&format!("--set revision={revision}")).await
    }

    /// Applies Istio's own chart with these further flags for Helm.
    pub(super) async fn apply_istiod(&mut self, flags: &str) -> Result<()> {
        self.api.send("apply --server-side", &istiod(self.kubelet.images, flags)?)?;
        self.roll_out().await
    }

    pub(super) fn gateway(&self) -> SocketAddr {
        *self.kubelet.gateway.borrow()
    }

    /// Replaces the pods whose Deployment has changed.
    pub(super) async fn roll_out(&mut self) -> Result<()> {
        self.kubelet.settle(&self.api, &self.registry).await
    }

    /// Waits for what `istioctl proxy-status` would call in sync.
    pub(super) async fn sync(&mut self) -> Result<()> {
        // Longer than istiod waits for more changes before it pushes one.
        tokio::time::sleep(Duration::from_secs(1)).await;
        let is_acked =
            |state: &Value| state["sent"] == state["acked"] && state["lastError"].is_null();
        let mut states = Vec::new();
        let outcome = wait_for("proxies in sync", async || {
            tokio::time::sleep(Duration::from_millis(100)).await;
            states.clear();
            for istiod in self.kubelet.pods("istiod") {
                let mut curl = istiod.sandbox.command("curl");
                let status =
                    run(curl.args(["--silent", "--noproxy", "*", "localhost:15014/debug/syncz"]))?;
                let proxies: Value = serde_json::from_str(&status)?;
                let resources =
                    items(&proxies).iter().filter_map(|proxy| proxy["resources"].as_object());
                states.extend(resources.flat_map(Map::values).cloned());
            }
            Ok(states.iter().all(is_acked).then_some(()))
        });
        outcome.await.with_context(|| format!("istiod reports {}", json!(states)))
    }

    /// Lets the load run on, and fails if any call has failed since the last step.
    pub(super) async fn no_call_failed(&mut self, step: &str) -> Result<()> {
        let failures = self.failures(step).await?;
        ensure!(failures.is_empty(), "{step}: calls failed, the first with {}", failures[0]);
        Ok(())
    }

    /// Lets the load run on, and gives the calls that have failed since the last step.
    pub(super) async fn failures(&mut self, step: &str) -> Result<Vec<String>> {
        self.load.advance(100).await?;
        self.kubelet.check()?;
        let tally = self.load.take();
        println!("{step}: {} of {} calls failed", tally.failures.len(), tally.calls);
        Ok(tally.failures)
    }
}

fn istiod(images: &Images, flags: &str) -> Result<String> {
    let flags = format!("--set {ISTIOD_VALUES} {flags}");
    images.render("istiod", "istio-control/istio-discovery", &flags)
}

/// For every pod of the namespace that it is applied to.
pub(super) fn request_authentication(issuer: &Issuer) -> String {
    let jwks = Issuer::jwks([issuer]).to_string();
    let rule = json!({"issuer": workload::ISSUER, "jwks": jwks, "forwardOriginalToken": true});
    let resource = json!({
        "apiVersion": "security.istio.io/v1",
        "kind": "RequestAuthentication",
        "metadata": {"name": "shop"},
        "spec": {"jwtRules": [rule]},
    });
    resource.to_string()
}
