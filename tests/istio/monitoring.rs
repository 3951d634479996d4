//! The dashboard and the alerts, on what a real Prometheus scrapes from real Envoys.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context, Result};
use jwt_split_harness::{Hop, Issuer, Protocol, Request, RunningHop, filter, wait_for};
use jwt_split_tests::fixtures::{self, echo};
use jwt_split_tests::{envoys, istio};
use serde_json::{Value, json};

use crate::checkout::{Checkout, ROOT};
use crate::mesh::Mesh;
use crate::servers::{Prometheus, Registry};
use crate::tools::{items, text, yaml_documents};

#[tokio::test]
#[ignore = "needs prometheus, kubectl, docker-registry and skopeo"]
async fn every_dashboard_query_gives_a_number() -> Result<()> {
    let (hop, request) = (installed().await?, echo(Protocol::Grpc, &fixtures::token()?)?);
    let pods = [("shop", &hop.egress), ("shop", &hop.ingress)];
    let prometheus = Prometheus::start(&pods, &file("alerts.yaml")).await?;
    let source = fs::read_to_string(file("dashboard.json"))?;
    let dashboard: Value = serde_json::from_str(&source)?;

    for panel in items(&dashboard["panels"]) {
        let is_headline = panel["type"] == "stat" && panel["title"] != "Wrong configurations";
        for target in items(&panel["targets"]) {
            let query = text(&target["expr"]);
            let query = query.replace("$namespace", "shop").replace("$__rate_interval", "5m");
            // One series that does not exist empties the whole result.
            wait_for(&query, async || {
                hop.client.send(&request).await?;
                let series = prometheus.query(&query).await?;
                let value = series.first().and_then(|one| text(&one["value"][1]).parse().ok());
                Ok(value
                    .filter(|&value: &f64| if is_headline { value > 0.0 } else { value >= 0.0 }))
            })
            .await?;
        }
    }

    let variable = text(&dashboard["templating"]["list"][1]["query"]);
    let selector =
        variable.strip_prefix("label_values(").and_then(|rest| rest.strip_suffix(", namespace)"));
    let series = prometheus.query(selector.context("not a list of namespaces")?).await?;
    assert_eq!(series[0]["metric"]["namespace"], "shop");

    let shown = prometheus.query(r#"{__name__=~"jwt_split_(egress_.*|ingress_re.*)"}"#).await?;
    assert!(!shown.is_empty());
    for name in shown.iter().map(|series| text(&series["metric"]["__name__"])) {
        assert!(source.contains(name), "the dashboard leaves out {name}");
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs prometheus, kubectl, docker-registry and skopeo"]
async fn each_alert_rises_for_its_own_trouble_only() -> Result<()> {
    let (issuer, tokens) = fixtures::users(30)?;
    let request = echo(Protocol::Grpc, &tokens[0])?;
    let forcing = |mut config: Value| {
        config["negotiate"] = false.into();
        [filter::egress(&config)]
    };
    let ingress = || [filter::ingress(&json!({}))];
    let trained = json!({"dictionaries": [fixtures::train(&tokens)?]});
    let guard = istio::jwt_authn(&Issuer::jwks([&issuer]));
    let troubles = [
        ("JwtSplitWrongConfiguration", Hop::split(&json!({"no_such_key": 1})), request.clone()),
        ("JwtSplitCannotRejoin", Hop::with_filters(forcing(trained), ingress()), request.clone()),
        (
            "JwtSplitDamagedTokens",
            Hop::with_filters([], ingress()),
            echo(Protocol::Grpc, "split1.cut")?,
        ),
        ("JwtSplitIngressMissing", Hop::with_filters(forcing(json!({})), [guard]), request.clone()),
        ("JwtSplitSavesLittle", Hop::split(&json!({"format": "parts"})), request.clone()),
    ];
    // Each namespace is named after the alert that it should raise.
    let expected: BTreeSet<_> =
        troubles.iter().map(|(name, ..)| [*name; 2].map(String::from)).collect();
    let rules = yaml_documents(&fs::read_to_string(file("alerts.yaml"))?)?;
    assert_eq!(items(&rules[0]["groups"][0]["rules"]).len(), expected.len());

    let mut namespaces: Vec<(_, _, Request)> = vec![("healthy", installed().await?, request)];
    for (name, hop, request) in troubles {
        namespaces.push((name, hop.with_options(&envoys::default()?).start().await?, request));
    }
    let pods =
        namespaces.iter().flat_map(|(name, hop, _)| [(*name, &hop.egress), (*name, &hop.ingress)]);
    let prometheus = Prometheus::start(&pods.collect::<Vec<_>>(), &file("alerts.yaml")).await?;

    let alerts = wait_for("every alert", async || {
        for (_, hop, request) in &namespaces {
            hop.client.send(request).await?;
        }
        let alerts = items(&prometheus.api("alerts").await?["alerts"]).to_vec();
        Ok(Some(alerts).filter(|alerts| raised(alerts).is_superset(&expected)))
    });
    let alerts = alerts.await?;
    assert_eq!(raised(&alerts), expected);
    for alert in &alerts {
        let summary = text(&alert["annotations"]["summary"]);
        assert!(summary.contains(text(&alert["labels"]["namespace"])), "{summary}");
    }
    Ok(())
}

/// The base, with the modules from a registry.
async fn installed() -> Result<RunningHop> {
    let registry = Registry::start().await?;
    let resources = Checkout::pushed_to(&registry)?.render("istio")?;
    let hop = Mesh::bare_hop(&envoys::default()?);
    Mesh::new(hop, &resources, &|url| registry.pull(url).map(Some))?.hop.start().await
}

fn raised(alerts: &[Value]) -> BTreeSet<[String; 2]> {
    let labels =
        |alert: &Value| ["alertname", "namespace"].map(|name| text(&alert["labels"][name]).into());
    alerts.iter().map(labels).collect()
}

fn file(name: &str) -> String {
    format!("{ROOT}/istio/monitoring/{name}")
}
