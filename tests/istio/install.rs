//! The operator's path: push, apply, and a call through what the API server then holds.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use jwt_split_core::Dictionary;
use jwt_split_harness::{Issuer, Protocol};
use jwt_split_tests::fixtures::{self, echo};
use jwt_split_tests::{istio, witness};
use serde_json::Value;

use crate::checkout::{BASE, Checkout, NATIVE, PER_CONNECTION, TRAFFIC_EXTENSION};
use crate::mesh::Mesh;
use crate::pods::{Pods, injected_volume};
use crate::servers::{ApiServer, Registry};
use crate::tools::{items, text};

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

    for folder in checkout.kustomizations()? {
        println!("{folder}");
        checkout.cover_as_needed(&folder)?;
        cluster.kubectl(&checkout, &format!("apply --validate=strict -k {folder}"))?;
        let mut resources = cluster.resources()?;
        if folder.ends_with("ambient") {
            // The server is a waypoint, which ignores the sidecars' plugin.
            resources.retain(|resource| resource["metadata"]["name"] != "jwt-split-ingress");
        }
        let is_patched = checkout.path(&folder).join("pod-patch.yaml").exists();
        let pod = is_patched.then(|| checkout.pod_template(&folder, "pod")).transpose()?;
        let pods = pod.as_ref().map_or_else(Pods::default, Pods::like);
        let fetch = |url: &str| match (url.strip_prefix("file://"), &pod) {
            (Some(path), Some(pod)) => mounted(&cluster, &registry, &checkout, pod, path).map(Some),
            _ => registry.pull(url).map(Some),
        };
        if is_patched {
            let unpatched = Pods::like(&Value::Null);
            assert!(!resources.iter().any(|resource| unpatched.are_selected_by(resource)));
        }
        let mut mesh = Mesh::new(pods.bare_hop()?, &pods, &resources, &fetch)?;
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

/// The file that a pod with this template has at `path`.
fn mounted(
    cluster: &ApiServer,
    registry: &Registry,
    checkout: &Checkout,
    pod: &Value,
    path: &str,
) -> Result<PathBuf> {
    let (volume, mount) = injected_volume(pod)?;
    let folder = format!("{}/", text(&mount["mountPath"]));
    let key = path.strip_prefix(&folder).context("the module is outside the mount")?;
    if let Some(image) = volume["image"]["reference"].as_str() {
        return Ok(registry.unpack(image)?.join(key));
    }
    let name = text(&volume["configMap"]["name"]);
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
    for (right, wrong, complaint) in [
        ("phase: AUTHN", "phase: FIRST", r#"Unsupported value: "FIRST""#),
        ("failStrategy:", "failureStrategy:", "unknown field"),
    ] {
        checkout.edit(file, right, wrong)?;
        for what in ["-k istio", "-k istio/variants/traffic-extension"] {
            let error = apply(&format!("--dry-run=server {what}")).unwrap_err().to_string();
            assert!(error.contains(complaint), "{error}");
        }
        checkout.edit(file, wrong, right)?;
    }
    apply("-n shop -f istio/sampler.yaml --dry-run=server")?;

    pruning_leaves_only_the_new_variant(&cluster, &checkout)?;
    the_native_patches_fit_a_deployment(&cluster, &checkout)
}

fn pruning_leaves_only_the_new_variant(cluster: &ApiServer, checkout: &Checkout) -> Result<()> {
    let prune = "--prune -l app.kubernetes.io/name=jwt-split \
        --prune-allowlist extensions.istio.io/v1alpha1/WasmPlugin \
        --prune-allowlist extensions.istio.io/v1alpha1/TrafficExtension \
        --prune-allowlist networking.istio.io/v1alpha3/EnvoyFilter";
    let names = |resources: &[Value]| -> BTreeSet<String> {
        resources.iter().map(|one| format!("{} {}", one["kind"], one["metadata"]["name"])).collect()
    };
    for folder in [BASE, PER_CONNECTION, NATIVE, TRAFFIC_EXTENSION, BASE] {
        cluster.kubectl(checkout, &format!("apply -k {folder} {prune}"))?;
        assert_eq!(names(&cluster.resources()?), names(&checkout.render(folder)?));
    }
    Ok(())
}

fn the_native_patches_fit_a_deployment(cluster: &ApiServer, checkout: &Checkout) -> Result<()> {
    let kubectl = |arguments: &str| cluster.kubectl(checkout, &format!("-n shop {arguments}"));
    // kubectl names the container after the image.
    kubectl("create deployment edge --image=registry.invalid/istio-proxy")?;
    let patched = |kind: &str| -> Result<Value> {
        let patch = format!("--patch-file={NATIVE}/{kind}-patch.yaml --dry-run=server");
        let deployment = kubectl(&format!("patch deployment edge {patch} -ojson"))?;
        Ok(serde_json::from_str::<Value>(&deployment)?["spec"]["template"].take())
    };
    let (pod, gateway) = (patched("pod")?, patched("gateway")?);

    // The gateway gets just what the injector gives a sidecar.
    let (volume, mount) = injected_volume(&pod)?;
    let [proxy] = items(&gateway["spec"]["containers"]) else { bail!("{gateway}") };
    assert_eq!(proxy["volumeMounts"][0]["mountPath"], mount["mountPath"]);
    let image = gateway["spec"]["volumes"][0]["image"]["reference"].as_str();
    assert_eq!(image, Some(text(&volume["image"]["reference"])));
    for same in ["/metadata/labels", "/metadata/annotations/proxy.istio.io~1config"] {
        assert_eq!(gateway.pointer(same), pod.pointer(same));
    }
    Ok(())
}
