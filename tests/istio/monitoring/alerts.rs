//! Which trouble raises which alert.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;
use jwt_split_core::Dictionary;
use jwt_split_core::packed::pack;
use jwt_split_harness::{
    Hop, Issuer, Options, Protocol, Request, Runtime, filter, wait_for, workload,
};
use jwt_split_tests::fixtures::{self, counter, echo};
use jwt_split_tests::stats::Stats;
use jwt_split_tests::{data, envoys, istio, learning};
use serde_json::{Value, json};

use super::{file, installed, promtool, scrape};
use crate::pods::Pods;
use crate::tools::{items, text, yaml_documents};

#[tokio::test]
#[ignore = "needs prometheus and kubectl"]
async fn each_alert_rises_for_its_own_trouble_only() -> Result<()> {
    let wasm = envoys::default()?;
    alerts_with(&wasm).await?;
    alerts_with(&Options { runtime: Runtime::Native, ..wasm }).await
}

async fn alerts_with(options: &Options) -> Result<()> {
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
        (
            "JwtSplitWrongConfiguration",
            Hop::compressing(&json!({"no_such_key": 1})),
            request.clone(),
        ),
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
        ("JwtSplitSavesLittle", Hop::compressing(&json!({})), request.clone()),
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
    let learning = Hop::compressing(&json!({}));
    let mut namespaces: Vec<(_, _, Request)> = vec![
        ("reloaded", reloaded.with_options(options).start().await?, reference),
        ("healthy", installed(&Pods::default(), Some(&dictionary)).await?, request.clone()),
        (
            "referring",
            installed(&Pods::default().natively(), Some(&dictionary)).await?,
            request.clone(),
        ),
        (
            "referring untrained",
            installed(&Pods::default().natively(), None).await?,
            request.clone(),
        ),
        ("learning", learning.with_options(options).start().await?, request),
    ];
    for (name, hop, request) in troubles {
        namespaces.push((name, hop.with_options(options).start().await?, request));
    }
    // The alert waits an hour, which this test does not.
    learning::until_learned(&namespaces[4].1.client, &namespaces[4].1.egress, &tokens).await?;
    let prometheus = scrape(namespaces.iter().map(|(name, hop, _)| (*name, hop))).await?;

    let mut claims = workload::claims(0);
    let alerts = wait_for("every alert", async || {
        // Where every call is a reference, no token is compressed, well or badly. Nothing is
        // learned from one user's.
        claims["exp"] = (claims["exp"].as_u64().unwrap_or_default() + 1).into();
        let renewed = echo(Protocol::Grpc, &issuer.mint(&claims)?)?;
        for (name, hop, request) in &namespaces {
            hop.client.send(request).await?;
            if name.starts_with("referring") {
                hop.client.send(&renewed).await?;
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
    promtool(&json!({"interval": "5m", "input_series": series, "promql_expr_test": [check]}))
}

fn raised(alerts: &[Value]) -> BTreeSet<[String; 2]> {
    let labels =
        |alert: &Value| ["alertname", "namespace"].map(|name| text(&alert["labels"][name]).into());
    alerts.iter().map(labels).collect()
}
