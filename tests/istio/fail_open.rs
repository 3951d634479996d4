//! A proxy that gets no module keeps serving.

use anyhow::Result;
use jwt_split_harness::{Protocol, Status};
use jwt_split_tests::echoed::Echoed;
use jwt_split_tests::fixtures::{self, echo};
use jwt_split_tests::witness;

use crate::checkout::{Checkout, PLUGINS_ONLY, RECOMMENDED};
use crate::mesh::Mesh;
use crate::pods::Pods;

async fn carries_whole_tokens(mesh: &Mesh) -> Result<()> {
    let hop = witness::watch(mesh.hop.clone()).start().await?;
    let token = fixtures::token()?;
    for protocol in [Protocol::Grpc, Protocol::Http1].repeat(5) {
        let request = echo(protocol, &token)?;
        let received = hop.client.send(&request).await?.echoed()?;
        assert_eq!(received["authorization"], request.headers["authorization"]);
        assert!(!witness::saw_compressed(&received));
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs kubectl"]
async fn a_failed_pull_leaves_traffic_flowing() -> Result<()> {
    let checkout = Checkout::new()?;
    for (folder, istio, failing) in [
        (PLUGINS_ONLY, 31, "-egress@"),
        (PLUGINS_ONLY, 31, "-ingress@"),
        (RECOMMENDED, 31, "-egress@"),
        (RECOMMENDED, 31, "-ingress@"),
        (RECOMMENDED, 32, "oci://"),
    ] {
        println!("{folder} on Istio 1.{istio}, without {failing}");
        checkout.cover_as_needed(folder)?;
        let pods = Pods { istio, ..Pods::default() };
        let fetch = |url: &str| Ok((!url.contains(failing)).then(|| checkout.module(url)));
        let mesh = Mesh::new(pods.bare_hop()?, &pods, &checkout.render(folder)?, &fetch)?;
        carries_whole_tokens(&mesh).await?;
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs kubectl"]
async fn a_refused_egress_filter_does_not_take_the_ingress_side_down() -> Result<()> {
    let checkout = Checkout::new()?;
    let mesh = |folder| -> Result<Mesh> {
        checkout.cover_as_needed(folder)?;
        let mesh = checkout.mesh(&Pods::default(), &checkout.render(folder)?)?;
        mesh.withhold_ingress()?;
        Ok(mesh)
    };
    carries_whole_tokens(&mesh(RECOMMENDED)?).await?;

    // The plugin as istiod places it, which is safe only while Envoy refuses nothing.
    let hop = mesh(PLUGINS_ONLY)?.hop.start().await?;
    let reply = hop.client.send(&echo(Protocol::Http1, &fixtures::token()?)?).await?;
    assert_eq!(reply.status, Status::Http(500));
    Ok(())
}
