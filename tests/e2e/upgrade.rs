//! A rolling upgrade from the last release, whose modules `make baseline` builds.

use anyhow::Result;
use jwt_split_harness::{Issuer, Options, Runtime, Server, filter};
use jwt_split_tests::learning::USERS;
use jwt_split_tests::load::Load;
use jwt_split_tests::pod::{self, Pod};
use jwt_split_tests::slot::Slot;
use jwt_split_tests::{envoys, fixtures, istio, release, witness};
use serde_json::json;

#[tokio::test]
#[ignore = "needs the last release"]
async fn from_the_last_release_in_either_order_fails_no_call() -> Result<()> {
    for runtime in [Runtime::Wasm, Runtime::Native] {
        let options = Options { runtime, ..envoys::default()? };
        for is_egress_first in [true, false] {
            upgrade(&options, is_egress_first).await?;
        }
    }
    Ok(())
}

/// The routes have Istio's default retries.
async fn upgrade(options: &Options, is_egress_first: bool) -> Result<()> {
    let (issuer, tokens) = fixtures::users(USERS)?;
    let config = json!({"index": "never"});
    let released = |filter| release::filter(filter, config.clone(), options);
    let mut receiver = pod::receiver(&json!({}), options).with_filters([witness::filter()]);
    let ingress = Slot::declare(&mut receiver, false, &released(filter::ingress)?)?;
    receiver.filters.push(istio::jwt_authn(&Issuer::jwks([&issuer])));
    let pod = Pod::running(Server::start().await?, &receiver).await?;
    let mut caller = pod::proxy(options);
    let egress = Slot::declare(&mut caller, true, &released(filter::egress)?)?;
    let caller = caller.start(&[pod.address()]).await?;

    let mut load = Load::with_lanes(caller.address(), &tokens, USERS as usize)?;
    load.until_learned().await?;
    for is_egress in [is_egress_first, !is_egress_first] {
        match is_egress {
            true => egress.set(&caller, &filter::egress(&config)).await?,
            false => ingress.set(&pod.sidecar, &filter::ingress(&config)).await?,
        }
        load.advance(30).await?;
    }
    load.until_learned().await?;

    let lanes = load.finish().await?;
    let failures = Vec::from_iter(lanes.iter().flat_map(|lane| &lane.failures));
    assert!(failures.is_empty(), "{options:?}, egress first: {is_egress_first}: {failures:?}");
    assert_eq!(pod.server.requests(), lanes.iter().map(|lane| lane.requests).sum::<u64>());
    Ok(())
}
