//! Upstream, the router sees whole tokens. Ahead of it, some routes need an exclusion.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use http::Response;
use jwt_split_harness::{
    Body, Client, ECHO_PATH, Hop, Options, Place, Protocol, Request, Server, wait_for,
};
use jwt_split_tests::echoed::Echoed;
use jwt_split_tests::fixtures::{self, PROTOCOLS, echo};
use jwt_split_tests::pod::{Pod, caller, receiver};
use jwt_split_tests::stats::Stats;
use jwt_split_tests::{istio, on_every_envoy, upstream_of_the_router, witness};
use serde_json::json;

on_every_envoy!(
    every_retry_carries_the_token,
    weighted_routes_compress_only_where_they_can,
    only_ahead_of_the_router_does_a_mirror_need_the_filter,
    routes_can_remove_and_set_the_credential,
    a_receiver_routes_on_the_restored_token,
);
upstream_of_the_router!(a_route_that_copies_the_credential_copies_the_token);

async fn every_retry_carries_the_token(options: Options) -> Result<()> {
    let attempts = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&attempts);
    let fails_twice = Server::custom(move |request| {
        let mut log = log.lock().unwrap();
        log.push(request.headers().clone());
        let status = if log.len() % 3 == 0 { 200 } else { 503 };
        std::future::ready(Response::builder().status(status).body(Body::empty()).unwrap())
    });
    let pod = Pod::running(fails_twice.await?, &receiver(&json!({}), &options)).await?;
    let request = echo(Protocol::Http2, &fixtures::token()?)?;

    for config in
        [json!({"index": "always"}), json!({"index": "never"}), json!({"format": "parts"})]
    {
        let mut sidecar = caller(&config, &options);
        let back_off = json!({"base_interval": "0.001s"});
        sidecar.routes()[0]["route"]["retry_policy"] =
            json!({"retry_on": "5xx", "num_retries": 2, "retry_back_off": back_off});
        let egress = sidecar.start(&[pod.address()]).await?;
        let client = Client::new(egress.address());
        for _ in 0..40 {
            assert!(client.send(&request).await?.is_ok());
        }
        let attempts = std::mem::take(&mut *attempts.lock().unwrap());
        assert_eq!(attempts.len(), 120);
        let are_retries_compressed = options.place == Place::BeforeRouting;
        let compressed: Vec<_> = attempts[117..].iter().map(witness::saw_compressed).collect();
        assert_eq!(compressed, [true, are_retries_compressed, are_retries_compressed], "{config}");
        for received in attempts {
            assert_eq!(received.get_all("authorization"), request.headers.get_all("authorization"));
        }
    }
    Ok(())
}

async fn weighted_routes_compress_only_where_they_can(options: Options) -> Result<()> {
    let (pod, bare, external) =
        (Pod::start(&json!({}), &options).await?, Server::start().await?, Server::start().await?);
    let mut sidecar = caller(&json!({}), &options);
    let canary = "outbound|7070|canary|cart.shop.svc.cluster.local";
    sidecar.add_cluster(canary, &[bare.address()]);
    sidecar.add_cluster(istio::EXTERNAL_CLUSTER, &[external.address()]);
    let clusters = [&istio::cluster("cart"), canary, istio::EXTERNAL_CLUSTER];
    let clusters = clusters.map(|name| json!({"name": name, "weight": 1}));
    sidecar.routes()[0]["route"] = json!({"weighted_clusters": {"clusters": clusters}});
    let egress = sidecar.start(&[pod.address()]).await?;

    let (client, request) =
        (Client::new(egress.address()), echo(Protocol::Grpc, &fixtures::token()?)?);
    for _ in 0..600 {
        let received = client.send(&request).await?.echoed()?;
        assert_eq!(received["authorization"], request.headers["authorization"]);
    }
    assert!(witness::saw_compressed(&pod.server.last_headers()));
    assert!(bare.requests() > 0 && external.requests() > 0);
    Ok(())
}

async fn only_ahead_of_the_router_does_a_mirror_need_the_filter(options: Options) -> Result<()> {
    let (primary, mirror) =
        (Pod::start(&json!({}), &options).await?, Pod::start(&json!({}), &options).await?);
    let bare_mirror = Server::start().await?;
    let request = echo(Protocol::Grpc, &fixtures::token()?)?;

    let mut copies = 0;
    for (config, compressed) in
        [(json!({}), true), (json!({"exclude_destinations": ["cart.*"]}), false)]
    {
        let mut sidecar = caller(&config, &options);
        let clusters = ["mirror", "bare"].map(istio::cluster);
        sidecar.add_cluster(&clusters[0], &[mirror.address()]);
        sidecar.add_cluster(&clusters[1], &[bare_mirror.address()]);
        sidecar.routes()[0]["route"]["request_mirror_policies"] =
            clusters.iter().map(|cluster| json!({"cluster": cluster})).collect();
        let egress = sidecar.start(&[primary.address()]).await?;

        let client = Client::new(egress.address());
        for _ in 0..30 {
            witness::deliver(&client, &request).await?;
            copies += 1;
            let copied = || mirror.server.requests() == copies && bare_mirror.requests() == copies;
            wait_for("both copies", async || Ok(copied().then_some(()))).await?;
        }
        assert_eq!(witness::saw_compressed(&primary.server.last_headers()), compressed);
        let sent = &request.headers["authorization"];
        assert_eq!(mirror.server.last_headers()["authorization"], sent);
        let gets_compressed_tokens = compressed && options.place == Place::BeforeRouting;
        assert_eq!(bare_mirror.last_headers()["authorization"] != sent, gets_compressed_tokens);
    }
    Ok(())
}

/// A VirtualService's `headers.request`, which the router applies to whatever it is given.
async fn routes_can_remove_and_set_the_credential(options: Options) -> Result<()> {
    let pod = Pod::start(&json!({}), &options).await?;
    let (_, tokens) = fixtures::users(2)?;
    let replacement = format!("Bearer {}", tokens[1]);
    for config in fixtures::unnegotiated_forms() {
        let mut sidecar = caller(&config, &options);
        let mut setting = sidecar.routes()[0].clone();
        setting["match"]["headers"] = json!([{"name": "x-set", "present_match": true}]);
        let header = json!({"key": "authorization", "value": replacement});
        setting["request_headers_to_add"] =
            json!([{"header": header, "append_action": "OVERWRITE_IF_EXISTS_OR_ADD"}]);
        sidecar.routes()[0]["request_headers_to_remove"] = json!(["authorization"]);
        sidecar.routes().insert(0, setting);
        let egress = sidecar.start(&[pod.address()]).await?;

        let client = Client::new(egress.address());
        for protocol in PROTOCOLS {
            let request = echo(protocol, &tokens[0])?;
            let removed = client.send(&request).await?.echoed()?;
            let set = client.send(&request.header("x-set", "1")?).await?.echoed()?;
            assert_eq!(removed.get("authorization"), None, "{config}");
            assert_eq!(Vec::from_iter(set.get_all("authorization")), [&replacement], "{config}");
            let mut names = removed.keys().chain(set.keys());
            assert_eq!(names.find(|name| name.as_str().starts_with("x-jwt-")), None, "{config}");
        }
    }
    Ok(())
}

async fn a_route_that_copies_the_credential_copies_the_token(options: Options) -> Result<()> {
    let pod = Pod::start(&json!({}), &options).await?;
    let mut sidecar = caller(&json!({}), &options);
    let header = json!({"key": "x-copy", "value": "%REQ(authorization)%"});
    sidecar.routes()[0]["request_headers_to_add"] = json!([{"header": header}]);
    let egress = sidecar.start(&[pod.address()]).await?;
    let (client, token) = (Client::new(egress.address()), fixtures::token()?);
    for protocol in PROTOCOLS {
        let request = echo(protocol, &token)?;
        for _ in 0..3 {
            let received = client.send(&request).await?.echoed()?;
            assert_eq!(received["x-copy"], request.headers["authorization"]);
        }
    }
    egress.wait_for_stat(&fixtures::counter("egress_rewritten_indexed"), 6).await.map(drop)
}

async fn a_receiver_routes_on_the_restored_token(options: Options) -> Result<()> {
    let token = fixtures::token()?;
    for hop in [Hop::plain(), Hop::compressing(&json!({}))] {
        let mut hop = hop.with_options(&options);
        for (name, start) in [("authorization", "Bearer eyJ"), ("cookie", "session=eyJ")] {
            let mut route = hop.ingress.routes().last().cloned().unwrap();
            route["match"]["headers"] = json!([{"name": name, "string_match": {"prefix": start}}]);
            route["request_headers_to_add"] =
                json!([{"header": {"key": "x-route", "value": name}}]);
            hop.ingress.routes().insert(0, route);
        }
        let has_filters = !hop.egress.filters.is_empty();
        let hop = hop.start().await?;
        for protocol in PROTOCOLS.repeat(5) {
            let cookie =
                Request::new(protocol, ECHO_PATH).header("cookie", format!("session={token}"));
            for (request, route) in
                [(echo(protocol, &token)?, "authorization"), (cookie?, "cookie")]
            {
                assert_eq!(hop.client.send(&request).await?.echoed()?["x-route"], route);
            }
        }
        if has_filters {
            // Two connections start whole, and in Wasm the second makes the first ask again.
            let restored = if options.place == Place::AfterLoadBalancing { 27 } else { 14 };
            hop.ingress
                .wait_for_stat(&fixtures::counter("ingress_rejoined_packed"), restored)
                .await?;
        }
    }
    Ok(())
}
