//! Each variant from install to removal, with no failed call.

use anyhow::{Result, ensure};
use jwt_split_harness::wait_for;
use serde_json::json;

use super::cluster::PROXIES;
use super::operator::Operator;
use crate::checkout::{
    BASE, CUSTOM_AUTHORIZER, HPACK_TABLE, NATIVE, PER_CONNECTION, TRAFFIC_EXTENSION, UPSTREAM,
};

super::in_clusters! {
    base: async |operator| from_install_to_removal(operator, BASE).await,
    per_connection: async |operator| from_install_to_removal(operator, PER_CONNECTION).await,
    native: async |operator| from_install_to_removal(operator, NATIVE).await,
    traffic_extension: async |operator| from_install_to_removal(operator, TRAFFIC_EXTENSION).await,
    custom_authorizer: async |operator| from_install_to_removal(operator, CUSTOM_AUTHORIZER).await,
    hpack_table: async |operator| from_install_to_removal(operator, HPACK_TABLE).await,
}

async fn from_install_to_removal(mut operator: Operator, folder: &str) -> Result<()> {
    // So that the sizes show what each trained dictionary does.
    operator.configure(&json!({"learn": false}))?;
    operator.apply(folder).await?;
    if folder == NATIVE {
        operator.mount_native_module().await?;
        if operator.cluster.istio < 31 {
            operator.cluster.no_call_failed("install on a proxy that is too old").await?;
            return has_no_filter(&operator);
        }
    }
    operator.verify().await?;
    operator.cluster.no_call_failed("install").await?;

    add_and_rotate(&mut operator, folder).await?;

    operator.restart("cart").await?;
    operator.until_split().await?;
    operator.cluster.no_call_failed("a new pod").await?;

    if !UPSTREAM.contains(&folder) {
        operator.set_paused(true)?;
        operator.apply(folder).await?;
    }
    operator.kubectl(&format!("delete -k {folder}"))?;
    operator.cluster.sync().await?;
    operator.cluster.no_call_failed("remove").await?;
    has_no_filter(&operator)
}

async fn add_and_rotate(operator: &mut Operator, folder: &str) -> Result<()> {
    let is_upstream = UPSTREAM.contains(&folder);
    let built_in = operator.size_after_splitting().await?;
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
        operator.until_split().await?;
        if is_upstream {
            operator.until_it_rises(&PROXIES, "egress_rewritten_reference").await?;
        }
        // Before routing, a dictionary is used once no recent answer lacks it.
        let is_in_use =
            async || Ok((operator.size_after_splitting().await? < built_in * 0.9).then_some(()));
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
        ensure!(!operator.has_filters(app)?, "{app} has a filter");
    }
    Ok(())
}
