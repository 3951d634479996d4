//! Endpoints that are internal listeners, as with HBONE, or Unix sockets.

use std::net::SocketAddr;

use anyhow::Result;
use jwt_split_harness::{Client, Envoy, Options, Protocol, Request, Runtime};
use jwt_split_tests::fixtures::{self, PROTOCOLS, counter, echo};
use jwt_split_tests::load::Load;
use jwt_split_tests::pod::{self, BarePod, Pod};
use jwt_split_tests::stats::Stats;
use jwt_split_tests::{istio, upstream_of_the_router, witness};
use serde_json::{Value, json};

upstream_of_the_router!(
    an_excluded_service_behind_the_same_waypoint_gets_no_compressed_token,
    nor_does_a_pod_with_no_filter_behind_the_same_tunnel,
    nothing_is_compressed_unless_it_is_covered_and_wasm_leaves_cookies_whole,
    references_work_or_a_counter_says_why_not,
    short_connections_to_the_same_address_leave_a_long_one_alone,
);

fn config() -> Value {
    json!({
        "references": true,
        "index": "never",
        "covered_destinations": ["stock.*", "pay.*"],
        "exclude_destinations": ["pay.*"],
    })
}

fn internal_listener() -> Value {
    json!({"envoy_internal_address": {"server_listener_name": "tunnel"}})
}

/// The services `stock`, `pay` and `mail` have `entrance` as their endpoint, which leads to any of `exits`.
async fn caller(
    entrance: &Value,
    exits: &[SocketAddr],
    options: &Options,
    limits: Value,
) -> Result<Envoy> {
    let mut sidecar = pod::caller(&config(), options);
    let proxy = json!({"name": "tcp", "typed_config": {
        "@type": "type.googleapis.com/envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy",
        "stat_prefix": "tunnel",
        "cluster": sidecar.cluster()["name"],
    }});
    let mut listener = json!({"name": "tunnel", "filter_chains": [{"filters": [proxy]}]});
    match entrance.get("pipe") {
        Some(_) => listener["address"] = entrance.clone(),
        None => listener["internal_listener"] = json!({}),
    }
    sidecar.bootstrap["static_resources"]["listeners"].as_array_mut().unwrap().push(listener);
    sidecar.bootstrap["bootstrap_extensions"] = json!([{"name": "internal", "typed_config": {
        "@type": "type.googleapis.com/envoy.extensions.bootstrap.internal_listener.v3.InternalListener",
    }}]);
    for service in ["stock", "pay", "mail"] {
        let cluster = sidecar.add_cluster(&istio::cluster(service), &exits[..1]);
        cluster["load_assignment"]["endpoints"][0]["lb_endpoints"][0]["endpoint"]["address"] =
            entrance.clone();
        istio::limit_connections(cluster, &limits);
    }
    istio::route_by_header(&mut sidecar, &[""; 0], exits[0]);
    sidecar.start(exits).await
}

fn to(service: &str, protocol: Protocol, token: &str) -> Result<Request> {
    echo(protocol, token)?.header(istio::DESTINATION, istio::cluster(service))
}

async fn an_excluded_service_behind_the_same_waypoint_gets_no_compressed_token(
    options: Options,
) -> Result<()> {
    let waypoint = Pod::start(&config(), &options).await?;
    let egress = caller(&internal_listener(), &[waypoint.address()], &options, json!({})).await?;
    let (client, token) = (Client::new(egress.address()), fixtures::token()?);
    for protocol in PROTOCOLS {
        let mut compressed = [0, 0];
        for _ in 0..100 {
            for (service, compressed) in ["stock", "pay"].into_iter().zip(&mut compressed) {
                *compressed +=
                    u32::from(witness::deliver(&client, &to(service, protocol, &token)?).await?);
            }
        }
        assert!(compressed[0] >= 99 && compressed[1] == 0, "{compressed:?}");
    }
    Ok(())
}

async fn nor_does_a_pod_with_no_filter_behind_the_same_tunnel(options: Options) -> Result<()> {
    let pod = Pod::start(&config(), &options).await?;
    let (_, tokens) = fixtures::users(8)?;
    // The native module sees each connection, so it is safe even where the operator is wrong.
    let service = if options.runtime == Runtime::Native { "stock" } else { "mail" };
    for (protocol, limits) in [
        (Protocol::Http1, json!({})),
        (Protocol::Grpc, json!({"max_requests_per_connection": 150})),
    ] {
        let bare = BarePod::start(None).await?;
        let exits = [pod.address(), bare.address()];
        let egress = caller(&internal_listener(), &exits, &options, limits).await?;
        let requests = tokens.iter().map(|token| to(service, protocol, token));
        let mut load = Load::of(egress.address(), requests.collect::<Result<_>>()?);
        load.advance(120).await?;
        let lanes = load.finish().await?;
        assert!(lanes.iter().all(|lane| lane.failures.is_empty()));
        assert!(bare.server.requests() > 100);
        assert_eq!(bare.compressed_tokens(), 0);
        assert!(options.runtime == Runtime::Wasm || lanes.iter().any(|lane| lane.compressed > 0));
    }
    Ok(())
}

async fn nothing_is_compressed_unless_it_is_covered_and_wasm_leaves_cookies_whole(
    options: Options,
) -> Result<()> {
    let (folder, token) = (tempfile::tempdir()?, fixtures::token()?);
    let is_native = options.runtime == Runtime::Native;
    for entrance in [internal_listener(), json!({"pipe": {"path": folder.path().join("socket")}})] {
        let pod = Pod::start(&config(), &options).await?;
        let egress = caller(&entrance, &[pod.address()], &options, json!({})).await?;
        let client = Client::new(egress.address());
        for protocol in PROTOCOLS.repeat(10) {
            assert!(!witness::deliver(&client, &to("mail", protocol, &token)?).await?);
        }
        let why = if is_native { "unproven" } else { "connection_unknown" };
        egress.wait_for_stat(&counter(&format!("egress_untouched_{why}")), 28).await?;
        assert_eq!(egress.log().matches("`covered_destinations`").count(), 1);

        let mut with_cookie = to("stock", Protocol::Http2, &token)?;
        witness::negotiate(&client, &with_cookie).await?;
        with_cookie = with_cookie.header("cookie", format!("session={token}"))?;
        witness::deliver(&client, &with_cookie).await?;
        // One copy of the token was compressed for the call before, and here one or both.
        let copies = if is_native { 3 } else { 2 };
        let compressed = counter("egress_token_bytes_before");
        let expected = copies * token.len() as u64;
        assert_eq!(egress.wait_for_stat(&compressed, expected).await?, expected);
    }
    Ok(())
}

async fn references_work_or_a_counter_says_why_not(options: Options) -> Result<()> {
    let (pod, folder) = (Pod::start(&config(), &options).await?, tempfile::tempdir()?);
    let token = fixtures::token()?;
    for entrance in [internal_listener(), json!({"pipe": {"path": folder.path().join("socket")}})] {
        let egress = caller(&entrance, &[pod.address()], &options, json!({})).await?;
        let client = Client::new(egress.address());
        for protocol in [Protocol::Http1, Protocol::Grpc] {
            witness::negotiate(&client, &to("stock", protocol, &token)?).await?;
            for _ in 0..10 {
                assert!(witness::deliver(&client, &to("stock", protocol, &token)?).await?);
            }
        }
        let expected = match options.runtime {
            Runtime::Native => "egress_rewritten_reference",
            Runtime::Wasm => "egress_references_connection_unknown",
        };
        egress.wait_for_stat(&counter(expected), 20).await?;
    }
    Ok(())
}

async fn short_connections_to_the_same_address_leave_a_long_one_alone(
    options: Options,
) -> Result<()> {
    let pod = Pod::start(&config(), &options).await?;
    let mut sidecar = pod::caller(&config(), &options);
    istio::route_by_header(&mut sidecar, &[""; 0], pod.address());
    let brief = sidecar.add_cluster(&istio::cluster("brief"), &[pod.address()]);
    istio::limit_connections(brief, &json!({"max_requests_per_connection": 1}));
    let egress = sidecar.start(&[pod.address()]).await?;

    let (client, token) = (Client::new(egress.address()), fixtures::token()?);
    let mut compressed = 0;
    for _ in 0..50 {
        witness::deliver(&client, &to("brief", Protocol::Grpc, &token)?).await?;
        compressed +=
            u32::from(witness::deliver(&client, &to("cart", Protocol::Grpc, &token)?).await?);
    }
    assert_eq!(compressed, 49);
    Ok(())
}
