//! What proxies hold while a commit is only half synced.

use anyhow::Result;
use jwt_split_harness::{Issuer, Protocol};
use jwt_split_tests::fixtures::{self, echo};
use jwt_split_tests::{istio, witness};

use crate::checkout::{Checkout, RECOMMENDED};
use crate::pods::Pods;

#[tokio::test]
#[ignore = "needs kubectl and helm"]
async fn calls_pass_while_the_old_variant_awaits_pruning() -> Result<()> {
    let checkout = Checkout::new()?;
    let (issuer, tokens) = fixtures::users(1)?;
    let plugins = "preset=plugins-only,gateways=wasm,config.covered_destinations={*}";
    for (pods, values) in [
        (Pods::default(), ""),
        (Pods::default().natively(), ""),
        // As if it had had its answers before the guard came.
        (Pods::behind_a_gateway(), "config.negotiate=false"),
    ] {
        let old = checkout.render_with(&format!("{plugins},{values}"))?;
        let resources = [old, checkout.render(RECOMMENDED)?].concat();
        let mut mesh = checkout.mesh(&pods, &resources)?;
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
