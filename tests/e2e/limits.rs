//! Whatever fits Envoy's header limits without the filters fits with them.

use std::net::SocketAddr;

use anyhow::Result;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::Response;
use jwt_split_harness::{Body, Client, Hop, Issuer, Options, Protocol, Request, Server, workload};
use jwt_split_tests::duplex::Duplex;
use jwt_split_tests::echoed::Echoed;
use jwt_split_tests::fixtures::{self, PROTOCOLS, comparable, echo};
use jwt_split_tests::stats::Stats;
use jwt_split_tests::{istio, on_each_runtime, witness};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;

on_each_runtime!(requests_at_the_limits_pass, responses_at_the_limits_pass, large_tokens_stream);

async fn requests_at_the_limits_pass(options: Options) -> Result<()> {
    let (issuer, tokens) = fixtures::users(1)?;
    let plain = Hop::plain().with_options(&options).start().await?;
    let mut requests = Vec::new();
    for protocol in PROTOCOLS {
        let small = echo(protocol, &tokens[0])?;
        let many_headers = |count| {
            fixtures::with_headers(small.clone(), (0..count).map(|i| (format!("x-{i}"), "1")))
        };
        let long_header = |bytes| small.clone().header("x-filler", "f".repeat(bytes));
        let large_token = |bytes| echo(protocol, &token_with_noise(&issuer, bytes)?);
        let address = plain.egress.address();
        requests.extend(near_the_limit(address, 200, many_headers).await?);
        requests.extend(near_the_limit(address, 70_000, long_header).await?);
        requests.extend(near_the_limit(address, 40_000, large_token).await?);
        requests.extend((0..15).map(|power| large_token(1 << power)).collect::<Result<Vec<_>>>()?);
    }

    // The first configuration sends nothing but offers at first, and then compresses.
    for config in [json!({})].into_iter().chain(fixtures::unnegotiated_forms()) {
        let hop = Hop::compressing(&config).with_options(&options).start().await?;
        for request in requests.iter().chain(&requests) {
            let (count, bytes) =
                (request.headers.len(), request.headers.values().map(|v| v.len()).sum::<usize>());
            let context =
                format!("{count} headers, {bytes} bytes, {:?}, {config}", request.protocol);
            witness::deliver(&hop.client, request).await.map_err(|error| error.context(context))?;
        }
    }
    Ok(())
}

/// The largest request that passes through `sidecar`, and a few just below it.
async fn near_the_limit(
    sidecar: SocketAddr,
    too_large: usize,
    request_of: impl Fn(usize) -> Result<Request>,
) -> Result<Vec<Request>> {
    let (mut passes, mut fails) = (0, too_large);
    while fails - passes > 1 {
        let size = passes.midpoint(fails);
        // A refusal may close the connection, which must not fail the next attempt.
        let reply = Client::new(sidecar).send(&request_of(size)?).await;
        *if reply.is_ok_and(|reply| reply.is_ok()) { &mut passes } else { &mut fails } = size;
    }
    assert!((too_large / 3..too_large - 1).contains(&passes), "the limit is not at {passes}");
    (passes - 5..=passes).rev().map(request_of).collect()
}

fn token_with_noise(issuer: &Issuer, bytes: usize) -> Result<String> {
    let mut noise = vec![0; bytes];
    StdRng::seed_from_u64(0).fill(&mut noise[..]);
    let mut claims = workload::claims(0);
    claims["noise"] = BASE64_URL_SAFE_NO_PAD.encode(noise).into();
    issuer.mint(&claims)
}

/// The answer to an offer is one more response header.
async fn responses_at_the_limits_pass(options: Options) -> Result<()> {
    let server = Server::custom(async |request| {
        let wanted = |name| request.headers()[name].to_str().unwrap().parse().unwrap();
        let response = Response::builder().header("x-filler", "f".repeat(wanted("x-bytes")));
        let add = |response: http::response::Builder, i| response.header(format!("x-{i}"), "1");
        (0..wanted("x-count")).fold(response, add).body(Body::empty()).unwrap()
    });
    let server = server.await?;
    let plain = Hop::plain().with_options(&options);
    let plain_ingress = plain.ingress.start(&[server.address()]).await?;
    let plain_egress = plain.egress.start(&[plain_ingress.address()]).await?;

    let (token, mut requests) = (fixtures::token()?, Vec::new());
    for protocol in [Protocol::Http1, Protocol::Http2] {
        let asking_for = |count: usize, bytes: usize| {
            let headers = [("x-count", count.to_string()), ("x-bytes", bytes.to_string())];
            fixtures::with_headers(echo(protocol, &token)?, headers)
        };
        let address = plain_egress.address();
        requests.extend(near_the_limit(address, 200, |count| asking_for(count, 1)).await?);
        // Not searched for: past 60 KiB, Envoy's verdict depends on how the bytes were cut into reads.
        for spare in [140, 1400] {
            let request = asking_for(0, (60 << 10) - spare)?;
            assert!(Client::new(address).send(&request).await?.is_ok(), "{spare}, {protocol:?}");
            requests.push(request);
        }
    }

    // A destination each, since a response with no answer suspends the offers.
    let mut hop = Hop::compressing(&json!({})).with_options(&options);
    let ingress = hop.ingress.start(&[server.address()]).await?;
    let clusters: Vec<_> = (0..requests.len()).map(|i| istio::cluster(&i.to_string())).collect();
    istio::route_by_header(&mut hop.egress, &clusters, ingress.address());
    let egress = hop.egress.start(&[]).await?;
    for (request, cluster) in requests.into_iter().zip(&clusters) {
        let request = request.header(istio::DESTINATION, cluster)?;
        let reply = Client::new(egress.address()).send(&request).await?;
        let asked = (&request.headers["x-count"], &request.headers["x-bytes"], request.protocol);
        assert!(reply.is_ok(), "{asked:?}: {}", reply.text());
    }
    let offers = fixtures::counter("ingress_untouched_offered");
    ingress.wait_for_stat(&offers, clusters.len() as u64).await.map(drop)
}

async fn large_tokens_stream(options: Options) -> Result<()> {
    let (issuer, _) = fixtures::users(0)?;
    let plain = Hop::plain().with_options(&options).start().await?;
    let compressed = witness::watch(Hop::compressing(&json!({"negotiate": false})));
    let compressed = compressed.with_options(&options).start().await?;
    for noise in [4 << 10, 9 << 10] {
        let request = echo(Protocol::Grpc, &token_with_noise(&issuer, noise)?)?;
        let mut outcomes = Vec::new();
        for hop in [&plain, &compressed] {
            let unary = hop.client.send(&request).await?;
            let mut stream = Duplex::open(&hop.client, &request).await?;
            let received = comparable(stream.exchange("hello").await?.echoed()?);
            outcomes.push((
                unary.status,
                comparable(unary.headers),
                received,
                stream.finish().await?,
            ));
        }
        assert_eq!(outcomes[0], outcomes[1]);
        assert!(witness::saw_compressed(&compressed.server.last_headers()));
    }
    Ok(())
}
