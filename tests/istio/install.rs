//! The operator's path: push, apply, and a call through what the API server then holds.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use jwt_split_core::Dictionary;
use jwt_split_harness::{Issuer, Protocol};
use jwt_split_tests::fixtures::{self, echo};
use jwt_split_tests::{envoys, istio, witness};
use serde_json::Value;

use crate::checkout::Checkout;
use crate::mesh::Mesh;
use crate::servers::{ApiServer, Registry};
use crate::tools::{text, yaml_documents};

#[tokio::test]
#[ignore = "needs JWT_SPLIT_DATA, kube-apiserver, etcd, kubectl, docker-registry and skopeo"]
async fn the_base_and_every_variant_carry_a_call() -> Result<()> {
    let (cluster, registry) = (ApiServer::start().await?, Registry::start().await?);
    let checkout = Checkout::pushed_to(&registry)?;
    let (issuer, tokens) = fixtures::users(30)?;
    let dictionary: Dictionary = fixtures::train(&tokens[1..])?.parse()?;
    checkout.add_dictionary(&dictionary.to_string())?;
    let files = "--from-file=dist/egress.wasm --from-file=dist/ingress.wasm";
    cluster.kubectl(&checkout, &format!("-n shop create configmap jwt-split {files}"))?;
    let fetch = |url: &str| match url.strip_prefix("file://") {
        Some(path) => mounted(&cluster, &checkout, path).map(Some),
        None => registry.pull(url).map(Some),
    };

    let mut folders = vec!["istio".to_owned()];
    for variant in fs::read_dir(checkout.path("istio/variants"))? {
        folders.push(format!("istio/variants/{}", variant?.file_name().display()));
    }
    for folder in folders {
        println!("{folder}");
        cluster.kubectl(&checkout, &format!("apply --validate=strict -k {folder}"))?;
        let mut resources = cluster.resources()?;
        if folder.ends_with("ambient") {
            // The server is a waypoint, which ignores the sidecars' plugin.
            resources.retain(|resource| resource["metadata"]["name"] != "jwt-split-ingress");
        }
        let mut mesh = Mesh::new(Mesh::bare_hop(&envoys::default()?), &resources, &fetch)?;
        mesh.hop.ingress.filters.push(istio::jwt_authn(&Issuer::jwks([&issuer])));
        let hop = witness::watch(mesh.hop.clone()).start().await?;

        witness::negotiate(&hop.client, &echo(Protocol::Grpc, &tokens[0])?).await?;
        hop.ingress.wait_for_stat("wasmcustom.jwt_split_ingress_rejoined_packed_total", 1).await?;
        for envoy in [&hop.egress, &hop.ingress] {
            let holds_it =
                async || Ok(envoy.log().contains(&format!("{dictionary:?}")).then_some(()));
            jwt_split_harness::wait_for("the dictionary's id in the log", holds_it).await?;
        }

        let egress = "-l app.kubernetes.io/component=egress";
        let deleted = cluster.kubectl(&checkout, &format!("delete -k {folder} {egress} -oname"))?;
        assert!(deleted.lines().count() == 1 && deleted.contains("jwt-split-egress"), "{deleted}");
        cluster.kubectl(&checkout, &format!("delete -k {folder} --ignore-not-found"))?;
        assert_eq!(cluster.resources()?, [] as [Value; 0]);
    }
    Ok(())
}

/// The file that a pod with `pod-patch.yaml` has at `path`.
fn mounted(cluster: &ApiServer, checkout: &Checkout, path: &str) -> Result<PathBuf> {
    let patch = yaml_documents(&checkout.read("istio/variants/local-file/pod-patch.yaml")?)?;
    let pod = &patch[0]["spec"]["template"]["metadata"];
    for plugin in cluster.resources()? {
        assert_eq!(plugin["spec"]["selector"]["matchLabels"], pod["labels"]);
    }
    let annotation = |name: &str| -> Result<Value> {
        let json = text(&pod["annotations"][format!("sidecar.istio.io/{name}")]);
        Ok(serde_json::from_str::<Value>(json)?["jwt-split"].take())
    };
    let folder = format!("{}/", text(&annotation("userVolumeMount")?["mountPath"]));
    let key = path.strip_prefix(&folder).context("the module is outside the mount")?;
    let name = text(&annotation("userVolume")?["configMap"]["name"]).to_owned();
    let map = cluster.kubectl(checkout, &format!("-n shop get configmap {name} -ojson"))?;
    let map: Value = serde_json::from_str(&map)?;
    fs::write(checkout.path(key), BASE64_STANDARD.decode(text(&map["binaryData"][key]))?)?;
    Ok(checkout.path(key))
}

#[tokio::test]
#[ignore = "needs JWT_SPLIT_DATA, kube-apiserver, etcd and kubectl"]
async fn the_api_server_takes_the_right_and_refuses_the_wrong() -> Result<()> {
    let (cluster, checkout) = (ApiServer::start().await?, Checkout::new()?);
    let apply = |what: &str| cluster.kubectl(&checkout, &format!("apply --validate=strict {what}"));
    let file = "istio/base/ingress.yaml";
    let original = checkout.read(file)?;
    for (right, wrong, complaint) in [
        ("phase: AUTHN", "phase: FIRST", r#"Unsupported value: "FIRST""#),
        ("failStrategy:", "failureStrategy:", "unknown field"),
    ] {
        fs::write(checkout.path(file), original.replace(right, wrong))?;
        for what in ["-k istio", "-k istio/variants/traffic-extension"] {
            let error = apply(&format!("--dry-run=server {what}")).unwrap_err().to_string();
            assert!(error.contains(complaint), "{error}");
        }
    }
    fs::write(checkout.path(file), original)?;
    apply("-n shop -f istio/sampler.yaml")?;

    // A rotation or an upgrade changes one side at a time.
    apply("-k istio")?;
    checkout.add_dictionary(&Dictionary::built_in().to_string())?;
    apply("-k istio -l app.kubernetes.io/component=ingress")?;
    let mut changed = cluster.resources()?;
    changed.retain(|resource| resource["spec"]["pluginConfig"]["dictionaries"][0].is_string());
    assert!(matches!(&changed[..], [only] if only["metadata"]["name"] == "jwt-split-ingress"));
    Ok(())
}

#[tokio::test]
#[ignore = "needs kubectl"]
async fn a_failed_pull_leaves_traffic_flowing() -> Result<()> {
    let checkout = Checkout::new()?;
    let request = echo(Protocol::Grpc, &fixtures::token()?)?;
    for folder in ["istio", "istio/variants/custom-authorizer", "istio/variants/traffic-extension"]
    {
        for failing in ["-egress@", "-ingress@"] {
            let fetch = |url: &str| Ok((!url.contains(failing)).then(|| checkout.module(url)));
            let mesh =
                Mesh::new(Mesh::bare_hop(&envoys::default()?), &checkout.render(folder)?, &fetch)?;
            let hop = witness::watch(mesh.hop.clone()).start().await?;
            for _ in 0..50 {
                let received = hop.client.send(&request).await?.echoed()?;
                assert_eq!(received["authorization"], request.headers["authorization"], "{folder}");
                assert!(!witness::saw_split(&received), "{folder}");
            }
        }
    }
    Ok(())
}
