//! Gateways, redirects, limiters and cancelled calls lead no compressed token, offer or answer astray.

use std::sync::Arc;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use http::Response;
use jwt_split_harness::{
    Body, Client, ECHO_PATH, Hop, Issuer, Options, Place, Protocol, Request, Runtime, Server,
    Sidecar, Status, filter, wait_for, workload,
};
use jwt_split_tests::fixtures::{self, PROTOCOLS, comparable, echo};
use jwt_split_tests::pod::{self, BarePod, Pod};
use jwt_split_tests::slot::Slot;
use jwt_split_tests::stats::Stats;
use jwt_split_tests::{ahead_of_the_router, envoys, istio, on_every_envoy, witness};
use serde_json::{Value, json};
use tokio::sync::Notify;

on_every_envoy!(
    a_gateway_that_strips_the_token_fails_no_call,
    an_egress_gateway_shows_the_outside_nothing,
    a_gateway_that_routes_on_a_claim_sends_the_outside_whole_tokens,
    a_redirect_at_the_caller_carries_the_whole_token,
    a_redirect_at_the_receiver_keeps_its_status_and_its_answer,
    a_limiter_ahead_of_the_ingress_filter_costs_little,
    a_failed_handshake_shows_the_client_no_answer,
);
ahead_of_the_router!(a_cancelled_call_does_not_slow_negotiation);

const CALLS: u64 = 1600;
const REST: [Protocol; 2] = [Protocol::Http1, Protocol::Http2];

async fn a_gateway_that_strips_the_token_fails_no_call(options: Options) -> Result<()> {
    let (issuer, tokens) = fixtures::users(1)?;
    let mut jwt_authn = istio::jwt_authn(&Issuer::jwks([&issuer]));
    jwt_authn["typed_config"]["providers"]["origins-0"]["forward"] = false.into();
    let pod = Pod::start(&json!({}), &options).await?;

    for has_egress_filter in [true, false] {
        let mut gateway = pod::caller(&json!({}), &options);
        gateway.filters.truncate(has_egress_filter.into());
        gateway.filters.insert(0, jwt_authn.clone());
        let gateway = gateway.start(&[pod.address()]).await?;
        let mut caller = pod::caller(&fixtures::covered(json!({})), &options);
        istio::without_retries(&mut caller);
        let egress = caller.start(&[gateway.address()]).await?;
        let client = Client::new(egress.address());
        for protocol in PROTOCOLS.into_iter().cycle().take(150) {
            let reply = client.send(&echo(protocol, &tokens[0])?).await?;
            assert!(
                reply.is_ok() && !reply.headers.contains_key("x-jwt-split-answer"),
                "{reply:?}"
            );
        }
    }
    Ok(())
}

async fn an_egress_gateway_shows_the_outside_nothing(options: Options) -> Result<()> {
    let outside = BarePod::start(None).await?;
    let mut gateway = pod::caller(&json!({}), &options);
    gateway.add_cluster(istio::EXTERNAL_CLUSTER, &[outside.address()]);
    gateway.routes()[0]["route"]["cluster"] = istio::EXTERNAL_CLUSTER.into();
    let gateway = gateway.start(&[]).await?;
    let egress = pod::caller(&json!({}), &options).start(&[gateway.address()]).await?;
    let (client, token) = (Client::new(egress.address()), fixtures::token()?);
    for protocol in PROTOCOLS.into_iter().cycle().take(60) {
        witness::deliver(&client, &echo(protocol, &token)?).await?;
    }
    egress.wait_for_stat(&fixtures::counter("egress_untouched_unanswered"), 1).await.map(drop)
}

async fn a_gateway_that_routes_on_a_claim_sends_the_outside_whole_tokens(
    options: Options,
) -> Result<()> {
    let (issuer, tokens) = fixtures::users(1)?;
    let mut claims = workload::claims(1);
    claims["tenant"] = "partner".into();
    let partner = issuer.mint(&claims)?;
    let (pod, outside) = (Pod::start(&json!({}), &options).await?, BarePod::start(None).await?);

    let mut gateway = pod::caller(&json!({}), &options);
    let mut jwt_authn = istio::jwt_authn(&Issuer::jwks([&issuer]));
    jwt_authn["typed_config"]["providers"]["origins-0"]["clear_route_cache"] = true.into();
    gateway.filters.insert(0, jwt_authn);
    gateway.add_cluster(istio::EXTERNAL_CLUSTER, &[outside.address()]);
    let is_partner = json!({
        "filter": "envoy.filters.http.jwt_authn",
        "path": [{"key": "payload"}, {"key": "tenant"}],
        "value": {"string_match": {"exact": "partner"}},
    });
    let matcher = json!({"prefix": "/", "dynamic_metadata": [is_partner]});
    gateway
        .routes()
        .insert(0, json!({"match": matcher, "route": {"cluster": istio::EXTERNAL_CLUSTER}}));
    let gateway = gateway.start(&[pod.address()]).await?;

    let client = Client::new(gateway.address());
    let knows_the_route =
        options.place == Place::AfterLoadBalancing || options.runtime == Runtime::Native;
    for protocol in PROTOCOLS {
        for _ in 0..30 {
            witness::deliver(&client, &echo(protocol, &tokens[0])?).await?;
        }
        assert_eq!(witness::saw_compressed(&pod.server.last_headers()), knows_the_route);
        witness::deliver(&client, &echo(protocol, &partner)?).await?;
    }
    assert_eq!((outside.server.requests(), outside.compressed_tokens()), (3, 0));
    Ok(())
}

/// Sends `/moved` on to `target`, and refuses `/forbidden`.
async fn redirecting_to(target: &'static str) -> Result<Server> {
    Server::custom(move |request| async move {
        let response = match request.uri().path() {
            "/moved" => Response::builder().status(302).header("location", target),
            "/forbidden" => Response::builder().status(403),
            _ => return Server::echo(request).await,
        };
        response.body(Body::empty()).unwrap()
    })
    .await
}

async fn a_failed_handshake_shows_the_client_no_answer(options: Options) -> Result<()> {
    let token = fixtures::token()?;
    let mut seen = Vec::new();
    for hop in [Hop::plain(), Hop::compressing(&json!({}))] {
        let mut hop = hop.with_options(&options);
        for sidecar in [&mut hop.egress, &mut hop.ingress] {
            sidecar.manager()["upgrade_configs"] = json!([{"upgrade_type": "websocket"}]);
        }
        let pod = Pod::running(redirecting_to("/login").await?, &hop.ingress).await?;
        let caller = hop.egress.start(&[pod.address()]).await?;
        let (client, mut replies) = (Client::new(caller.address()), Vec::new());
        for path in ["/", "/moved"].repeat(2) {
            let request = Request::new(Protocol::Http1, path).bearer(&token)?;
            let upgrade = [("connection", "upgrade"), ("upgrade", "websocket")];
            let reply = client.send(&fixtures::with_headers(request.clone(), upgrade)?).await?;
            replies.push((reply.status, comparable(reply.headers)));
            client.send(&request).await?;
        }
        seen.push(replies);
    }
    assert_eq!(seen[0], seen[1]);
    Ok(())
}

/// The retry still carries what the module wrote, and meets the chart's stand-in for it.
#[tokio::test]
async fn a_retry_just_after_the_wasm_filter_has_gone_shows_the_client_no_answer() -> Result<()> {
    let [_native, wasm, ..] = &istio::installed("jwt-split-egress", "SIDECAR_OUTBOUND")[..] else {
        panic!("the install has no patch for Wasm")
    };
    let router = &wasm["typed_config"];
    let stand_in = &router["upstream_http_filters"][0]["config_discovery"]["default_config"];

    let (options, go_on) = (envoys::default()?, Arc::new(Notify::new()));
    let gate = Arc::clone(&go_on);
    let server = Server::custom(move |request| {
        let gate = Arc::clone(&gate);
        async move {
            if request.headers()["x-envoy-attempt-count"] != "1" {
                return Server::echo(request).await;
            }
            gate.notified().await;
            Response::builder().status(500).body(Body::empty()).unwrap()
        }
    });
    let pod = Pod::running(server.await?, &pod::receiver(&json!({}), &options)).await?;
    let mut caller = pod::proxy(&options);
    caller.manager()["route_config"]["virtual_hosts"][0]["include_request_attempt_count"] =
        true.into();
    caller.routes()[0]["route"]["retry_policy"] = json!({"retry_on": "5xx"});
    let slot = Slot::declare(&mut caller, true, &filter::egress(&json!({})))?;
    let caller = caller.start(&[pod.address()]).await?;

    let (client, request) =
        (Client::new(caller.address()), echo(Protocol::Http2, &fixtures::token()?)?);
    let removal = async {
        wait_for("the call", async || Ok((pod.server.requests() == 1).then_some(()))).await?;
        slot.set(&caller, &json!({"typed_config": stand_in})).await?;
        go_on.notify_one();
        Ok(())
    };
    let (reply, ()) = tokio::try_join!(client.send(&request), removal)?;
    pod.sidecar.wait_for_stat(&fixtures::counter("ingress_untouched_offered"), 2).await?;
    assert!(reply.is_ok() && !reply.headers.contains_key("x-jwt-split-answer"), "{reply:?}");
    Ok(())
}

fn follow_redirects(sidecar: &mut Sidecar) {
    sidecar.routes()[0]["route"]["internal_redirect_policy"] = json!({});
}

async fn a_redirect_at_the_caller_carries_the_whole_token(options: Options) -> Result<()> {
    let server = redirecting_to("http://cart.shop/outside").await?;
    let pod = Pod::running(server, &pod::receiver(&json!({"references": true}), &options)).await?;
    let (outside, token) = (BarePod::start(None).await?, fixtures::token()?);
    for config in fixtures::negotiated_forms() {
        let mut caller = pod::caller(&config, &options);
        follow_redirects(&mut caller);
        caller.add_cluster(istio::EXTERNAL_CLUSTER, &[outside.address()]);
        let route = json!({"cluster": istio::EXTERNAL_CLUSTER});
        caller.routes().insert(0, json!({"match": {"path": "/outside"}, "route": route}));
        let egress = caller.start(&[pod.address()]).await?;

        let client = Client::new(egress.address());
        for protocol in REST {
            witness::negotiate(&client, &echo(protocol, &token)?).await?;
            let request = Request::new(protocol, "/moved").bearer(&token)?;
            for _ in 0..3 {
                assert!(client.send(&request).await?.is_ok());
                assert!(witness::saw_compressed(&pod.server.last_headers()), "{config}");
                let received = outside.server.last_headers();
                assert_eq!(received["authorization"], request.headers["authorization"], "{config}");
                assert_eq!(received.keys().find(|name| name.as_str().starts_with("x-jwt-")), None);
            }
        }
    }
    Ok(())
}

async fn a_redirect_at_the_receiver_keeps_its_status_and_its_answer(
    options: Options,
) -> Result<()> {
    let mut receiver = pod::receiver(&json!({}), &options);
    follow_redirects(&mut receiver);
    let pod = Pod::running(redirecting_to("http://cart.shop/forbidden").await?, &receiver).await?;
    let egress = pod::caller(&json!({}), &options).start(&[pod.address()]).await?;
    let (client, token) = (Client::new(egress.address()), fixtures::token()?);
    for protocol in REST {
        witness::negotiate(&client, &echo(protocol, &token)?).await?;
        let (request, before) =
            (Request::new(protocol, "/moved").bearer(&token)?, pod.server.requests());
        assert_eq!(client.send(&request).await?.status, Status::Http(403));
        assert_eq!(pod.server.requests(), before + 2);
        assert!(witness::deliver(&client, &echo(protocol, &token)?).await?, "it negotiates again");

        let with_no_offer = Client::new(pod.address()).send(&request).await?;
        assert!(!comparable(with_no_offer.headers).contains_key("x-jwt-split-answer"));
    }
    Ok(())
}

async fn a_limiter_ahead_of_the_ingress_filter_costs_little(options: Options) -> Result<()> {
    let (percent, target) = (5, 0.85);
    let mut receiver = pod::receiver(&json!({}), &options);
    receiver.filters.insert(0, refusing(percent));
    let pod = Pod::running(Server::start().await?, &receiver).await?;
    let mut caller = pod::caller(&json!({}), &options);
    istio::without_retries(&mut caller);

    let token = fixtures::token()?;
    for protocol in [Protocol::Grpc, Protocol::Http1] {
        let egress = caller.start(&[pod.address()]).await?;
        let (client, request) = (Client::new(egress.address()), echo(protocol, &token)?);
        let calls = stream::iter(0..CALLS).map(Ok);
        calls.try_for_each_concurrent(4, async |_| client.send(&request).await.map(drop)).await?;

        let count = async |outcome| anyhow::Ok(egress.stats(outcome).await?.values().sum::<u64>());
        let compressed = wait_for("the counters", async || {
            let (compressed, whole) =
                (count("egress_rewritten").await?, count("egress_untouched").await?);
            Ok((compressed + whole == CALLS).then_some(compressed))
        });
        let share = compressed.await? as f64 / CALLS as f64;
        println!("{percent}% refused, {protocol:?}: {:.1}% compressed", share * 100.0);
        assert!(share >= target);
        egress.wait_for_stat(&fixtures::counter("egress_responses_unanswered"), 1).await?;
    }
    Ok(())
}

fn refusing(percent: u32) -> Value {
    let abort = json!({"http_status": 429, "percentage": {"numerator": percent}});
    filter::built_in("limiter", "fault.v3.HTTPFault", json!({"abort": abort}))
}

async fn a_cancelled_call_does_not_slow_negotiation(options: Options) -> Result<()> {
    let server = Server::custom(async |request| {
        if request.uri().path() != ECHO_PATH {
            std::future::pending::<()>().await;
        }
        Server::echo(request).await
    });
    let pod = Pod::running(server.await?, &pod::receiver(&json!({}), &options)).await?;
    let egress = pod::caller(&json!({}), &options).start(&[pod.address()]).await?;
    let (client, token) = (Client::new(egress.address()), fixtures::token()?);

    let stalled = Request::new(Protocol::Grpc, "/shop.Cart/Stall").bearer(&token)?;
    let arrived = wait_for("the call", async || Ok((pod.server.requests() == 1).then_some(())));
    tokio::select! {
        reply = client.send(&stalled) => panic!("{reply:?}"),
        arrived = arrived => arrived?,
    }
    egress.wait_for_stat("http.outbound.downstream_rq_rx_reset", 1).await?;
    let mut whole = 0;
    while !witness::deliver(&client, &echo(Protocol::Grpc, &token)?).await? && whole < 1000 {
        whole += 1;
    }
    assert_eq!(whole, 1);
    Ok(())
}
