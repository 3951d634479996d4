//! Modules that a proxy cannot get.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use http::Response;
use http_body_util::Full;
use jwt_split_harness::{Body, Server, modules, wait_for};
use serde_json::json;

use super::network::NODE;
use super::operator::Operator;
use crate::checkout::{PINS, PLUGINS_ONLY, RECOMMENDED};

super::in_clusters! {
    failed_pulls_of_the_recommended_install: async |operator| failed_pulls(operator, RECOMMENDED).await,
    failed_pulls_of_plugins_only: async |operator| failed_pulls(operator, PLUGINS_ONLY).await,
    a_new_pod_waits_for_other_plugins_though_the_egress_pull_fails: other_plugins,
}

async fn failed_pulls(mut operator: Operator, folder: &str) -> Result<()> {
    images_come_late(&mut operator, folder).await?;
    let pins = operator.checkout.read(PINS)?;
    for side in ["egress", "ingress"] {
        // An upgrade to an image that was never pushed.
        operator.checkout.edit(PINS, &operator.digest(side)?, &"1".repeat(64))?;
        apply_without_image(&mut operator, folder, side).await?;
        let failures = operator.cluster.failures(&format!("no {side} image")).await?;
        // Callers ahead of the router sent these before they saw that the filter was gone.
        let may_refuse = side == "ingress" && folder == PLUGINS_ONLY;
        let is_refusal = |failure: &String| failure.contains("has no ingress filter");
        ensure!(failures.iter().all(|failure| may_refuse && is_refusal(failure)), "{failures:?}");

        fs::write(operator.checkout.path(PINS), &pins)?;
        operator.apply(folder).await?;
        operator.until_compressed().await?;
        operator.cluster.no_call_failed("the old pins again").await?;
    }
    Ok(())
}

/// A registry that lacks the images at the install, and for a new pod, and then gets them.
async fn images_come_late(operator: &mut Operator, folder: &str) -> Result<()> {
    operator.checkout.edit(PINS, "/mesh/", "/mesh/late/")?;
    apply_without_image(operator, folder, "egress").await?;
    operator.restart("frontend").await?;
    ensure!(operator.cluster.proxy("frontend")?.log()?.contains("cannot fetch Wasm module"));
    add_policy(operator)?;
    wait_for("the new policy", async || Ok(has_policy(operator)?.then_some(()))).await?;
    operator.cluster.no_call_failed("no image").await?;

    operator.checkout.push(&format!("{}/late", operator.registry()))?;
    operator.cluster.no_call_failed("images, but no new pull").await?;
    assert_eq!(operator.count("frontend", "egress_rewritten").await?, 0);
    operator.kubectl(
        "annotate wasmplugins,trafficextensions,envoyfilters -A -l app.kubernetes.io/name=jwt-split \
         --overwrite jwt-split.istio.io/pull=1",
    )?;
    operator.cluster.sync().await?;
    operator.until_compressed().await?;
    operator.cluster.no_call_failed("pulled again").await
}

async fn apply_without_image(operator: &mut Operator, folder: &str, side: &str) -> Result<()> {
    match (folder, side) {
        (RECOMMENDED, "egress") => {
            operator.until_egress_fails(|| operator.begin_to_apply(folder)).await
        }
        _ => operator.apply(folder).await,
    }
}

/// When Envoy refuses an extension it stops waiting for all, and a filter that it lacks answers 500.
async fn other_plugins(mut operator: Operator) -> Result<()> {
    let slow = Server::custom(async |_| {
        tokio::time::sleep(Duration::from_secs(5)).await;
        Response::new(Body::new(Full::from(modules::INGRESS)))
    });
    let slow = slow.await?;
    let url = format!("http://{NODE}:{}/theirs.wasm", slow.address().port());
    let plugin = json!({
        "apiVersion": "extensions.istio.io/v1alpha1",
        "kind": "WasmPlugin",
        "metadata": {"name": "theirs"},
        "spec": {"url": url, "match": [{"mode": "SERVER"}]},
    });
    operator.cluster.api.send("-n shop apply", &plugin.to_string())?;
    operator.restart("frontend").await?;
    operator.cluster.no_call_failed("their plugin alone").await?;

    operator.checkout.edit(PINS, &operator.digest("egress")?, &"1".repeat(64))?;
    apply_without_image(&mut operator, RECOMMENDED, "egress").await?;
    operator.restart("frontend").await?;
    operator.cluster.no_call_failed("a new pod").await?;

    let mut control = operator.cluster.api.get("-n istio-system envoyfilter jwt-split-egress")?;
    let patches = control["spec"]["configPatches"].as_array_mut().context("no patches")?;
    patches.retain(|patch| patch["applyTo"] != "CLUSTER");
    operator.cluster.api.send("replace", &control.to_string())?;
    operator.restart("frontend").await?;
    let failures = operator.cluster.failures("a new pod that pulls no earlier than theirs").await?;
    ensure!(!failures.is_empty(), "the control failed no call");
    println!("{}", failures[0]);
    Ok(())
}

fn add_policy(operator: &Operator) -> Result<()> {
    let policy = "apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: no-admin }
spec: { action: DENY, rules: [{ to: [{ operation: { ports: ['7070'], paths: [/admin] } }] }] }";
    operator.cluster.api.send("-n shop apply", policy).map(drop)
}

fn has_policy(operator: &Operator) -> Result<bool> {
    Ok(operator.cluster.proxy("cart")?.listeners()?.to_string().contains("no-admin"))
}
