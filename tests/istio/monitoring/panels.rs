//! The panels outside the trial, and the series that they read.

use std::fs;

use anyhow::{Context, Result};
use jwt_split_harness::{Protocol, wait_for};
use jwt_split_tests::fixtures::{self, echo};

use super::{Dashboard, file, installed, scrape};
use crate::pods::Pods;
use crate::tools::{items, text};

/// The panels and the lines that a healthy hop with references must take above zero.
const IN_USE: [&str; 7] = [
    "Bytes sent a request, by destination",
    "Bytes received a request, by destination",
    "Size after compression",
    "Share compressed",
    "removed",
    "references",
    "largest cache",
];

#[tokio::test]
#[ignore = "needs prometheus and kubectl"]
async fn every_query_gives_a_number() -> Result<()> {
    every_query(&Pods::default(), "").await?;
    every_query(&Pods::default().natively(), "envoy_wasmcustom_").await
}

/// `prefix` is what Envoy puts before the names of these pods' series.
async fn every_query(pods: &Pods, prefix: &str) -> Result<()> {
    let hop = installed(pods, None).await?;
    let request = echo(Protocol::Grpc, &fixtures::token()?)?;
    let prometheus = scrape([("shop", &hop)]).await?;
    let dashboard = Dashboard::of("shop", "5m")?;

    for panel in items(&dashboard.json["panels"]) {
        for target in items(&panel["targets"]) {
            let query = dashboard.as_sent(target);
            let names = [&panel["title"], &target["legendFormat"]];
            let is_in_use = names.iter().any(|name| IN_USE.contains(&text(name)));
            // One series that does not exist empties the whole result.
            wait_for(&query, async || {
                hop.client.send(&request).await?;
                let value = prometheus.number(&query).await?;
                Ok(value.filter(|&value| value > 0.0 || (value == 0.0 && !is_in_use)))
            })
            .await?;
        }
    }

    let variable = text(&dashboard.json["templating"]["list"][1]["query"]);
    let selector =
        variable.strip_prefix("label_values(").and_then(|rest| rest.strip_suffix(", namespace)"));
    let series = prometheus.query(selector.context("not a list of namespaces")?).await?;
    assert_eq!(series[0]["metric"]["namespace"], "shop");

    let names = "jwt_split_(egress_.*|ingress_(re|store|tokens|taught|dict|lessons).*)";
    let shown = prometheus.query(&format!(r#"{{__name__=~"{prefix}{names}"}}"#)).await?;
    assert!(!shown.is_empty());
    let source = fs::read_to_string(file("dashboard.json"))?;
    for name in shown.iter().map(|series| text(&series["metric"]["__name__"])) {
        assert!(source.contains(name), "the dashboard leaves out {name}");
    }

    // From here on every request is a reference.
    let share = Dashboard::of("shop", "3s")?.query("Share compressed", "compressed")?;
    wait_for("references alone to count as all compressed", async || {
        hop.client.send(&request).await?;
        let inline = format!("sum(rate({prefix}jwt_split_egress_rewritten_inline_total[3s]))");
        let series = prometheus.query(&format!("({share}) == 1 and {inline} == 0")).await?;
        Ok(series.into_iter().next())
    })
    .await?;
    Ok(())
}
