//! Changes of release and of variant.

use std::process::Command;
use std::{env, fs, mem};

use anyhow::{Context, Result, ensure};
use jwt_split_harness::{Client, Runtime, wait_for};
use serde_json::json;

use super::cluster::{GATEWAY, PROXIES, SIDECARS};
use super::load::BEARER;
use super::operator::Operator;
use crate::checkout::{Checkout, PLUGINS_ONLY};
use crate::tools::run;

/// The folder that this release and the last both have.
const RECOMMENDED: &str = "istio/variants/recommended";

super::in_clusters! {
    from_the_last_release_and_back: upgrade_and_roll_back,
    from_the_last_release_with_helm: upgrade_with_helm,
    from_the_last_releases_two_plugins: upgrade_from_two_plugins,
    from_preset_to_preset: switch_presets,
    to_another_module_under_references: replace_the_module,
    with_learning_in_wasm: |operator| learn(operator, &SIDECARS),
    with_learning_natively: async |mut operator| {
        operator.go_native(&PROXIES).await?;
        learn(operator, &PROXIES).await
    },
    an_idle_connection_passes_one_offer_on: install_while_idle,
}

async fn upgrade_and_roll_back(mut operator: Operator) -> Result<()> {
    let dictionaries = json!({"dictionaries": [operator.train(1000..1100)?]});
    let mut other = release(&operator.registry())?;
    for step in ["install", "upgrade"] {
        mem::swap(&mut operator.checkout, &mut other);
        operator.configure(&dictionaries)?;
        change_release(&mut operator).await?;
        operator.verify().await?;
        operator.cluster.no_call_failed(step).await?;
    }

    operator.set_paused(true)?;
    operator.apply(RECOMMENDED).await?;
    operator.checkout = other;
    operator.set_paused(true)?;
    change_release(&mut operator).await?;
    operator.set_paused(false)?;
    operator.apply(RECOMMENDED).await?;
    operator.verify().await?;
    operator.cluster.no_call_failed("roll back").await
}

async fn change_release(operator: &mut Operator) -> Result<()> {
    operator.apply(RECOMMENDED).await?;
    let running = operator.cluster.proxy("cart")?.admin("config_dump")?;
    for side in ["egress", "ingress"] {
        // istio-agent names a module's file by its image's digest.
        ensure!(running.contains(&operator.digest(side)?), "another {side} module runs");
    }
    Ok(())
}

/// The last release's manifests and modules, pushed by its own scripts.
pub(super) fn release(registry: &str) -> Result<Checkout> {
    let baseline = env::var("JWT_SPLIT_BASELINE").context("run this with: make test-istiod")?;
    let checkout = Checkout::new()?;
    fs::remove_dir_all(checkout.path("istio"))?;
    for (file, folder) in [
        ("source/istio", ""),
        ("source/Cargo.toml", ""),
        ("egress.wasm", "dist"),
        ("ingress.wasm", "dist"),
    ] {
        run(Command::new("cp")
            .arg("-R")
            .arg(format!("{baseline}/{file}"))
            .arg(checkout.path(folder)))?;
    }
    checkout.push(registry)?;
    Ok(checkout)
}

/// With no new value, which takes Wasm off the gateway.
async fn upgrade_with_helm(mut operator: Operator) -> Result<()> {
    let mut other = release(&operator.registry())?;
    for (step, gateway) in [("install", Some(Runtime::Wasm)), ("upgrade", None)] {
        mem::swap(&mut operator.checkout, &mut other);
        operator.install(&json!({"preset": "recommended"})).await?;
        operator.until_it_rises(&SIDECARS, "egress_learned_used").await?;
        operator.verify().await?;
        assert_eq!(operator.runtime(GATEWAY)?, gateway);
        operator.cluster.no_call_failed(step).await?;
    }
    Ok(())
}

/// `kubectl apply -k istio` leaves the old plugins in place, on the gateway too, until they are pruned.
async fn upgrade_from_two_plugins(mut operator: Operator) -> Result<()> {
    let mut other = release(&operator.registry())?;
    for step in ["install", "upgrade"] {
        mem::swap(&mut operator.checkout, &mut other);
        operator.kubectl("apply -k istio")?;
        operator.cluster.sync().await?;
        let callers = if step == "install" { &PROXIES[..] } else { &SIDECARS };
        operator.until_it_rises(callers, "egress_rewritten").await?;
        operator.cluster.no_call_failed(step).await?;
    }
    operator.apply("istio").await?;
    operator.verify().await?;
    assert_eq!(operator.runtime(GATEWAY)?, None);
    operator.cluster.no_call_failed("prune").await
}

async fn switch_presets(mut operator: Operator) -> Result<()> {
    operator.go_native(&["cart"]).await?;
    for folder in [PLUGINS_ONLY, RECOMMENDED, PLUGINS_ONLY] {
        operator.apply(folder).await?;
        operator.until_compressed().await?;
        operator.cluster.no_call_failed(&format!("switch to {folder}")).await?;
    }
    Ok(())
}

async fn replace_the_module(mut operator: Operator) -> Result<()> {
    operator.configure(&json!({"references": true}))?;
    let module = operator.checkout.path("dist/ingress.wasm");
    for step in ["install", "another module"] {
        operator.apply(RECOMMENDED).await?;
        operator.until_it_rises(&SIDECARS, "egress_rewritten_reference").await?;
        operator.cluster.no_call_failed(step).await?;

        let custom_section = [0, 2, 1, b'x'];
        fs::write(&module, [&fs::read(&module)?[..], &custom_section].concat())?;
        operator.checkout.push(&operator.registry())?;
    }
    ensure!(operator.count("cart", "ingress_rejected_unknown_name").await? > 0, "none missed");
    Ok(())
}

/// From an install with `learn` through a reload to switching it off.
async fn learn(mut operator: Operator, callers: &[&str]) -> Result<()> {
    let mut sizes = Vec::new();
    for (step, keys) in [
        ("install", json!({"learn": true})),
        ("reload", json!({"learn": true, "max_token_bytes": 30_000})),
        ("switch off", json!({"learn": false})),
    ] {
        operator.configure(&keys)?;
        operator.apply(RECOMMENDED).await?;
        if keys["learn"] == true {
            operator.until_it_rises(callers, "egress_learned_used").await?;
            operator.cluster.load.advance(1000).await?;
        }
        operator.verify().await?;
        sizes.push(operator.size_after_compressing().await?);
        operator.cluster.no_call_failed(step).await?;
    }
    println!("size after compressing: {sizes:?}");
    ensure!(sizes[0].max(sizes[1]) < sizes[2] * 0.85, "learning saved little: {sizes:?}");
    for app in SIDECARS {
        ensure!(operator.count(app, "ingress_rejected_untaught").await? == 0, "{app} missed");
    }
    Ok(())
}

/// Envoy keeps the old filter chain for the connections that it has, and says GOAWAY on each only
/// with its next response.
async fn install_while_idle(mut operator: Operator) -> Result<()> {
    let (gateway, token) = (operator.cluster.gateway(), operator.cluster.tokens[0].clone());
    // Enough new clients to reach each of the gateway's workers.
    let offers_seen = async || {
        let mut seen = 0;
        for _ in 0..30 {
            let received = BEARER.call(&Client::new(gateway), &token).await?.text();
            seen += received.matches("x-jwt-split-offer").count();
        }
        anyhow::Ok(seen)
    };
    operator.cluster.load.stop().await;
    offers_seen().await?;
    operator.begin_to_install("jwt-split", &json!({"gateways": "wasm"}))?;
    for app in PROXIES {
        let has_filters = async || Ok(operator.is_touched(app)?.then_some(()));
        wait_for("the filters", has_filters).await?;
    }
    let seen = [offers_seen().await?, offers_seen().await?];
    println!("offers that reached an application: {seen:?}");
    ensure!((1..=2).contains(&seen[0]) && seen[1] == 0);
    Ok(())
}
