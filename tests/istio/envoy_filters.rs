//! Each Envoy fragment in an EnvoyFilter loads, and has its effect.

use anyhow::Result;
use jwt_split_harness::{Protocol, Request, Server, filter, wait_for, workload};
use jwt_split_tests::fixtures::{self, echo};
use jwt_split_tests::witness;
use serde_json::{Value, json};

use crate::checkout::{Checkout, HPACK_TABLE, PLUGINS_ONLY, RECOMMENDED};
use crate::mesh::Mesh;
use crate::pods::Pods;
use crate::tools::yaml_documents;

#[tokio::test]
#[ignore = "needs kubectl"]
async fn a_custom_authorizer_sees_the_token() -> Result<()> {
    let pods = Pods::default();
    let (checkout, authorizer) = (Checkout::new()?, Server::start().await?);
    let uri = json!({"uri": "http://authorizer", "cluster": "authorizer", "timeout": "60s"});
    let config = json!({"http_service": {"server_uri": uri}});
    let mut hop = pods.bare_hop()?;
    hop.ingress.add_cluster("authorizer", &[authorizer.address()]);
    hop.ingress.filters.push(filter::built_in("custom", "ext_authz.v3.ExtAuthz", config));
    let request = echo(Protocol::Grpc, &fixtures::token()?)?;

    for (folder, pods, sees_it) in [
        (PLUGINS_ONLY, pods.clone(), false),
        (RECOMMENDED, pods.clone(), true),
        (RECOMMENDED, pods.natively(), true),
    ] {
        checkout.cover_as_needed(folder)?;
        let fetch = |url: &str| Ok(Some(checkout.module(url)));
        let mesh = Mesh::new(hop.clone(), &pods, &checkout.render(folder)?, &fetch)?;
        let hop = witness::watch(mesh.hop.clone()).start().await?;
        witness::negotiate(&hop.client, &request).await?;
        let seen = &authorizer.last_headers()["authorization"];
        assert_eq!(seen == request.headers["authorization"], sees_it, "{folder}");
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs helm"]
async fn the_larger_table_lowers_the_byte_count() -> Result<()> {
    let pods = Pods::default();
    let checkout = Checkout::new()?;
    let requests = workload::requests(&fixtures::users(40)?.1, 600)?;
    let header_bytes = async |resources: &[Value]| -> Result<u64> {
        let hop = checkout.mesh(&pods, resources)?.hop.start().await?;
        Ok(hop.replay(&requests).await?.request_header_bytes / requests.len() as u64)
    };
    let variant = checkout.render_with(&format!("config.learn=false,{HPACK_TABLE}"))?;
    let base = header_bytes(&checkout.render_with("config.learn=false")?).await?;
    let larger = header_bytes(&variant).await?;
    let plain = header_bytes(&[]).await?;
    println!("header bytes a request: plain {plain}, base {base}, 64 KiB {larger}");
    assert!(larger < base * 2 / 3);

    // With one end left at 4 KiB, it is like any service that `hpackTable` does not name.
    for missing in ["jwt-split-hpack-cart-callers", "jwt-split-hpack-cart-server"] {
        let mut resources = variant.clone();
        resources.retain(|resource| resource["metadata"]["name"] != missing);
        let bytes = header_bytes(&resources).await?;
        println!("without {missing}: {bytes}");
        assert!(larger < bytes * 2 / 3 && bytes < plain);
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs kubectl"]
async fn the_sampler_logs_no_signature() -> Result<()> {
    let pods = Pods::default();
    let checkout = Checkout::new()?;
    let mut resources = checkout.render(RECOMMENDED)?;
    resources.extend(yaml_documents(&checkout.read("istio/sampler.yaml")?)?);
    let hop = checkout.mesh(&pods, &resources)?.hop.start().await?;

    let tokens = fixtures::users(40)?.1;
    let encrypted = "eyJhbGciOiJkaXIifQ.a2V5.aXY.dGV4dA.dGFn";
    let mut requests = vec![Request::new(Protocol::Grpc, "/a/b"), echo(Protocol::Grpc, encrypted)?];
    for token in &tokens[..20] {
        requests.extend([echo(Protocol::Grpc, token)?, echo(Protocol::Http1, token)?]);
    }
    for pair in tokens[20..].chunks(2) {
        let cookies = format!("a=b; id={}; access=Bearer%20{}", pair[0], pair[1]);
        requests.push(Request::new(Protocol::Http1, "/").header("cookie", cookies)?);
    }
    hop.replay(&requests).await?;

    let unsigned: Vec<_> = tokens.iter().map(|token| token.rsplit_once('.').unwrap().0).collect();
    let last = unsigned[unsigned.len() - 1];
    let log = async || Ok(Some(hop.egress.log()).filter(|log| log.contains(last)));
    let log = wait_for("the last sample", log).await?;
    let samples = log.lines().filter_map(|line| Some(line.split_once("jwt-split sample: ")?.1));
    assert_eq!(samples.collect::<Vec<_>>(), unsigned);
    Ok(())
}
