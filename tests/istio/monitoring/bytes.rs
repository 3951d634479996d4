//! The dashboard's bytes against a tap between the sidecars.

use anyhow::{Context, Result, ensure};
use jwt_split_harness::{
    Algorithm, Codec, Hop, Issuer, Options, RunningHop, filter, wait_for, workload,
};
use jwt_split_tests::{envoys, istio};
use serde_json::{Value, json};

use super::{Dashboard, keep_byte_counters, scrape};
use crate::pods::Pods;

const USERS: u64 = 300;
const ENDPOINTS: usize = 10;
/// As many again come first, in which the caller learns and the HPACK tables fill.
const CALLS: usize = 2400;

#[tokio::test]
#[ignore = "needs prometheus"]
async fn they_match_a_tap_with_istios_defaults() -> Result<()> {
    let mut hop = Pods::default().bare_hop()?;
    hop.egress.cluster()["lb_policy"] = "LEAST_REQUEST".into();
    compare(hop, &json!({})).await
}

/// Here HPACK indexes most whole tokens, so the characters removed say nothing of the wire.
#[tokio::test]
#[ignore = "needs prometheus"]
async fn they_match_a_tap_where_hpack_indexes_whole_tokens() -> Result<()> {
    let oghttp2 = envoys::pinned("1.39.3", Codec::Oghttp2)?;
    let options = Options { hpack_table_size: 65536, ..oghttp2 };
    let mut hop = Pods::default().bare_hop()?.with_options(&options);
    hop.egress.balance_by_hash();
    let mut config = json!({});
    config["references"] = true.into();
    compare(hop, &config).await
}

/// Sends the same calls over `control`, and over a copy that has the filters.
async fn compare(mut control: Hop, config: &Value) -> Result<()> {
    control.endpoints = ENDPOINTS;
    keep_byte_counters(&mut control.egress)?;
    let mut compressing = control.clone();
    compressing.egress.filters.push(filter::egress(config));
    compressing.ingress.filters.push(filter::ingress(config));
    let (control, compressing) = tokio::try_join!(control.start(), compressing.start())?;

    let tokens = workload::tokens(&Issuer::new(Algorithm::RS256)?, 0..USERS)?;
    let calls = workload::requests(&tokens, 2 * CALLS)?;
    let replay = async |calls| tokio::try_join!(control.replay(calls), compressing.replay(calls));
    replay(&calls[..CALLS]).await?;
    // Each namespace is named after its group in the trial.
    let groups: [(_, &RunningHop); 2] = [("control", &control), ("compressing", &compressing)];
    let prometheus = scrape(groups).await?;
    let until_scraped = async |calls: usize| {
        // The first scrape that has the last request may lack its response.
        let requests = r#"envoy_cluster_upstream_rq_total{pod="frontend-0"} offset 2s"#;
        let query = format!("count({requests} >= {calls}) == 2");
        wait_for(&query, async || prometheus.number(&query).await).await
    };
    until_scraped(CALLS).await?;
    let traffic: [_; 2] = replay(&calls[CALLS..]).await?.into();
    until_scraped(2 * CALLS).await?;

    let read = async |query: String| prometheus.number(&query).await?.context(query);
    let trial = Dashboard::of("control|compressing", "10m")?;
    let mut saved = [0.0; 2];
    for (((group, _), traffic), sign) in groups.into_iter().zip(traffic).zip([1.0, -1.0]) {
        let dashboard = Dashboard::of(group, "10m")?;
        let [sent, received] =
            [traffic.request_bytes, traffic.response_bytes].map(|all| all as f64 / CALLS as f64);
        for (direction, tapped) in [("sent", sent), ("received", received)] {
            let shown = read(dashboard.bytes(direction, &istio::cluster("cart"))?).await?;
            agree(&format!("{group}, {direction}"), shown, tapped)?;
        }
        let shown = read(trial.query("Bytes a request", group)?).await?;
        agree(&format!("{group}, in the trial"), shown, sent + received)?;
        saved = [saved[0] + sign * shown, saved[1] + sign * (sent + received)];
        ensure!(read(trial.query("Requests a pod", group)?).await? > 0.0);
    }
    agree("saved", saved[0], saved[1])?;
    let money = read(trial.query("Money a month", "traffic saved")?).await?;
    assert_eq!(money.signum(), saved[1].signum());

    let removed = read(trial.query("Token characters removed, before HPACK", "removed")?).await?;
    let rate = read(trial.query("Requests a pod", "compressing")?).await?;
    println!("characters removed a request: {:.0}", removed / rate);
    Ok(())
}

fn agree(what: &str, shown: f64, tapped: f64) -> Result<()> {
    let figures = format!("{what}: the dashboard shows {shown:.1} bytes, and the tap {tapped:.1}");
    println!("{figures}");
    ensure!((shown / tapped - 1.0).abs() < 0.05, figures);
    Ok(())
}
