//! istio/hash-on-token.yaml, on a service with four pods in two zones.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use jwt_split_harness::Client;
use serde_json::{Value, json};

use super::cluster::GATEWAY;
use super::load;
use super::operator::Operator;
use crate::docs;
use crate::tools::{items, text};

const RECIPE: &str = "istio/hash-on-token.yaml";

super::in_clusters! { a_token_stays_with_one_pod_until_that_is_busy: recipe }

async fn recipe(mut operator: Operator) -> Result<()> {
    operator.kubectl("-n shop scale deployment frontend --replicas=4")?;
    operator.kubectl(&format!("-n istio-system scale deployment {GATEWAY} --replicas=2"))?;
    let discovery = "ISTIO_META_ENABLE_SELF_DISCOVERY=true";
    operator.kubectl(&format!("-n istio-system set env deployment {GATEWAY} {discovery}"))?;
    operator.cluster.roll_out().await?;
    operator.checkout.edit(RECIPE, "cart", "frontend")?;
    operator.install(&json!({"config": {"references": true}})).await?;
    operator.kubectl(&format!("apply -f {RECIPE}"))?;
    operator.cluster.sync().await?;
    operator.until_it_rises(&["cart"], "egress_rewritten_reference").await?;
    operator.cluster.no_call_failed("a hash on the token").await?;
    operator.cluster.load.stop().await;

    let tokens = operator.cluster.tokens.clone();
    let (one, all) = (vec![tokens[0].clone(); 64], &tokens);
    assert_eq!(zones_reached(&operator, &one, 1).await?.len(), 1);
    ensure!(zones_reached(&operator, &one, 32).await?.len() > 1, "one pod took a hot token");

    let own = operator.cluster.proxy(GATEWAY)?.zone().to_owned();
    let (hash, zone_aware) =
        (json!({"httpHeaderName": "authorization"}), json!({"minClusterSize": 1}));
    for (policy, stays_in_zone) in [
        (json!({"loadBalancer": {"consistentHash": hash}}), false),
        (json!({"loadBalancer": {"consistentHash": hash}, "outlierDetection": {}}), true),
        (json!({"loadBalancer": {"zoneAwareLbSetting": zone_aware}}), true),
        (
            json!({"loadBalancer": {"zoneAwareLbSetting": zone_aware, "consistentHash": hash}}),
            false,
        ),
    ] {
        let patch = json!([{"op": "replace", "path": "/spec/trafficPolicy", "value": policy}]);
        operator
            .kubectl(&format!("-n shop patch destinationrule frontend --type=json -p={patch}"))?;
        operator.cluster.sync().await?;
        let zones = zones_reached(&operator, all, 1).await?;
        assert_eq!(zones.iter().all(|zone| *zone == own), stays_in_zone, "{policy}: {zones:?}");
    }

    let calls = calls_by_pod(&operator)?;
    let pods = operator.cluster.proxies("frontend").filter(|pod| pod.zone() != own);
    let away: f64 = pods.map(|pod| calls[&pod.address().to_string()]).sum();
    let script = docs::snippet("monitoring", "is_away")?;
    let share = operator.cluster.proxy(GATEWAY)?.measure(&script)?;
    ensure!(away > 0.0 && (share - away / calls.values().sum::<f64>()).abs() < 0.01, "{share}");

    operator.kubectl("-n istio-system delete envoyfilter bounded-load-frontend")?;
    operator.cluster.sync().await?;
    assert_eq!(zones_reached(&operator, &one, 32).await?.len(), 1, "with no bound");
    Ok(())
}

/// Calls with each token through one gateway, so many at once. Gives the zone of each pod reached.
async fn zones_reached(
    operator: &Operator,
    tokens: &[String],
    at_once: usize,
) -> Result<Vec<String>> {
    let client = Client::new((operator.cluster.proxy(GATEWAY)?.address(), 80).into());
    let before = calls_by_pod(operator)?;
    for batch in tokens.chunks(at_once) {
        let call = async |token: &String| client.send(&load::short_call(token)?).await;
        ensure!(try_join_all(batch.iter().map(call)).await?.iter().all(|reply| reply.is_ok()));
    }
    let after = calls_by_pod(operator)?;
    let pods = operator.cluster.proxies("frontend");
    let reached = pods.filter(|pod| {
        let address = pod.address().to_string();
        after.get(&address) != before.get(&address)
    });
    Ok(reached.map(|pod| pod.zone().to_owned()).collect())
}

fn calls_by_pod(operator: &Operator) -> Result<BTreeMap<String, f64>> {
    let clusters = operator.cluster.proxy(GATEWAY)?.admin("clusters?format=json")?;
    let clusters: Value = serde_json::from_str(&clusters)?;
    let clusters = items(&clusters["cluster_statuses"]).iter();
    let hosts = clusters.filter(|one| text(&one["name"]).contains("frontend"));
    let hosts = hosts.flat_map(|one| items(&one["host_statuses"]));
    let calls = |host: &Value| {
        let total = items(&host["stats"]).iter().find(|stat| stat["name"] == "rq_total")?;
        // Envoy leaves out a count of 0.
        let total = text(&total["value"]).parse().unwrap_or(0.0);
        Some((text(&host["address"]["socket_address"]["address"]).to_owned(), total))
    };
    Ok(hosts.filter_map(calls).collect())
}
