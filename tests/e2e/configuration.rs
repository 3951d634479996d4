//! Gauges tell of the plugin configuration, and a wrong or absent one never stops traffic.

use anyhow::Result;
use jwt_split_harness::{Hop, Options, Place, Protocol, filter};
use jwt_split_tests::fixtures::{self, PROTOCOLS, echo};
use jwt_split_tests::stats::Stats;
use jwt_split_tests::{on_each_runtime, witness};
use serde_json::json;

on_each_runtime!(
    a_wrong_one_is_reported_and_traffic_flows,
    a_wrong_one_does_not_stop_the_restoring,
    none_at_all_is_valid,
    a_gauge_counts_the_dictionaries_in_use,
);

fn gauge(role: &str) -> String {
    format!("wasmcustom.jwt_split_{role}_config_error")
}

async fn a_wrong_one_is_reported_and_traffic_flows(options: Options) -> Result<()> {
    let token = fixtures::token()?;
    for (config, named) in [
        (json!({"negotiate": false, "destination": ["*"]}), "destination"),
        (json!({"negotiate": false, "dictionaries": ["not a dictionary"]}), "dictionaries"),
    ] {
        let hop = witness::watch(Hop::compressing(&config)).with_options(&options).start().await?;
        for protocol in PROTOCOLS {
            assert!(!witness::deliver(&hop.client, &echo(protocol, &token)?).await?);
        }
        for (role, envoy) in [("egress", &hop.egress), ("ingress", &hop.ingress)] {
            assert_eq!(envoy.stat(&gauge(role)).await?, 1);
            let log = envoy.log();
            assert!(
                log.lines().any(|line| line.contains("[error]") && line.contains(named)),
                "{log}"
            );
        }
    }
    Ok(())
}

async fn a_wrong_one_does_not_stop_the_restoring(options: Options) -> Result<()> {
    let (_, tokens) = fixtures::users(20)?;
    let dictionary = fixtures::train(&tokens)?;
    let egress = filter::egress(&json!({"dictionaries": [dictionary], "negotiate": false}));
    let ingress = filter::ingress(&json!({"dictionaries": ["cut off", dictionary], "typo": 1}));
    let hop = witness::watch(Hop::with_filters([egress], [ingress]))
        .with_options(&options)
        .start()
        .await?;
    assert!(witness::deliver(&hop.client, &echo(Protocol::Grpc, &tokens[0])?).await?);
    Ok(())
}

async fn a_gauge_counts_the_dictionaries_in_use(options: Options) -> Result<()> {
    let (_, tokens) = fixtures::users(40)?;
    let (old, new) = (fixtures::train(&tokens[..20])?, fixtures::train(&tokens[20..])?);
    let config = json!({"dictionaries": [new], "retired_dictionaries": [old]});
    let hop = Hop::compressing(&config).with_options(&options).start().await?;
    assert_eq!(hop.egress.stat("wasmcustom.jwt_split_egress_dictionaries").await?, 1);
    Ok(())
}

/// An empty `pluginConfig` reaches the filter as no bytes, not as `{}`.
async fn none_at_all_is_valid(options: Options) -> Result<()> {
    let mut hop = Hop::compressing(&json!({}));
    for sidecar in [&mut hop.egress, &mut hop.ingress] {
        sidecar.filters[0]["typed_config"]["config"]["configuration"].take();
    }
    let hop = witness::watch(hop).with_options(&options).start().await?;
    let request = echo(Protocol::Grpc, &fixtures::token()?)?;
    for is_compressed in [false, options.place == Place::AfterLoadBalancing] {
        assert_eq!(witness::deliver(&hop.client, &request).await?, is_compressed);
    }
    assert_eq!(
        hop.egress.stat(&gauge("egress")).await? + hop.ingress.stat(&gauge("ingress")).await?,
        0
    );
    Ok(())
}
