//! The steps of docs/monitoring.md, with the dashboard's own queries on a real Prometheus.

use std::time::Duration;

use anyhow::{Result, ensure};
use jwt_split_harness::wait_for;
use jwt_split_tests::istio;
use serde_json::{Value, json};

use super::operator::Operator;
use crate::docs;
use crate::monitoring::{Dashboard, byte_counters, file};
use crate::servers::Prometheus;
use crate::tools::yaml_documents;

super::in_clusters! {
    sidecars_export_the_bytes_of_a_trial: trial,
    the_saving_shows_after_the_install_and_after_a_pause: roll_out,
}

/// With the very commands of docs/install.md and docs/monitoring.md.
async fn roll_out(mut operator: Operator) -> Result<()> {
    let mut annotations = yaml_documents(&docs::snippet("install", "proxyStatsMatcher")?)?;
    annotate(&mut operator, "frontend", &annotations.remove(0)).await?;
    let script = docs::snippet("install", "counters()")?;
    let measure = |operator: &Operator| operator.cluster.proxy("frontend")?.measure(&script);
    let before = measure(&operator)?;
    operator.install(&json!({})).await?;
    operator.until_it_rises(&["frontend"], "egress_learned_used").await?;
    let saved = before - measure(&operator)?;
    ensure!(saved > before / 3.0, "{saved} of {before}");

    let frontend = operator.cluster.proxy("frontend")?;
    let pod = ("shop", frontend.pod_name(), (frontend.address(), 15020).into());
    let prometheus = Prometheus::start(&[pod], &file("alerts.yaml")).await?;
    operator.install(&json!({"config": {"observe_only": true}})).await?;
    tokio::time::sleep(Duration::from_secs(10)).await;
    operator.install(&json!({})).await?;
    let query = docs::snippet("monitoring", "offset")?.replace("5m", "4s").replace("21m", "12s");
    let query = format!("abs(max({query}) / {saved} - 1) < 0.1");
    wait_for(&query, async || prometheus.number(&query).await).await?;
    operator.cluster.no_call_failed("a pause").await
}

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
    annotate(operator, "cart", &annotations).await?;

    let flags = format!("-f {} --show-only templates/configmap.yaml", file("byte-counters.yaml"));
    operator.cluster.apply_istiod(&flags).await?;
    operator.cluster.sync().await?;
    operator.restart("frontend").await
}

async fn annotate(operator: &mut Operator, app: &str, annotations: &Value) -> Result<()> {
    let patch = json!({"spec": {"template": {"metadata": {"annotations": annotations}}}});
    // The arguments are split at spaces.
    let patch = patch.to_string().replace(' ', r"\u0020");
    operator.kubectl(&format!("-n shop patch deployment {app} --patch={patch}"))?;
    operator.cluster.roll_out().await
}
