//! The variants that put the egress filter in the router's upstream chain.

use anyhow::Result;
use jwt_split_harness::{Issuer, Protocol};
use jwt_split_tests::fixtures::{self, counter, echo};
use jwt_split_tests::{istio, witness};
use serde_json::{Value, json};

use crate::checkout::{BASE, CUSTOM_AUTHORIZER, Checkout, NATIVE, PER_CONNECTION, RECOMMENDED};
use crate::mesh::{configuration, has_configuration};
use crate::pods::Pods;
use crate::tools::{items, text};

#[tokio::test]
#[ignore = "needs kubectl"]
async fn sidecars_and_gateways_that_verify_tokens_send_references() -> Result<()> {
    let checkout = Checkout::new()?;
    checkout.turn_references_on()?;
    let (issuer, tokens) = fixtures::users(1)?;
    let jwt_authn = istio::jwt_authn(&Issuer::jwks([&issuer]));
    let native = |patch| checkout.pod_template(NATIVE, patch).map(|pod| Pods::like(&pod));

    for (folder, pods) in [
        (PER_CONNECTION, Pods { istio: 28, ..Pods::default() }),
        (PER_CONNECTION, Pods { caller: "GATEWAY", ..Pods::default() }),
        (RECOMMENDED, Pods { istio: 28, ..Pods::default() }),
        (RECOMMENDED, Pods { caller: "GATEWAY", ..Pods::default() }),
        (NATIVE, native("pod")?),
        (NATIVE, Pods { caller: "GATEWAY", istio: 32, ..native("gateway")? }),
    ] {
        println!("{folder}: {pods:?}");
        let mut mesh = checkout.mesh(&pods, &checkout.render(folder)?)?;
        mesh.hop.ingress.filters.push(jwt_authn.clone());
        if pods.caller == "GATEWAY" {
            mesh.hop.egress.filters.push(jwt_authn.clone());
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

#[test]
#[ignore = "needs kubectl"]
fn only_the_proxies_that_can_run_a_variant_get_its_filters() -> Result<()> {
    let checkout = Checkout::new()?;
    for (folder, versions) in [(PER_CONNECTION, 26..=99), (NATIVE, 31..=32)] {
        let resources = checkout.render(folder)?;
        let patches =
            resources.iter().flat_map(|resource| items(&resource["spec"]["configPatches"]));
        let adds_a_filter = |patch: &&Value| {
            ["MERGE", "INSERT_FIRST"].contains(&text(&patch["patch"]["operation"]))
        };
        let patches: Vec<_> = patches.filter(adds_a_filter).collect();
        assert!(patches.len() >= 2);
        for (patch, istio) in
            patches.iter().flat_map(|it| [3, 25, 26, 30, 31, 32, 33, 310].map(|istio| (it, istio)))
        {
            let caller =
                if patch["match"]["context"] == "GATEWAY" { "GATEWAY" } else { "SIDECAR_OUTBOUND" };
            let is_matched =
                Pods { caller, istio, ..Pods::default() }.are_matched_by(&patch["match"]);
            assert_eq!(is_matched, versions.contains(&istio), "{folder} on 1.{istio}");
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs kubectl"]
fn the_settings_of_the_base_reach_every_envoy_filter() -> Result<()> {
    let checkout = Checkout::new()?;
    checkout.turn_references_on()?;
    checkout.add_dictionary(&fixtures::train(&fixtures::users(30)?.1)?)?;
    checkout.edit("istio/base/egress.yaml", r#".local"]"#, r#".local", "*.shop.internal"]"#)?;
    checkout.edit("istio/base/kustomization.yaml", "namespace: istio-system", "namespace: root")?;
    let base = checkout.render(BASE)?;

    for (folder, count) in [(PER_CONNECTION, 1), (NATIVE, 2)] {
        let mut filters = checkout.render(folder)?;
        assert_eq!(filters.len(), 2);
        filters.retain(|resource| resource["kind"] == "EnvoyFilter");
        assert_eq!(filters.len(), count);
        for filter in filters {
            let plugin = base.iter().find(|plugin| plugin["metadata"] == filter["metadata"]);
            let config = configuration(&filter)?;
            assert_eq!(Some(&config), plugin.map(|plugin| &plugin["spec"]["pluginConfig"]));
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs kubectl"]
fn no_variant_silently_overrides_a_key() -> Result<()> {
    let checkout = Checkout::new()?;
    checkout.add_dictionary("shared")?;
    let key = r#""destinations":"#;
    checkout.edit("istio/base/egress.yaml", key, &format!(r#""dictionaries": ["own"], {key}"#))?;
    for folder in checkout.kustomizations()? {
        for filter in checkout.render(&folder)?.into_iter().filter(has_configuration) {
            let line = match filter["metadata"]["labels"]["app.kubernetes.io/component"].as_str() {
                Some("egress") => "own",
                Some(_) => "shared",
                None => continue,
            };
            assert_eq!(configuration(&filter)?["dictionaries"], json!([line]), "{folder}");
        }
    }

    checkout.edit(
        "istio/base/ingress.yaml",
        "  url:",
        "  pluginConfig: {references: true}\n  url:",
    )?;
    for folder in checkout.kustomizations()? {
        let error = checkout.render(&folder).unwrap_err().to_string();
        assert!(error.contains("/spec/pluginConfig failed"), "{folder}: {error}");
    }
    Ok(())
}

#[test]
#[ignore = "needs kubectl"]
fn opt_in_narrows_per_connection_to_labelled_pods() -> Result<()> {
    let checkout = Checkout::new()?;
    checkout.edit("istio/variants/opt-in/kustomization.yaml", "../../base", "../per-connection")?;
    let resources = checkout.render("istio/variants/opt-in")?;
    for (label, selected) in [("enabled", 2), ("other", 0)] {
        let labels = Some(json!({"jwt-split": label}));
        let pods = Pods { labels, ..Pods::default() };
        assert_eq!(resources.iter().filter(|one| pods.are_selected_by(one)).count(), selected);
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs kubectl"]
async fn custom_authorizer_stacks_on_per_connection() -> Result<()> {
    let checkout = Checkout::new()?;
    let file = format!("{CUSTOM_AUTHORIZER}/kustomization.yaml");
    checkout.edit(&file, "../../base", "../per-connection")?;
    let mesh = checkout.mesh(&Pods::default(), &checkout.render(CUSTOM_AUTHORIZER)?)?;
    assert_eq!(mesh.hop.ingress.filters[0]["name"], "jwt-split-ingress");
    assert_eq!(mesh.hop.egress.upstream_filters[0]["name"], "jwt-split-egress");
    let hop = witness::watch(mesh.hop.clone()).start().await?;
    witness::negotiate(&hop.client, &echo(Protocol::Grpc, &fixtures::token()?)?).await
}

#[tokio::test]
#[ignore = "needs kubectl"]
async fn envoy_refuses_a_second_patch_of_the_upstream_chain() -> Result<()> {
    let checkout = Checkout::new()?;
    let both = [checkout.render(PER_CONNECTION)?, checkout.render(NATIVE)?].concat();
    let error = checkout.mesh(&Pods::default(), &both)?.hop.start().await.err();
    let error = error.map(|error| error.to_string()).unwrap_or_default();
    assert!(error.contains("must be the last filter"), "{error}");
    Ok(())
}
