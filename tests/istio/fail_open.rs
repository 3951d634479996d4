//! A proxy that gets no module keeps serving.

use anyhow::Result;
use jwt_split_harness::{Protocol, Status};
use jwt_split_tests::fixtures::{self, echo};
use jwt_split_tests::witness;
use serde_json::{Value, json};

use crate::checkout::{
    BASE, CUSTOM_AUTHORIZER, Checkout, NATIVE, PER_CONNECTION, RECOMMENDED, TRAFFIC_EXTENSION,
};
use crate::mesh::Mesh;
use crate::pods::Pods;

async fn carries_whole_tokens(mesh: &Mesh) -> Result<()> {
    let hop = witness::watch(mesh.hop.clone()).start().await?;
    let token = fixtures::token()?;
    for protocol in [Protocol::Grpc, Protocol::Http1].repeat(5) {
        let request = echo(protocol, &token)?;
        let received = hop.client.send(&request).await?.echoed()?;
        assert_eq!(received["authorization"], request.headers["authorization"]);
        assert!(!witness::saw_split(&received));
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs kubectl"]
async fn the_base_install_compresses_nothing_until_a_service_is_covered() -> Result<()> {
    let checkout = Checkout::new()?;
    carries_whole_tokens(&checkout.mesh(&Pods::default(), &checkout.render(BASE)?)?).await
}

#[tokio::test]
#[ignore = "needs kubectl"]
async fn a_failed_pull_leaves_traffic_flowing() -> Result<()> {
    let checkout = Checkout::new()?;
    for (folder, istio, failing) in [
        (BASE, 31, "-egress@"),
        (BASE, 31, "-ingress@"),
        (TRAFFIC_EXTENSION, 31, "oci://"),
        (CUSTOM_AUTHORIZER, 31, "-ingress@"),
        (PER_CONNECTION, 28, "-egress@"),
        (PER_CONNECTION, 31, "-egress@"),
        (PER_CONNECTION, 31, "-ingress@"),
        (PER_CONNECTION, 32, "oci://"),
        (RECOMMENDED, 28, "-egress@"),
        (RECOMMENDED, 31, "-ingress@"),
        (RECOMMENDED, 31, "oci://"),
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
    let mesh = |folder, istio| -> Result<Mesh> {
        checkout.cover_as_needed(folder)?;
        let mesh = checkout.mesh(&Pods { istio, ..Pods::default() }, &checkout.render(folder)?)?;
        mesh.withhold("jwt-split-ingress")?;
        Ok(mesh)
    };
    for (folder, istio) in
        [(PER_CONNECTION, 28), (PER_CONNECTION, 31), (CUSTOM_AUTHORIZER, 31), (RECOMMENDED, 31)]
    {
        carries_whole_tokens(&mesh(folder, istio)?).await?;
    }

    // The plugin as istiod places it, which is safe only while Envoy refuses nothing.
    let hop = mesh(BASE, 31)?.hop.start().await?;
    let reply = hop.client.send(&echo(Protocol::Http1, &fixtures::token()?)?).await?;
    assert_eq!(reply.status, Status::Http(500));
    Ok(())
}

#[tokio::test]
#[ignore = "needs kubectl"]
async fn a_pod_whose_native_module_is_missing_keeps_serving() -> Result<()> {
    let checkout = Checkout::new()?;
    for istio in [31, 32] {
        let pods = Pods { istio, ..Pods::like(&checkout.pod_template(NATIVE, "pod")?) };
        let mesh = Mesh::new(pods.bare_hop()?, &pods, &checkout.render(NATIVE)?, &|_| Ok(None))?;
        assert_eq!(mesh.hop.egress.upstream_filters.len(), 1);
        carries_whole_tokens(&mesh).await?;
    }
    Ok(())
}

#[test]
#[ignore = "needs kubectl"]
fn the_native_module_spares_pods_with_no_mount_or_an_older_proxy() -> Result<()> {
    let checkout = Checkout::new()?;
    let filters = |pods: &Pods, resources: &[Value]| -> Result<Value> {
        let hop = checkout.mesh(pods, resources)?.hop;
        Ok(json!([hop.egress.filters, hop.egress.upstream_filters, hop.ingress.filters]))
    };
    let (native, mounted) = (checkout.render(NATIVE)?, checkout.pod_template(NATIVE, "pod")?);
    let older = Pods { istio: 28, ..Pods::like(&mounted) };
    for pods in [Pods::like(&json!({})), Pods { caller: "GATEWAY", ..older.clone() }, older] {
        assert_eq!(filters(&pods, &native)?, filters(&pods, &[])?, "{pods:?}");
    }
    Ok(())
}
