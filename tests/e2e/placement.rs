//! Filters that are doubled, or loaded where they do not belong, do no harm.

use anyhow::Result;
use jwt_split_harness::{Client, Hop, Options, Place, Server, filter};
use jwt_split_tests::fixtures::{self, PROTOCOLS, echo};
use jwt_split_tests::{ahead_of_the_router, on_each_runtime, upstream_of_the_router, witness};
use serde_json::{Value, json};

ahead_of_the_router!(stacked_filters_act_once);
upstream_of_the_router!(an_egress_filter_in_each_place_acts_once);
on_each_runtime!(
    filters_in_both_directions_still_compress,
    swapped_filters_change_nothing,
    a_gateway_between_the_sidecars_changes_nothing,
);

/// A mesh-wide plugin and a namespace's own both apply.
async fn stacked_filters_act_once(options: Options) -> Result<()> {
    for config in [json!({}), json!({"negotiate": false, "index": "always"})] {
        let (egress, ingress) = (filter::egress(&config), filter::ingress(&config));
        let hop = Hop::with_filters([second(&egress), egress], [second(&ingress), ingress]);
        assert_compresses(&witness::watch(hop).with_options(&options).start().await?.client)
            .await?;
    }
    Ok(())
}

/// As while a mesh moves from one place to the other.
async fn an_egress_filter_in_each_place_acts_once(options: Options) -> Result<()> {
    for config in [json!({}), json!({"negotiate": false, "index": "always"})] {
        let mut hop = witness::watch(Hop::compressing(&config)).with_options(&options);
        hop.egress.options = options.clone().placed(Place::BeforeRouting);
        hop.egress.upstream_filters.push(second(&filter::egress(&config)));
        assert_compresses(&hop.start().await?.client).await?;
    }
    Ok(())
}

fn second(filter: &Value) -> Value {
    let mut second = filter.clone();
    second["name"] = "second".into();
    second["typed_config"]["config"]["name"] = "second".into();
    second
}

/// Plugins with no `match` run on every listener, the ingress filter first by its phase.
async fn filters_in_both_directions_still_compress(options: Options) -> Result<()> {
    let both = [filter::ingress(&json!({})), filter::egress(&json!({}))];
    let hop = witness::watch(Hop::with_filters(both.clone(), both));
    assert_compresses(&hop.with_options(&options).start().await?.client).await
}

async fn swapped_filters_change_nothing(options: Options) -> Result<()> {
    let config = json!({"negotiate": false});
    let hop = Hop::with_filters([filter::ingress(&config)], [filter::egress(&config)]);
    let hop = witness::watch(hop).with_options(&options).start().await?;
    let token = fixtures::token()?;
    for protocol in PROTOCOLS {
        assert!(!witness::deliver(&hop.client, &echo(protocol, &token)?).await?);
    }
    Ok(())
}

/// A gateway gets the egress plugin only, and so sees another sidecar's offers and compressed tokens.
async fn a_gateway_between_the_sidecars_changes_nothing(options: Options) -> Result<()> {
    for config in [json!({}), json!({"negotiate": false, "index": "always"})] {
        let hop = witness::watch(Hop::compressing(&config)).with_options(&options);
        let server = Server::start().await?;
        let ingress = hop.ingress.start(&[server.address()]).await?;
        let gateway = hop.egress.start(&[ingress.address()]).await?;
        let egress = hop.egress.start(&[gateway.address()]).await?;
        assert_compresses(&Client::new(egress.address())).await?;
    }
    Ok(())
}

async fn assert_compresses(client: &Client) -> Result<()> {
    let token = fixtures::token()?;
    for protocol in PROTOCOLS {
        witness::negotiate(client, &echo(protocol, &token)?).await?;
    }
    // Long enough for a second filter to negotiate, if it were going to.
    for protocol in PROTOCOLS.into_iter().cycle().take(60) {
        assert!(witness::deliver(client, &echo(protocol, &token)?).await?);
    }
    Ok(())
}
