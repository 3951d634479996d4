//! Modules that a proxy cannot get.

use std::fs;

use anyhow::{Result, ensure};
use jwt_split_harness::wait_for;

use super::operator::Operator;
use crate::checkout::{
    BASE, CUSTOM_AUTHORIZER, NATIVE, PER_CONNECTION, PINS, RECOMMENDED, TRAFFIC_EXTENSION, UPSTREAM,
};

super::in_clusters! {
    failed_pulls_of_the_base: async |operator| failed_pulls(operator, BASE).await,
    failed_pulls_per_connection: async |operator| failed_pulls(operator, PER_CONNECTION).await,
    failed_pulls_of_the_recommended_install: async |operator| failed_pulls(operator, RECOMMENDED).await,
    failed_pulls_of_traffic_extensions: async |operator| failed_pulls(operator, TRAFFIC_EXTENSION).await,
    failed_pulls_with_a_custom_authorizer: async |operator| failed_pulls(operator, CUSTOM_AUTHORIZER).await,
    a_missing_native_module: missing_native_module,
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
        let may_refuse = side == "ingress" && !UPSTREAM.contains(&folder);
        let is_refusal = |failure: &String| failure.contains("has no ingress filter");
        ensure!(failures.iter().all(|failure| may_refuse && is_refusal(failure)), "{failures:?}");

        fs::write(operator.checkout.path(PINS), &pins)?;
        operator.apply(folder).await?;
        operator.until_split().await?;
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
    operator.until_split().await?;
    operator.cluster.no_call_failed("pulled again").await
}

async fn apply_without_image(operator: &mut Operator, folder: &str, side: &str) -> Result<()> {
    operator.begin_to_apply(folder)?;
    match (folder, side) {
        // What istio-agent sends in the module's place cannot run upstream.
        (PER_CONNECTION | RECOMMENDED, "egress") => operator.cluster.until_refused("rbac").await,
        _ => operator.cluster.sync().await,
    }
}

/// Calls go on, but the pod keeps its listeners, and so its policies, until it is mended.
async fn missing_native_module(mut operator: Operator) -> Result<()> {
    operator.apply(NATIVE).await?;
    let pod = operator.cluster.proxy("cart")?.pod_name().to_owned();
    operator.kubectl(&format!("-n shop label pod {pod} jwt-split=native"))?;
    if operator.cluster.istio < 31 {
        operator.cluster.sync().await?;
        return operator.cluster.no_call_failed("a proxy that is too old").await;
    }
    operator.cluster.until_refused("Failed to load dynamic module").await?;
    operator.cluster.no_call_failed("a label with no mount").await?;

    add_policy(&operator)?;
    operator.cluster.until_refused("Error adding/updating listener").await?;
    ensure!(!has_policy(&operator)?);

    operator.kubectl(&format!("-n shop label pod {pod} jwt-split-"))?;
    wait_for("the new policy", async || Ok(has_policy(&operator)?.then_some(()))).await?;
    operator.cluster.no_call_failed("the label taken off").await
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
