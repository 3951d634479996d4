//! Each runtime and preset from install to removal, with no failed call.

use anyhow::{Result, ensure};
use jwt_split_harness::wait_for;
use serde_json::json;

use super::cluster::{PROXIES, SIDECARS};
use super::operator::Operator;
use crate::checkout::{PLUGINS_ONLY, RECOMMENDED};

super::in_clusters! {
    with_wasm: async |operator| from_install_to_removal(operator, RECOMMENDED).await,
    with_the_native_image: async |mut operator| {
        operator.go_native(&PROXIES).await?;
        from_install_to_removal(operator, RECOMMENDED).await
    },
    plugins_only: async |operator| from_install_to_removal(operator, PLUGINS_ONLY).await,
}

async fn from_install_to_removal(mut operator: Operator, folder: &str) -> Result<()> {
    // So that the sizes show what each trained dictionary does.
    operator.configure(&json!({"learn": false}))?;
    operator.apply(folder).await?;
    operator.verify().await?;
    operator.cluster.no_call_failed("install").await?;

    add_and_rotate(&mut operator, folder).await?;

    operator.restart("cart").await?;
    operator.until_compressed().await?;
    operator.cluster.no_call_failed("a new pod").await?;

    if folder == PLUGINS_ONLY {
        operator.set_paused(true)?;
        operator.apply(folder).await?;
    }
    operator.kubectl(&format!("delete -k {folder}"))?;
    operator.cluster.sync().await?;
    operator.cluster.no_call_failed("remove").await?;
    has_no_filter(&operator)
}

async fn add_and_rotate(operator: &mut Operator, folder: &str) -> Result<()> {
    let is_upstream = folder == RECOMMENDED;
    let built_in = operator.size_after_compressing().await?;
    let (old, new) = (operator.train(1000..1100)?, operator.train(2000..2100)?);
    for (step, mut keys) in [
        ("add a dictionary", json!({"dictionaries": [old]})),
        ("rotate", json!({"dictionaries": [new], "retired_dictionaries": [old]})),
        ("delete the retired one", json!({"dictionaries": [new]})),
        ("replace one without retiring it", json!({"dictionaries": [old]})),
    ] {
        (keys["learn"], keys["references"]) = (false.into(), is_upstream.into());
        operator.configure(&keys)?;
        operator.apply(folder).await?;
        operator.until_compressed().await?;
        if is_upstream {
            operator.until_it_rises(&SIDECARS, "egress_rewritten_reference").await?;
        }
        // Before routing, a dictionary is used once no recent answer lacks it.
        let is_in_use =
            async || Ok((operator.size_after_compressing().await? < built_in * 0.9).then_some(()));
        wait_for(&format!("smaller tokens after \"{step}\""), is_in_use).await?;
        operator.cluster.no_call_failed(step).await?;
    }
    for app in PROXIES {
        assert_eq!(operator.count(app, "ingress_rejected").await?, 0);
    }
    Ok(())
}

fn has_no_filter(operator: &Operator) -> Result<()> {
    for app in PROXIES {
        ensure!(!operator.is_touched(app)?, "{app} has a filter");
    }
    Ok(())
}
