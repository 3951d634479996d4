//! The steps of docs/monitoring.md, with the dashboard's own queries on a real Prometheus.

use anyhow::{Result, ensure};
use jwt_split_harness::wait_for;
use jwt_split_tests::istio;
use serde_json::json;

use super::operator::Operator;
use crate::monitoring::{Dashboard, byte_counters, file};
use crate::servers::Prometheus;

super::in_clusters! { sidecars_export_the_bytes_of_a_trial: trial }

/// The one pod of `frontend` starts in the control, joins the compressing group, and leaves it.
async fn trial(mut operator: Operator) -> Result<()> {
    keep_byte_counters(&mut operator).await?;
    let [frontend, cart] = [operator.cluster.proxy("frontend")?, operator.cluster.proxy("cart")?];
    let pods =
        [&frontend, &cart].map(|pod| ("shop", pod.pod_name(), (pod.address(), 15020).into()));
    let prometheus = Prometheus::start(&pods, &file("alerts.yaml")).await?;
    let dashboard = Dashboard::of("shop", "10s")?;
    let read = async |query: &str| wait_for(query, async || prometheus.number(query).await).await;
    let [control, compressing] =
        ["control", "compressing"].map(|group| dashboard.query("Bytes a request", group));
    let (control, compressing) = (control?, compressing?);

    let scope = json!({"labels": {"jwt-split": "enabled"}});
    operator.install(&json!({"scope": scope})).await?;
    let [with_tls] = operator.bytes_a_call([["frontend", "cart"]]).await?;
    let sent = read(&dashboard.bytes("sent", &istio::cluster("cart"))?).await?;
    println!("bytes sent a request: {sent:.0} on the dashboard, and {with_tls} on the socket");
    ensure!((sent / with_tls as f64 - 1.0).abs() < 0.05);
    ensure!(read(&dashboard.bytes("received", &istio::cluster("frontend"))?).await? > 0.0);
    // The responses quote the tokens, and do not shrink.
    let threshold = read(&control).await? - sent / 4.0;

    operator.kubectl("-n shop label pods -l app=cart jwt-split=enabled")?;
    operator.kubectl("-n shop label pods -l app=frontend jwt-split=enabled")?;
    operator.until_it_rises(&["frontend"], "egress_learned_used").await?;
    read(&format!("({compressing}) < {threshold} unless ({control})")).await?;
    operator.kubectl("-n shop label pods -l app=frontend jwt-split-")?;
    read(&format!("({control}) > {threshold} unless ({compressing})")).await?;
    operator.kubectl("-n shop label pods -l app=cart jwt-split-")?;
    operator.cluster.sync().await?;
    operator.cluster.no_call_failed("the trial").await
}

/// `cart` gets them by the annotation, and then `frontend` by Istio's own chart.
async fn keep_byte_counters(operator: &mut Operator) -> Result<()> {
    let annotations = json!({"proxy.istio.io/config": byte_counters()?.to_string()});
    let patch = json!({"spec": {"template": {"metadata": {"annotations": annotations}}}});
    operator.kubectl(&format!("-n shop patch deployment cart --patch={patch}"))?;
    operator.cluster.roll_out().await?;

    let flags = format!("-f {} --show-only templates/configmap.yaml", file("byte-counters.yaml"));
    operator.cluster.apply_istiod(&flags).await?;
    operator.cluster.sync().await?;
    operator.restart("frontend").await
}
