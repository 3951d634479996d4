//! Each way in which a pod loses its Wasm ingress filter, with no pause first. Tokens are in cookies,
//! which nothing verifies, so a compressed one would make its call anonymous.

use anyhow::{Result, ensure};
use jwt_split_harness::{Client, wait_for};
use serde_json::json;

use super::cluster::GATEWAY;
use super::load::COOKIE;
use super::operator::Operator;

super::in_clusters! { Cookies =>
    under_load: async |operator| every_loss(operator, false).await,
    on_idle_connections: async |operator| every_loss(operator, true).await,
}

async fn every_loss(mut operator: Operator, is_idle: bool) -> Result<()> {
    // A caller that stays in scope, and as it is, while its receivers change.
    operator.go_native(&[GATEWAY]).await?;
    if is_idle {
        operator.cluster.no_call_failed("a native gateway").await?;
        operator.cluster.load.stop().await;
    }
    for loss in ["a deleted plugin", "a failed pull", "a narrower scope", "an uninstall"] {
        operator.install(&json!({})).await?;
        until_every_hop_compresses(&operator).await?;
        let retried = operator.count(GATEWAY, "egress_untouched_later_attempt").await?;

        match loss {
            "a deleted plugin" => {
                operator.kubectl("-n istio-system delete wasmplugin jwt-split-ingress-module")?;
                operator.cluster.sync().await?;
            }
            "a failed pull" => {
                let never_pushed = format!("sha256:{}", "1".repeat(64));
                operator.install(&json!({"digests": {"ingress": never_pushed}})).await?;
            }
            "a narrower scope" => {
                operator.install(&json!({"scope": {"namespaces": ["istio-system"]}})).await?;
            }
            _ => operator.uninstall("jwt-split").await?,
        }
        calls(&operator).await?;
        if loss == "a failed pull" {
            let is_retried = async || {
                let now = operator.count(GATEWAY, "egress_untouched_later_attempt").await?;
                Ok((now > retried).then_some(()))
            };
            wait_for("a call that the guard refused", is_retried).await?;
        }
        if !is_idle {
            operator.cluster.no_call_failed(loss).await?;
        }
    }
    Ok(())
}

/// Enough new clients to reach each of the gateway's workers. No call may fail or change its cookie.
async fn calls(operator: &Operator) -> Result<()> {
    for token in operator.cluster.tokens.iter().cycle().take(100) {
        let reply = COOKIE.call(&Client::new(operator.cluster.gateway()), token).await?;
        ensure!(reply.is_ok(), "{reply:?}");
    }
    Ok(())
}

async fn until_every_hop_compresses(operator: &Operator) -> Result<()> {
    for receiver in ["frontend", "cart"] {
        let before = operator.count(receiver, "ingress_rejoined").await?;
        let has_risen = async || {
            calls(operator).await?;
            Ok((operator.count(receiver, "ingress_rejoined").await? > before + 50).then_some(()))
        };
        wait_for("compressed cookies", has_risen).await?;
    }
    Ok(())
}
