//! The panels outside the trial, and the series that they read.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context, Result};
use jwt_split_harness::{Protocol, wait_for};
use jwt_split_tests::fixtures::{self, echo};
use serde_json::Value;

use super::{Dashboard, file, installed, scrape};
use crate::checkout::{NATIVE, RECOMMENDED};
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
    let hop = installed(RECOMMENDED, None).await?;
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

    let shown = prometheus
        .query(r#"{__name__=~"jwt_split_(egress_.*|ingress_(re|store|tokens|taught|dict|lessons).*)"}"#)
        .await?;
    assert!(!shown.is_empty());
    let source = fs::read_to_string(file("dashboard.json"))?;
    for name in shown.iter().map(|series| text(&series["metric"]["__name__"])) {
        assert!(source.contains(name), "the dashboard leaves out {name}");
    }

    // From here on every request is a reference.
    let share = Dashboard::of("shop", "3s")?.query("Share compressed", "compressed")?;
    wait_for("references alone to count as all compressed", async || {
        hop.client.send(&request).await?;
        let inline = "sum(rate(jwt_split_egress_rewritten_inline_total[3s]))";
        let series = prometheus.query(&format!("({share}) == 1 and {inline} == 0")).await?;
        Ok(series.into_iter().next())
    })
    .await?;
    Ok(())
}

#[tokio::test]
#[ignore = "needs prometheus and kubectl"]
async fn the_native_module_has_the_series_of_the_wasm_filters() -> Result<()> {
    let (wasm, native) = (installed(RECOMMENDED, None).await?, installed(NATIVE, None).await?);
    let prometheus = scrape([("wasm", &wasm), ("native", &native)]).await?;
    let all_are_scraped = async || Ok(prometheus.query("sum(up) == 4").await?.pop());
    wait_for("a scrape of every pod", all_are_scraped).await?;

    let series = async |namespace: &str| -> Result<BTreeSet<String>> {
        // Envoy's own series for Wasm, and for the default RBAC filter, hold the plugin's name too.
        let names = r#"__name__=~".*jwt_split_.*", __name__!~"envoy_(wasm|extension_config)_.*""#;
        let query = format!(r#"{{{names}, namespace="{namespace}"}}"#);
        let without_target = |mut series: Value| {
            for label in ["instance", "namespace", "pod"] {
                series["metric"][label].take();
            }
            series["metric"].to_string()
        };
        Ok(prometheus.query(&query).await?.into_iter().map(without_target).collect())
    };
    let expected = series("wasm").await?;
    assert!(expected.iter().any(|series| series.contains("\"jwt_split_ingress_store_bytes")));
    assert_eq!(series("native").await?, expected);
    Ok(())
}
