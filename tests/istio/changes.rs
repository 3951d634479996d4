//! What proxies hold while a commit is only half synced.

use anyhow::Result;
use jwt_split_harness::{Issuer, Protocol};
use jwt_split_tests::fixtures::{self, echo};
use jwt_split_tests::{istio, witness};
use serde_json::Value;

use crate::checkout::{
    BASE, CUSTOM_AUTHORIZER, Checkout, NATIVE, PER_CONNECTION, RECOMMENDED, TRAFFIC_EXTENSION,
};
use crate::pods::Pods;

#[tokio::test]
#[ignore = "needs kubectl"]
async fn calls_pass_while_the_old_variant_awaits_pruning() -> Result<()> {
    let checkout = Checkout::new()?;
    let (issuer, tokens) = fixtures::users(1)?;
    let is_same = |a: &Value, b: &Value| a["kind"] == b["kind"] && a["metadata"] == b["metadata"];
    for (old, new) in [
        (BASE, PER_CONNECTION),
        (BASE, NATIVE),
        (BASE, CUSTOM_AUTHORIZER),
        (BASE, TRAFFIC_EXTENSION),
        (PER_CONNECTION, NATIVE),
        (BASE, RECOMMENDED),
        (PER_CONNECTION, RECOMMENDED),
        (RECOMMENDED, BASE),
    ] {
        println!("{old} and {new}");
        let render =
            |folder| checkout.cover_as_needed(folder).and_then(|()| checkout.render(folder));
        let (mut resources, applied) = (render(old)?, render(new)?);
        resources.retain(|held| !applied.iter().any(|one| is_same(one, held)));
        assert!(!resources.is_empty());
        resources.extend(applied);

        let mut mesh = checkout.mesh(&Pods::default(), &resources)?;
        mesh.hop.ingress.filters.push(istio::jwt_authn(&Issuer::jwks([&issuer])));
        let hop = witness::watch(mesh.hop.clone()).start().await?;
        for protocol in [Protocol::Grpc, Protocol::Http1] {
            let request = echo(protocol, &tokens[0])?;
            witness::negotiate(&hop.client, &request).await?;
            for _ in 0..10 {
                witness::deliver(&hop.client, &request).await?;
            }
        }
    }
    Ok(())
}
