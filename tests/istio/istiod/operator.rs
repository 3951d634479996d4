//! The commands that the docs give an operator.

use std::process::Command;
use std::time::Duration;
use std::{array, fs};

use anyhow::{Context, Result, bail, ensure};
use jwt_split_harness::{Client, Runtime, Status, wait_for, workload};
use serde_json::{Value, json};
use tonic::Code;

use super::cluster::{Cluster, GATEWAY, SIDECARS};
use super::load::BEARER;
use super::network::NODE;
use crate::checkout::{Checkout, PINS};
use crate::tools::run;

const PRUNE: &str = "--prune -l app.kubernetes.io/name=jwt-split \
    --prune-allowlist networking.istio.io/v1alpha3/EnvoyFilter \
    --prune-allowlist extensions.istio.io/v1alpha1/WasmPlugin \
    --prune-allowlist extensions.istio.io/v1alpha1/TrafficExtension";

pub(super) struct Operator {
    pub(super) cluster: Cluster,
    pub(super) checkout: Checkout,
}

impl Operator {
    /// With the images pushed.
    pub(super) fn new(cluster: Cluster) -> Result<Self> {
        let operator = Self { cluster, checkout: Checkout::new()? };
        operator.checkout.push(&operator.registry())?;
        Ok(operator)
    }

    pub(super) fn registry(&self) -> String {
        format!("{NODE}:{}/mesh", self.cluster.registry.address().port())
    }

    pub(super) fn kubectl(&self, arguments: &str) -> Result<String> {
        self.cluster.api.kubectl(&self.checkout, arguments)
    }

    /// Runs a script in the checkout, as if it had been pasted.
    pub(super) fn shell(&self, script: &str, variables: &[(&str, &str)]) -> Result<String> {
        run(self
            .checkout
            .command("bash")
            .args(["-e", "-c", script])
            .envs(variables.iter().copied())
            .envs([("SKOPEO_FLAGS", "--dest-tls-verify=false"), ("CRANE_FLAGS", "--insecure")])
            .env("KUBECONFIG", self.cluster.api.kubeconfig())
            .env("HOME", self.checkout.path("")))
    }

    /// Runs `jwt-split ARGUMENTS` on a file that holds `input`.
    pub(super) fn jwt_split(&self, arguments: &str, input: &str) -> Result<String> {
        let file = self.checkout.path("input");
        fs::write(&file, input)?;
        run(Command::new("jwt-split").args(arguments.split_whitespace()).arg(file))
    }

    /// Checks and applies a kustomize folder.
    pub(super) fn begin_to_apply(&self, folder: &str) -> Result<()> {
        self.checkout.cover_as_needed(folder)?;
        self.jwt_split("check", &self.kubectl(&format!("kustomize {folder}"))?)?;
        self.kubectl(&format!("apply -k {folder} {PRUNE}")).map(drop)
    }

    pub(super) async fn apply(&mut self, folder: &str) -> Result<()> {
        self.begin_to_apply(folder)?;
        self.cluster.sync().await
    }

    /// Checks the chart with these values, and installs or upgrades it.
    pub(super) fn begin_to_install(&self, release: &str, values: &Value) -> Result<()> {
        fs::write(self.checkout.path("values.yaml"), values.to_string())?;
        let chart = format!("{release} istio/chart -f values.yaml");
        self.jwt_split("check", &self.helm(&format!("template {chart}"))?)?;
        self.helm(&format!("upgrade --install --reset-values {chart}")).map(drop)
    }

    pub(super) async fn install(&mut self, values: &Value) -> Result<()> {
        self.begin_to_install("jwt-split", values)?;
        self.cluster.sync().await
    }

    pub(super) async fn uninstall(&mut self, release: &str) -> Result<()> {
        self.helm(&format!("uninstall {release}"))?;
        self.cluster.sync().await
    }

    /// Makes a change, and waits until `frontend` has refused what istio-agent sends in place of an
    /// egress module. Its proxy is not in sync after that.
    pub(super) async fn until_egress_fails(
        &self,
        change: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let refusals =
            || anyhow::Ok(self.cluster.proxy("frontend")?.log()?.matches("rbac.v3").count());
        let before = refusals()?;
        change()?;
        wait_for("a refusal", async || Ok((refusals()? > before).then_some(()))).await
    }

    fn helm(&self, arguments: &str) -> Result<String> {
        self.cluster.api.helm(&self.checkout, &format!("{arguments} -n istio-system"))
    }

    /// Which build of the filters the app's proxy has in its listeners, if any.
    pub(super) fn runtime(&self, app: &str) -> Result<Option<Runtime>> {
        let listeners = self.cluster.proxy(app)?.listeners()?.to_string();
        ensure!(listeners.contains("http_filters"));
        Ok(match [".jwt-split-", "jwt-split-native-"].map(|name| listeners.contains(name)) {
            [true, true] => bail!("{app} has both runtimes"),
            [true, _] => Some(Runtime::Wasm),
            [_, is_native] => is_native.then_some(Runtime::Native),
        })
    }

    /// Whether a listener of the app's proxy has anything of ours, if only a guard.
    pub(super) fn is_touched(&self, app: &str) -> Result<bool> {
        Ok(self.cluster.proxy(app)?.listeners()?.to_string().contains("jwt-split"))
    }

    /// The bytes that each `[caller, receiver]` hop carries for a call, over the next calls.
    pub(super) async fn bytes_a_call<const N: usize>(
        &mut self,
        hops: [[&str; 2]; N],
    ) -> Result<[u64; N]> {
        let read = |cluster: &Cluster| -> Result<_> {
            let mut readings = [(0, 0); N];
            for (reading, [caller, receiver]) in readings.iter_mut().zip(hops) {
                let bytes = cluster.proxy(receiver)?.bytes_from(&cluster.proxy(caller)?)?;
                *reading = (bytes, cluster.load.calls());
            }
            Ok(readings)
        };
        let before = read(&self.cluster)?;
        self.cluster.load.advance(500).await?;
        let after = read(&self.cluster)?;
        Ok(array::from_fn(|hop| (after[hop].0 - before[hop].0) / (after[hop].1 - before[hop].1)))
    }

    /// Replaces the keys that both filters get.
    pub(super) fn configure(&self, keys: &Value) -> Result<()> {
        let file = "istio/base/both.yaml";
        let text = self.checkout.read(file)?;
        let head = text.split("pluginConfig:").next().unwrap_or_default();
        Ok(fs::write(self.checkout.path(file), format!("{head}pluginConfig:\n    {keys}\n"))?)
    }

    pub(super) fn set_paused(&self, is_paused: bool) -> Result<()> {
        // It is the only boolean there.
        let value = |value: bool| format!(": {value}\n");
        self.checkout.edit("istio/base/egress.yaml", &value(!is_paused), &value(is_paused))
    }

    /// What is pinned for `egress` or `ingress`.
    pub(super) fn digest(&self, side: &str) -> Result<String> {
        let pins = self.checkout.read(PINS)?;
        let pin = pins.lines().find(|line| line.starts_with(side));
        Ok(pin.and_then(|pin| pin.split_once("@sha256:")).context("no pin")?.1.into())
    }

    /// Trains on the unsigned tokens of these users.
    pub(super) fn train(&self, users: std::ops::Range<u64>) -> Result<String> {
        let tokens = workload::tokens(&self.cluster.issuer, users)?;
        let unsigned: Vec<_> =
            tokens.iter().filter_map(|token| Some(token.rsplit_once('.')?.0)).collect();
        Ok(self.jwt_split("train", &unsigned.join("\n"))?.trim().into())
    }

    /// Pushes Istio's proxy image with the native module, and gives the new image's name.
    pub(super) fn push_native_image(&self) -> Result<String> {
        self.checkout.push_native(&self.registry(), &self.cluster.push_proxy_image()?)
    }

    /// Gives one workload this proxy image, or with `None` the mesh's, which restarts it.
    pub(super) async fn set_image(&mut self, app: &str, image: Option<&str>) -> Result<()> {
        let annotations = json!({"sidecar.istio.io/proxyImage": image});
        let patch = json!({"spec": {"template": {"metadata": {"annotations": annotations}}}});
        self.kubectl(&format!("-n {} patch deployment {app} --patch={patch}", namespace(app)))?;
        self.cluster.roll_out().await
    }

    /// Gives these workloads the native image.
    pub(super) async fn go_native(&mut self, apps: &[&str]) -> Result<()> {
        let image = self.push_native_image()?;
        for app in apps {
            self.set_image(app, Some(&image)).await?;
        }
        Ok(())
    }

    pub(super) async fn restart(&mut self, app: &str) -> Result<()> {
        self.kubectl(&format!("-n {} rollout restart deployment {app}", namespace(app)))?;
        self.cluster.roll_out().await
    }

    /// Waits until both sidecars compress.
    pub(super) async fn until_compressed(&mut self) -> Result<()> {
        self.until_it_rises(&SIDECARS, "egress_rewritten").await
    }

    /// The section "Verify": the sidecars compress, and policies hold.
    pub(super) async fn verify(&mut self) -> Result<()> {
        self.until_compressed().await?;
        for (app, counter) in [("frontend", "egress_rewritten"), ("cart", "ingress_rejoined")] {
            self.until_it_rises(&[app], counter).await?;
            let stats =
                self.cluster.proxy(app)?.admin(&format!("stats?filter=jwt_split_{counter}"))?;
            ensure!(
                stats.lines().any(|line| line.contains(counter) && !line.ends_with(": 0")),
                "{app} has {stats}"
            );
        }
        self.jwt_split(
            "check",
            &self.kubectl("get wasmplugins,trafficextensions,envoyfilters -A -o yaml")?,
        )?;

        let (client, token) = (Client::new(self.cluster.gateway()), &self.cluster.tokens[0]);
        // A connection that has been idle since before the install still leads to the old filter
        // chain, which passes one offer on and then closes it.
        BEARER.call(&client, token).await?;
        let received = BEARER.call(&client, token).await?.text();
        ensure!(!received.contains("x-jwt"), "an application received:\n{received}");
        let (unsigned, _) = token.rsplit_once('.').unwrap_or_default();
        let (_, other_signature) = self.cluster.tokens[1].rsplit_once('.').unwrap_or_default();
        let mut guest = workload::claims(0);
        guest["roles"] = json!(["guest"]);
        for (token, code) in [
            (format!("{unsigned}.{other_signature}"), Code::Unauthenticated),
            (self.cluster.issuer.mint(&guest)?, Code::PermissionDenied),
        ] {
            assert_eq!(BEARER.call(&client, &token).await?.status, Status::Grpc(code));
        }
        Ok(())
    }

    /// Waits until Prometheus would see `jwt_split_COUNTER*` rise for each of these.
    pub(super) async fn until_it_rises(&mut self, apps: &[&str], counter: &str) -> Result<()> {
        // Counters lag, so an earlier reading could miss requests from before a change.
        tokio::time::sleep(Duration::from_millis(500)).await;
        for app in apps {
            let before = self.count(app, counter).await?;
            let has_risen = async || {
                self.cluster.load.advance(10).await?;
                Ok((self.count(app, counter).await? > before).then_some(()))
            };
            let outcome = wait_for(&format!("{counter} to rise at {app}"), has_risen).await;
            let counters = || self.cluster.proxy(app)?.admin("stats?usedonly&filter=jwt_split");
            outcome.with_context(|| counters().unwrap_or_default())?;
        }
        Ok(())
    }

    pub(super) async fn count(&self, app: &str, counter: &str) -> Result<u64> {
        Ok(self.cluster.proxy(app)?.metrics().await?.sum(&format!("jwt_split_{counter}")))
    }

    /// The dashboard's "Size after compression", over the next calls.
    pub(super) async fn size_after_compressing(&mut self) -> Result<f64> {
        let mut readings = Vec::new();
        for _ in 0..2 {
            self.cluster.load.advance(60).await?;
            let page = self.cluster.proxy("frontend")?.metrics().await?;
            readings.push(
                ["after", "before"]
                    .map(|side| page.sum(&format!("jwt_split_egress_token_bytes_{side}"))),
            );
        }
        let [after, before] = [0, 1].map(|side| (readings[1][side] - readings[0][side]) as f64);
        Ok(after / before)
    }
}

fn namespace(app: &str) -> &str {
    if app == GATEWAY { "istio-system" } else { "shop" }
}
