//! Each Envoy fragment in an EnvoyFilter loads, and has its effect.

use anyhow::Result;
use jwt_split_harness::{Hop, Options, Protocol, Request, Server, filter, wait_for, workload};
use jwt_split_tests::fixtures::{self, echo};
use jwt_split_tests::{on_every_envoy, witness};
use serde_json::{Value, json};

use crate::checkout::Checkout;
use crate::mesh::Mesh;
use crate::tools::yaml_documents;

on_every_envoy!(
    #[ignore = "needs kubectl"]
    a_custom_authorizer_sees_the_token,
    #[ignore = "needs kubectl"]
    the_larger_table_lowers_the_byte_count,
    #[ignore = "needs kubectl"]
    the_sampler_logs_no_signature,
);

fn mesh(checkout: &Checkout, hop: Hop, resources: &[Value]) -> Result<Mesh> {
    Mesh::new(hop, resources, &|url| Ok(Some(checkout.module(url))))
}

async fn a_custom_authorizer_sees_the_token(options: Options) -> Result<()> {
    let (checkout, authorizer) = (Checkout::new()?, Server::start().await?);
    let uri = json!({"uri": "http://authorizer", "cluster": "authorizer", "timeout": "60s"});
    let config = json!({"http_service": {"server_uri": uri}});
    let mut hop = Mesh::bare_hop(&options);
    hop.ingress.add_cluster("authorizer", &[authorizer.address()]);
    hop.ingress.filters.push(filter::built_in("custom", "ext_authz.v3.ExtAuthz", config));
    let request = echo(Protocol::Grpc, &fixtures::token()?)?;

    for (folder, sees_it) in [("istio", false), ("istio/variants/custom-authorizer", true)] {
        let mesh = mesh(&checkout, hop.clone(), &checkout.render(folder)?)?;
        let hop = witness::watch(mesh.hop.clone()).start().await?;
        witness::negotiate(&hop.client, &request).await?;
        let seen = &authorizer.last_headers()["authorization"];
        assert_eq!(seen == request.headers["authorization"], sees_it, "{folder}");
    }
    Ok(())
}

async fn the_larger_table_lowers_the_byte_count(options: Options) -> Result<()> {
    let checkout = Checkout::new()?;
    let requests = workload::requests(&fixtures::users(40)?.1, 600)?;
    let header_bytes = async |resources: &[Value]| -> Result<u64> {
        let hop = mesh(&checkout, Mesh::bare_hop(&options), resources)?.hop.start().await?;
        Ok(hop.replay(&requests).await?.request_header_bytes / requests.len() as u64)
    };
    let variant = checkout.render("istio/variants/hpack-table")?;
    let (base, larger) =
        (header_bytes(&checkout.render("istio")?).await?, header_bytes(&variant).await?);
    let plain = header_bytes(&[]).await?;
    println!("header bytes a request: plain {plain}, base {base}, 64 KiB {larger}");
    assert!(larger < base * 2 / 3);

    // With one end left at 4 KiB, it is like any service that the variant does not name.
    for missing in ["jwt-split-hpack-cart-callers", "jwt-split-hpack-cart-server"] {
        let mut resources = variant.clone();
        resources.retain(|resource| resource["metadata"]["name"] != missing);
        let bytes = header_bytes(&resources).await?;
        println!("without {missing}: {bytes}");
        assert!(larger < bytes * 2 / 3 && bytes < plain);
    }
    Ok(())
}

async fn the_sampler_logs_no_signature(options: Options) -> Result<()> {
    let checkout = Checkout::new()?;
    let mut resources = checkout.render("istio")?;
    resources.extend(yaml_documents(&checkout.read("istio/sampler.yaml")?)?);
    let hop = mesh(&checkout, Mesh::bare_hop(&options), &resources)?.hop.start().await?;

    let tokens = fixtures::users(40)?.1;
    let encrypted = "eyJhbGciOiJkaXIifQ.a2V5.aXY.dGV4dA.dGFn";
    let mut requests = vec![Request::new(Protocol::Grpc, "/a/b"), echo(Protocol::Grpc, encrypted)?];
    for token in &tokens {
        requests.extend([echo(Protocol::Grpc, token)?, echo(Protocol::Http1, token)?]);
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
