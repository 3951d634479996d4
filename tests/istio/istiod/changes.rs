//! Changes of release and of variant.

use std::process::Command;
use std::{env, fs, mem};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::operator::Operator;
use crate::checkout::{
    BASE, CUSTOM_AUTHORIZER, Checkout, NATIVE, PER_CONNECTION, TRAFFIC_EXTENSION,
};
use crate::tools::run;

super::in_clusters! {
    from_0_1_0_and_back: upgrade_and_roll_back,
    from_variant_to_variant: switch_variants,
}

async fn upgrade_and_roll_back(mut operator: Operator) -> Result<()> {
    let dictionaries = json!({"dictionaries": [operator.train(1000..1100)?]});
    let mut other = release_0_1_0(&operator.registry())?;
    for step in ["install 0.1.0", "upgrade"] {
        mem::swap(&mut operator.checkout, &mut other);
        operator.configure(&dictionaries)?;
        change_release(&mut operator).await?;
        operator.verify().await?;
        operator.cluster.no_call_failed(step).await?;
    }

    operator.set_paused(true)?;
    operator.apply(BASE).await?;
    operator.checkout = other;
    operator.set_paused(true)?;
    change_release(&mut operator).await?;
    operator.set_paused(false)?;
    operator.apply(BASE).await?;
    operator.verify().await?;
    operator.cluster.no_call_failed("roll back").await
}

async fn change_release(operator: &mut Operator) -> Result<()> {
    operator.apply(BASE).await?;
    let running =
        operator.cluster.proxy("cart")?.config("ecds_filters", "ecds_filter")?.to_string();
    for side in ["egress", "ingress"] {
        // istio-agent names a module's file by its image's digest.
        ensure!(running.contains(&operator.digest(side)?), "another {side} module runs");
    }
    Ok(())
}

/// That release's manifests and modules, pushed by its own scripts.
fn release_0_1_0(registry: &str) -> Result<Checkout> {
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

async fn switch_variants(mut operator: Operator) -> Result<()> {
    let native = (operator.cluster.istio >= 31).then_some(NATIVE);
    operator.mount_native_module().await?;
    let tour =
        [BASE, PER_CONNECTION, CUSTOM_AUTHORIZER, TRAFFIC_EXTENSION, BASE, CUSTOM_AUTHORIZER, BASE];
    for folder in tour.into_iter().chain(native).chain([PER_CONNECTION]).chain(native).chain([BASE])
    {
        operator.apply(folder).await?;
        operator.until_split().await?;
        operator.cluster.no_call_failed(&format!("switch to {folder}")).await?;
    }
    Ok(())
}
