//! The operator's path: push, apply, and a call through what the API server then holds.

use std::collections::BTreeSet;

use anyhow::Result;
use jwt_split_core::Dictionary;
use jwt_split_harness::{Issuer, Protocol};
use jwt_split_tests::fixtures::{self, echo};
use jwt_split_tests::stats::Stats;
use jwt_split_tests::{istio, witness};
use serde_json::Value;

use crate::checkout::{Checkout, PLUGINS_ONLY, RECOMMENDED};
use crate::mesh::Mesh;
use crate::pods::Pods;
use crate::servers::{ApiServer, Registry};

#[tokio::test]
#[ignore = "needs JWT_SPLIT_DATA, kube-apiserver, etcd, kubectl, docker-registry and skopeo"]
async fn each_folder_carries_a_call() -> Result<()> {
    let (cluster, registry) = (ApiServer::start().await?, Registry::start().await?);
    let checkout = Checkout::pushed_to(&registry)?;
    let (issuer, tokens) = fixtures::users(30)?;
    let dictionary: Dictionary = fixtures::train(&tokens[1..])?.parse()?;
    checkout.add_dictionary(&dictionary.to_string())?;

    for (folder, pods) in [
        (RECOMMENDED, Pods::default()),
        (RECOMMENDED, Pods::default().natively()),
        (PLUGINS_ONLY, Pods::default()),
    ] {
        checkout.cover_as_needed(folder)?;
        cluster.kubectl(&checkout, &format!("apply --validate=strict -k {folder}"))?;
        let fetch = |url: &str| match url.starts_with("file://") {
            true => Ok(Some(checkout.module(url))),
            false => registry.pull(url).map(Some),
        };
        let mut mesh = Mesh::new(pods.bare_hop()?, &pods, &cluster.resources()?, &fetch)?;
        mesh.hop.ingress.filters.push(istio::jwt_authn(&Issuer::jwks([&issuer])));
        let hop = witness::watch(mesh.hop.clone()).start().await?;

        witness::negotiate(&hop.client, &echo(Protocol::Grpc, &tokens[0])?).await?;
        hop.ingress.wait_for_stat("wasmcustom.jwt_split_ingress_rejoined_packed_total", 1).await?;
        for envoy in [&hop.egress, &hop.ingress] {
            let holds_it =
                async || Ok(envoy.log().contains(&format!("{dictionary:?}")).then_some(()));
            jwt_split_harness::wait_for("the dictionary's id in the log", holds_it).await?;
        }

        cluster.kubectl(&checkout, &format!("delete -k {folder}"))?;
        assert_eq!(cluster.resources()?, [] as [Value; 0]);
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs JWT_SPLIT_DATA, kube-apiserver, etcd and kubectl"]
async fn the_api_server_takes_the_right_and_refuses_the_wrong() -> Result<()> {
    let (cluster, checkout) = (ApiServer::start().await?, Checkout::new()?);
    let apply = |what: &str| cluster.kubectl(&checkout, &format!("apply --validate=strict {what}"));
    checkout.cover_as_needed(PLUGINS_ONLY)?;
    let file = "istio/variants/plugins-only/resources.yaml";
    for (right, wrong, complaint) in [
        ("phase: AUTHN", "phase: FIRST", r#"Unsupported value: "FIRST""#),
        ("failStrategy:", "failureStrategy:", "unknown field"),
    ] {
        checkout.edit(file, right, wrong)?;
        let error = apply(&format!("--dry-run=server -k {PLUGINS_ONLY}")).unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
        checkout.edit(file, wrong, right)?;
    }
    apply("-n shop -f istio/sampler.yaml --dry-run=server")?;
    pruning_leaves_only_the_new_variant(&cluster, &checkout)
}

fn pruning_leaves_only_the_new_variant(cluster: &ApiServer, checkout: &Checkout) -> Result<()> {
    let prune = "--prune -l app.kubernetes.io/name=jwt-split \
        --prune-allowlist extensions.istio.io/v1alpha1/WasmPlugin \
        --prune-allowlist extensions.istio.io/v1alpha1/TrafficExtension \
        --prune-allowlist networking.istio.io/v1alpha3/EnvoyFilter";
    let names = |resources: &[Value]| -> BTreeSet<String> {
        resources.iter().map(|one| format!("{} {}", one["kind"], one["metadata"]["name"])).collect()
    };
    for folder in [PLUGINS_ONLY, RECOMMENDED, PLUGINS_ONLY] {
        cluster.kubectl(checkout, &format!("apply -k {folder} {prune}"))?;
        assert_eq!(names(&cluster.resources()?), names(&checkout.render(folder)?));
    }
    Ok(())
}
