//! Which proxy gets which filters, and that the two runtimes work together.

use anyhow::Result;
use jwt_split_harness::{Issuer, Protocol};
use jwt_split_tests::fixtures::{self, counter, echo};
use jwt_split_tests::stats::Stats;
use jwt_split_tests::{istio, witness};

use crate::checkout::Checkout;
use crate::pods::Pods;

#[test]
#[ignore = "needs helm"]
fn the_image_the_version_and_the_values_choose_the_filters() -> Result<()> {
    const EDGE: &str = "guard no-offers";
    let wasm = ["", "egress-module", "ingress-module guard"];
    let native = ["", "native-egress", "native-ingress"];
    let (sidecars, gateway) = (Pods::default, Pods::behind_a_gateway);
    let plugins_only = "preset=plugins-only,config.covered_destinations={*}";
    let checkout = Checkout::new()?;
    for (values, pods, expected) in [
        ("", sidecars(), wasm),
        ("", sidecars().natively(), native),
        ("", Pods { istio: 29, ..sidecars() }, [""; 3]),
        ("", Pods { istio: 30, ..sidecars().natively() }, wasm),
        ("", Pods { istio: 32, ..sidecars().natively() }, native),
        ("", Pods { istio: 33, ..sidecars().natively() }, wasm),
        ("", gateway(), [EDGE, "", wasm[2]]),
        ("", gateway().natively(), [EDGE, native[1], native[2]]),
        ("gateways=wasm", gateway(), [EDGE, wasm[1], wasm[2]]),
        ("gateways=wasm", gateway().natively(), [EDGE, native[1], native[2]]),
        ("gateways=wasm", Pods { istio: 29, ..gateway() }, [EDGE, "", ""]),
        ("runtime=native", sidecars(), [""; 3]),
        ("runtime=native", gateway(), [EDGE, "", ""]),
        ("runtime=native", sidecars().natively(), native),
        ("runtime=wasm", sidecars().natively(), wasm),
        ("scope.namespaces={bank,shop}", sidecars(), wasm),
        ("scope.namespaces={bank,shop}", gateway().natively(), [EDGE, native[1], native[2]]),
        ("scope.namespaces={bank}", gateway().natively(), [""; 3]),
        ("scope.labels.on=trial", gateway().natively(), [""; 3]),
        (plugins_only, sidecars(), ["egress", "", "ingress"]),
        (plugins_only, gateway(), ["", "", "ingress"]),
        (&format!("{plugins_only},gateways=wasm"), gateway(), ["egress", "", "ingress"]),
    ] {
        let mesh = checkout.installed(&pods, values)?;
        assert_eq!(mesh.our_filters().map(|it| it.join(" ")), expected, "{values}: {pods:?}");
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs helm"]
async fn callers_of_either_kind_send_references_to_receivers_of_either() -> Result<()> {
    let checkout = Checkout::new()?;
    let (issuer, tokens) = fixtures::users(1)?;
    let jwt_authn = istio::jwt_authn(&Issuer::jwks([&issuer]));
    for (values, pods) in [
        ("scope.namespace=shop,revision=blue", Pods { native: [false, true], ..Pods::default() }),
        ("rootNamespace=mesh,pluginKind=TrafficExtension", Pods::default()),
        ("gateways=wasm", Pods::behind_a_gateway()),
        ("", Pods { native: [true, false], ..Pods::behind_a_gateway() }),
        ("runtime=native", Pods { istio: 32, ..Pods::default().natively() }),
    ] {
        println!("{values}: {pods:?}");
        let mut mesh = checkout.installed(&pods, &format!("config.references=true,{values}"))?;
        mesh.hop.ingress.filters.push(jwt_authn.clone());
        if pods.caller == "GATEWAY" {
            mesh.hop.egress.filters.insert(0, jwt_authn.clone());
        }
        let hop = witness::watch(mesh.hop.clone()).start().await?;

        for protocol in [Protocol::Grpc, Protocol::Http1] {
            let request = echo(protocol, &tokens[0])?;
            witness::negotiate(&hop.client, &request).await?;
            for _ in 0..10 {
                assert!(witness::deliver(&hop.client, &request).await?);
            }
        }
        hop.egress.wait_for_stat(&counter("egress_rewritten_reference"), 1).await?;
        hop.ingress.wait_for_stat(&counter("ingress_rejoined_reference"), 1).await?;
    }
    Ok(())
}

/// Otherwise each listener would learn by itself, and each would forget its predecessor's promises.
#[tokio::test]
#[ignore = "needs helm"]
async fn the_native_module_knows_one_configuration_in_any_order_of_keys() -> Result<()> {
    let checkout = Checkout::new()?;
    let keys = "config.references=true,config.learn=true,config.reference_store_bytes=268435456";
    let mut mesh = checkout.installed(&Pods::default().natively(), keys)?;
    let filters = &mut mesh.hop.ingress.filters;
    *filters = vec![filters[0].clone(); 20];
    let log = mesh.hop.start().await?.ingress.log();
    assert_eq!(log.matches("jwt-split ingress").count(), 1, "{log}");
    assert!(!log.contains("[error]"), "{log}");
    Ok(())
}

#[tokio::test]
#[ignore = "needs helm"]
async fn envoy_refuses_a_second_patch_of_the_upstream_chain() -> Result<()> {
    let checkout = Checkout::new()?;
    let both = [checkout.render_with("")?, checkout.render_with("scope.namespace=shop")?].concat();
    let error = checkout.mesh(&Pods::default(), &both)?.hop.start().await.err();
    let error = error.map(|error| error.to_string()).unwrap_or_default();
    assert!(error.contains("must be the last filter"), "{error}");
    Ok(())
}
