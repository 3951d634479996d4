//! The dashboard and the alerts, on what a real Prometheus scrapes from real Envoys.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use jwt_split_core::{Dictionary, packed::pack};
use jwt_split_harness::{Hop, Issuer, Protocol, Request, RunningHop, filter, wait_for, workload};
use jwt_split_tests::fixtures::{self, counter, echo};
use jwt_split_tests::{data, envoys, istio, learning};
use serde_json::{Value, json};

use crate::checkout::{BASE, Checkout, NATIVE, PER_CONNECTION, ROOT};
use crate::pods::Pods;
use crate::servers::Prometheus;
use crate::tools::{items, run, text, yaml_documents};

#[tokio::test]
#[ignore = "needs prometheus and kubectl"]
async fn every_dashboard_query_gives_a_number() -> Result<()> {
    let hop = installed(PER_CONNECTION, None).await?;
    let request = echo(Protocol::Grpc, &fixtures::token()?)?;
    let pods = [("shop", &hop.egress), ("shop", &hop.ingress)];
    let prometheus = Prometheus::start(&pods, &file("alerts.yaml")).await?;
    let source = fs::read_to_string(file("dashboard.json"))?;
    let dashboard: Value = serde_json::from_str(&source)?;

    for panel in items(&dashboard["panels"]) {
        let is_headline = panel["type"] == "stat" && panel["title"] != "Wrong configurations";
        for target in items(&panel["targets"]) {
            let query = in_shop(target);
            let is_in_use =
                ["references", "largest store"].contains(&text(&target["legendFormat"]));
            // One series that does not exist empties the whole result.
            wait_for(&query, async || {
                hop.client.send(&request).await?;
                let series = prometheus.query(&query).await?;
                let value = series.first().and_then(|one| text(&one["value"][1]).parse().ok());
                Ok(value.filter(|&value: &f64| {
                    value > 0.0 || (value == 0.0 && !is_headline && !is_in_use)
                }))
            })
            .await?;
        }
    }

    let variable = text(&dashboard["templating"]["list"][1]["query"]);
    let selector =
        variable.strip_prefix("label_values(").and_then(|rest| rest.strip_suffix(", namespace)"));
    let series = prometheus.query(selector.context("not a list of namespaces")?).await?;
    assert_eq!(series[0]["metric"]["namespace"], "shop");

    let shown = prometheus
        .query(r#"{__name__=~"jwt_split_(egress_.*|ingress_(re|store|tokens|taught|dict|lessons).*)"}"#)
        .await?;
    assert!(!shown.is_empty());
    for name in shown.iter().map(|series| text(&series["metric"]["__name__"])) {
        assert!(source.contains(name), "the dashboard leaves out {name}");
    }

    // From here on every request is a reference.
    let share = items(&dashboard["panels"]).iter().find(|one| one["title"] == "Share rewritten");
    let share = in_shop(&share.context("no such panel")?["targets"][0]).replace("5m", "3s");
    wait_for("references alone to count as all rewritten", async || {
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
    let (wasm, native) = (installed(PER_CONNECTION, None).await?, installed(NATIVE, None).await?);
    let pods = [
        ("wasm", &wasm.egress),
        ("wasm", &wasm.ingress),
        ("native", &native.egress),
        ("native", &native.ingress),
    ];
    let prometheus = Prometheus::start(&pods, &file("alerts.yaml")).await?;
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

#[tokio::test]
#[ignore = "needs prometheus and kubectl"]
async fn each_alert_rises_for_its_own_trouble_only() -> Result<()> {
    let (issuer, tokens) = fixtures::users(30)?;
    let request = echo(Protocol::Grpc, &tokens[0])?;
    let forcing = |mut config: Value| {
        config["negotiate"] = false.into();
        [filter::egress(&config)]
    };
    let ingress = || [filter::ingress(&json!({}))];
    let dictionary = fixtures::train(&tokens)?;
    let trained = json!({"dictionaries": [dictionary]});
    let guard = istio::jwt_authn(&Issuer::jwks([&issuer]));
    let troubles = [
        ("JwtSplitWrongConfiguration", Hop::split(&json!({"no_such_key": 1})), request.clone()),
        (
            "JwtSplitCannotRejoin",
            Hop::with_filters(forcing(trained.clone()), ingress()),
            request.clone(),
        ),
        (
            "JwtSplitDamagedTokens",
            Hop::with_filters([], ingress()),
            echo(Protocol::Grpc, "split1.cut")?,
        ),
        ("JwtSplitIngressMissing", Hop::with_filters(forcing(trained), [guard]), request.clone()),
        ("JwtSplitSavesLittle", Hop::split(&json!({})), request.clone()),
    ];
    // Each namespace is named after the alert that it should raise.
    let mut expected: BTreeSet<_> =
        troubles.iter().map(|(name, ..)| [*name; 2].map(String::from)).collect();
    let rules = yaml_documents(&fs::read_to_string(file("alerts.yaml"))?)?;
    let rules = items(&rules[0]["groups"][0]["rules"]);
    assert_eq!(rules.iter().filter_map(|rule| rule.get("alert")).count(), expected.len());
    expected.insert(["JwtSplitSavesLittle", "referring untrained"].map(String::from));

    // After a reload, callers still refer to tokens that are gone.
    let reloaded = Hop::with_filters([], [filter::ingress(&json!({"references": true}))]);
    let reference = echo(Protocol::Grpc, "split2.AAAAAAAAAAAAAAAA")?;
    let learning = Hop::split(&json!({"learn": true}));
    let mut namespaces: Vec<(_, _, Request)> = vec![
        ("reloaded", reloaded.with_options(&envoys::default()?).start().await?, reference),
        ("healthy", installed(BASE, Some(&dictionary)).await?, request.clone()),
        ("referring", installed(NATIVE, Some(&dictionary)).await?, request.clone()),
        ("referring untrained", installed(NATIVE, None).await?, request.clone()),
        ("learning", learning.with_options(&envoys::default()?).start().await?, request),
    ];
    for (name, hop, request) in troubles {
        namespaces.push((name, hop.with_options(&envoys::default()?).start().await?, request));
    }
    // The alert waits an hour, which this test does not.
    learning::until_learned(&namespaces[4].1.client, &namespaces[4].1.egress, &tokens).await?;
    let pods =
        namespaces.iter().flat_map(|(name, hop, _)| [(*name, &hop.egress), (*name, &hop.ingress)]);
    let prometheus = Prometheus::start(&pods.collect::<Vec<_>>(), &file("alerts.yaml")).await?;

    let mut user = 0;
    let alerts = wait_for("every alert", async || {
        // Where every call is a reference, no token is packed, well or badly.
        user += 1;
        let newcomer = workload::tokens(&issuer, user..user + 1)?;
        let newcomer = echo(Protocol::Grpc, &newcomer[0])?;
        for (name, hop, request) in &namespaces {
            hop.client.send(request).await?;
            if name.starts_with("referring") {
                hop.client.send(&newcomer).await?;
            }
        }
        let alerts = items(&prometheus.api("alerts").await?["alerts"]).to_vec();
        Ok(Some(alerts).filter(|alerts| raised(alerts).is_superset(&expected)))
    });
    let alerts = alerts.await?;
    assert_eq!(raised(&alerts), expected);
    namespaces[0].1.ingress.wait_for_stat(&counter("ingress_rejected_unknown_name"), 1).await?;
    for alert in &alerts {
        let summary = text(&alert["annotations"]["summary"]);
        assert!(summary.contains(text(&alert["labels"]["namespace"])), "{summary}");
    }
    Ok(())
}

/// The figures that docs/operations.md gives for this alert.
#[test]
#[ignore = "needs JWT_SPLIT_DATA and promtool"]
fn saves_little_fires_with_no_dictionary_and_never_with_a_fitting_one() -> Result<()> {
    let mut issuers = Vec::new();
    for entry in fs::read_dir(data::path("issuers")?)? {
        if let Some(name) = entry?.file_name().to_string_lossy().strip_suffix(".txt") {
            let tokens = data::issuer_tokens(name)?;
            let trained: Dictionary = fixtures::train(&tokens[..100])?.parse()?;
            issuers.push((name.to_owned(), trained, tokens[100..].to_vec()));
        }
    }
    assert_eq!(issuers.len(), 17);

    let (built_in, stale) = (Dictionary::built_in(), fixtures::train(&fixtures::users(30)?.1)?);
    let stale: Dictionary = stale.parse()?;
    let (mut series, mut firing) = (Vec::new(), Vec::new());
    for (issuer, trained, tokens) in &issuers {
        let packs_well_anyway = ["github-actions", "keycloak-large"].contains(&issuer.as_str());
        for (kind, dictionary) in [("trained", trained), ("none", &built_in), ("stale", &stale)] {
            let (mut whole, mut packed) = (0, 0);
            for token in tokens {
                whole += token.len();
                packed += pack(token.as_bytes(), dictionary)?.len();
            }
            for repeats in [0, 20] {
                let labels = format!(r#"{{namespace="{issuer} {kind} {repeats}"}}"#);
                let references = tokens.len() * repeats;
                for (name, step) in [
                    ("token_bytes_before", whole * (1 + repeats)),
                    ("token_bytes_after", packed + references * "split2.AAAAAAAAAAAAAAAA".len()),
                    ("rewritten_inline", tokens.len()),
                    ("rewritten_indexed", 0),
                    ("rewritten_reference", references),
                ] {
                    let name = format!("jwt_split_egress_{name}_total{labels}");
                    series.push(json!({"series": name, "values": format!("0+{step}x20")}));
                }
                let gauge = format!("jwt_split_egress_dictionaries{labels}");
                let values = format!("{}+0x20", u8::from(kind != "none"));
                series.push(json!({"series": gauge, "values": values}));
                if kind == "none" || (kind == "stale" && !packs_well_anyway) {
                    firing.push(json!({"labels": labels, "value": 1}));
                }
            }
        }
    }
    let query = r#"count by (namespace) (ALERTS{alertstate="firing"})"#;
    let check = json!({"expr": query, "eval_time": "90m", "exp_samples": firing});
    let test = json!({"interval": "5m", "input_series": series, "promql_expr_test": [check]});
    let tests =
        json!({"rule_files": [file("alerts.yaml")], "evaluation_interval": "5m", "tests": [test]});
    let saved = tempfile::NamedTempFile::new()?;
    fs::write(&saved, tests.to_string())?;
    run(Command::new("promtool").args(["test", "rules"]).arg(saved.path())).map(drop)
}

/// A variant with references on.
async fn installed(folder: &str, dictionary: Option<&str>) -> Result<RunningHop> {
    let checkout = Checkout::new()?;
    checkout.turn_references_on()?;
    dictionary.map(|line| checkout.add_dictionary(line)).transpose()?;
    let pods = match folder {
        NATIVE => Pods::like(&checkout.pod_template(NATIVE, "pod")?),
        _ => Pods::default(),
    };
    checkout.mesh(&pods, &checkout.render(folder)?)?.hop.start().await
}

/// A dashboard query as Grafana would send it.
fn in_shop(target: &Value) -> String {
    text(&target["expr"]).replace("$namespace", "shop").replace("$__rate_interval", "5m")
}

fn raised(alerts: &[Value]) -> BTreeSet<[String; 2]> {
    let labels =
        |alert: &Value| ["alertname", "namespace"].map(|name| text(&alert["labels"][name]).into());
    alerts.iter().map(labels).collect()
}

fn file(name: &str) -> String {
    format!("{ROOT}/istio/monitoring/{name}")
}
