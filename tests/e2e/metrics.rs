//! The filters' counters agree with what happened.

use anyhow::Result;
use jwt_split_harness::{
    Client, ECHO_PATH, Envoy, Hop, Options, Protocol, Request, Runtime, filter,
};
use jwt_split_tests::echoed::Echoed;
use jwt_split_tests::fixtures::{self, comparable, counter, echo};
use jwt_split_tests::stats::Stats;
use jwt_split_tests::{on_each_runtime, witness};
use serde_json::json;

on_each_runtime!(outcomes_and_bytes_are_counted, observing_counts_and_changes_nothing);

const REQUESTS: usize = 40;

async fn assert_counts(envoy: &Envoy, expected: &[(&str, usize)]) -> Result<()> {
    for (name, count) in expected {
        let count = *count as u64;
        assert_eq!(envoy.wait_for_stat(&counter(name), count).await?, count, "{name}");
    }
    Ok(())
}

/// The length of the token, whole and in the inline form.
fn lengths(token: &str) -> Result<(usize, usize)> {
    Ok((token.len(), fixtures::packed(token, None)?.len() - "Bearer ".len()))
}

async fn outcomes_and_bytes_are_counted(options: Options) -> Result<()> {
    let hop = witness::watch(Hop::compressing(&json!({"index": "never"})))
        .with_options(&options)
        .start()
        .await?;
    let token = fixtures::token()?;
    let mut compressed = 0;
    for _ in 0..REQUESTS {
        compressed +=
            usize::from(witness::deliver(&hop.client, &echo(Protocol::Grpc, &token)?).await?);
    }
    assert!(compressed > 0);
    hop.client.send(&Request::new(Protocol::Grpc, ECHO_PATH)).await?;
    hop.client.send(&echo(Protocol::Grpc, "opaque")?).await?;
    Client::new(hop.ingress.address()).send(&echo(Protocol::Grpc, "split1.damaged")?).await?;

    let (whole, packed) = lengths(&token)?;
    let egress = [
        ("egress_rewritten_inline", compressed),
        ("egress_untouched_negotiating", REQUESTS - compressed),
        ("egress_untouched_no_credential", 1),
        ("egress_untouched_not_jwt", 1),
        ("egress_token_bytes_before", compressed * whole),
        ("egress_token_bytes_after", compressed * packed),
    ];
    let ingress = [
        ("ingress_rejoined_packed", compressed),
        ("ingress_untouched_offered", REQUESTS - compressed),
        ("ingress_untouched_plain", 2),
        ("ingress_rejected_damaged", 1),
        ("ingress_token_bytes_before", compressed * packed),
        ("ingress_token_bytes_after", compressed * whole),
    ];
    assert_counts(&hop.egress, &egress).await?;
    assert_counts(&hop.ingress, &ingress).await?;
    let prefix = if options.runtime == Runtime::Native { "envoy_wasmcustom_" } else { "" };
    let series = format!("\n{prefix}jwt_split_egress_rewritten_inline_total{{}} {compressed}\n");
    assert!(hop.egress.admin("/stats/prometheus").await?.contains(&series));
    Ok(())
}

async fn observing_counts_and_changes_nothing(options: Options) -> Result<()> {
    let plain = Hop::plain().with_options(&options).start().await?;
    let observer = filter::egress(&json!({"observe_only": true, "index": "never"}));
    let hop = Hop::with_filters([observer], []).with_options(&options).start().await?;
    let token = fixtures::token()?;
    let request = echo(Protocol::Grpc, &token)?;
    let expected = comparable(plain.client.send(&request).await?.echoed()?);
    for _ in 0..REQUESTS {
        assert_eq!(comparable(hop.client.send(&request).await?.echoed()?), expected);
    }

    let (whole, packed) = lengths(&token)?;
    let counts = [
        ("egress_untouched_observed", REQUESTS),
        ("egress_observed_bytes_before", REQUESTS * whole),
        ("egress_observed_bytes_after", REQUESTS * packed),
        ("egress_token_bytes_before", 0),
    ];
    assert_counts(&hop.egress, &counts).await
}
