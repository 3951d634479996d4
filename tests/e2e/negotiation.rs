//! Tokens are compressed only towards destinations that can restore them.

use std::future::ready;

use anyhow::Result;
use futures_util::future::try_join_all;
use http::Response;
use jwt_split_harness::{
    Body, Client, Hop, Issuer, Options, Protocol, Request, Server, Sidecar, Verifier, filter,
};
use jwt_split_tests::echoed::Echoed;
use jwt_split_tests::fixtures::{self, PROTOCOLS, comparable, echo};
use jwt_split_tests::stats::Stats;
use jwt_split_tests::{ahead_of_the_router, istio, on_each_runtime, witness};
use serde_json::json;

on_each_runtime!(
    starts_plain_then_compresses_and_leaves_no_trace,
    a_destination_without_the_filter_never_fails,
    one_endpoint_of_three_without_the_filter_never_fails,
    other_destinations_see_no_change,
    without_it_a_missing_filter_fails_visibly,
    an_applications_own_refusal_of_a_compressed_token_stays,
    only_a_shared_version_is_used,
);
ahead_of_the_router!(local_replies_say_nothing);

const REQUESTS: usize = 3000;

async fn starts_plain_then_compresses_and_leaves_no_trace(options: Options) -> Result<()> {
    let plain = Hop::plain().with_options(&options).start().await?;
    let hop = witness::watch(Hop::compressing(&json!({}))).with_options(&options).start().await?;
    let token = fixtures::token()?;
    let mut compressed = Vec::new();
    for protocol in PROTOCOLS.into_iter().cycle().take(60) {
        let request = Request::new(protocol, "/shop.Cart/Get").bearer(&token)?;
        let (reply, expected) =
            (hop.client.send(&request).await?, plain.client.send(&request).await?);
        assert_eq!(comparable(reply.headers), comparable(expected.headers));
        let received = hop.server.last_headers();
        compressed.push(witness::saw_compressed(&received));
        assert_eq!(comparable(received), comparable(plain.server.last_headers()));
    }
    assert!(
        !compressed[0] && compressed[3..].iter().all(|&compressed| compressed),
        "{compressed:?}"
    );
    Ok(())
}

async fn a_destination_without_the_filter_never_fails(options: Options) -> Result<()> {
    assert_no_failures(options, 0).await
}

async fn one_endpoint_of_three_without_the_filter_never_fails(options: Options) -> Result<()> {
    assert_no_failures(options, 2).await
}

/// One endpoint has no ingress filter, and refuses whatever is not a valid token.
async fn assert_no_failures(options: Options, endpoints_with_filter: usize) -> Result<()> {
    let (issuer, tokens) = fixtures::users(6)?;
    let options = Options { workers: 2, covers_all: false, ..options };
    let mut hop = Hop::compressing(&json!({})).with_options(&options);
    istio::without_retries(&mut hop.egress);
    let server = Server::start().await?;
    let lacking = hop.ingress.clone().with_filters([istio::jwt_authn(&Issuer::jwks([&issuer]))]);
    let mut sidecars = vec![lacking.start(&[server.address()]).await?];
    for _ in 0..endpoints_with_filter {
        sidecars.push(hop.ingress.start(&[server.address()]).await?);
    }
    let egress =
        hop.egress.start(&sidecars.iter().map(|s| s.address()).collect::<Vec<_>>()).await?;

    let lanes = PROTOCOLS.into_iter().cycle().zip(&tokens).map(async |(protocol, token)| {
        let (client, request) = (Client::new(egress.address()), echo(protocol, token)?);
        for _ in 0..REQUESTS.div_ceil(tokens.len()) {
            let received = client.send(&request).await?.echoed()?;
            assert_eq!(received["authorization"], request.headers["authorization"]);
        }
        anyhow::Ok(())
    });
    try_join_all(lanes).await?;
    let share = sidecars[0].stat("http.inbound.downstream_rq_total").await?;
    assert!(share as usize > REQUESTS / 4, "the endpoint without the filter took only {share}");
    Ok(())
}

async fn other_destinations_see_no_change(options: Options) -> Result<()> {
    let server = Server::start().await?;
    let clusters = [istio::EXTERNAL_CLUSTER, "PassthroughCluster", &istio::cluster("legacy")];
    let start = async |filters: Vec<_>| {
        let mut sidecar = Sidecar::egress().with_filters(filters);
        sidecar.options = options.clone();
        istio::route_by_header(&mut sidecar, &clusters, server.address());
        sidecar.start(&[server.address()]).await
    };
    let plain = start(Vec::new()).await?;
    let token = fixtures::token()?;

    for negotiate in [true, false] {
        let config = json!({"negotiate": negotiate, "exclude_destinations": ["legacy.*"]});
        let filtered = start(vec![filter::egress(&config)]).await?;
        let changes = async |cluster: &str, protocol| -> Result<bool> {
            let request = echo(protocol, &token)?.header(istio::DESTINATION, cluster)?;
            let mut received = Vec::new();
            for sidecar in [&plain, &filtered] {
                received.push(comparable(
                    Client::new(sidecar.address()).send(&request).await?.echoed()?,
                ));
            }
            Ok(received[0] != received[1])
        };
        for protocol in PROTOCOLS {
            for cluster in clusters {
                assert!(!changes(cluster, protocol).await?, "{cluster} with {config}");
            }
        }
        assert!(changes(&istio::cluster("cart"), Protocol::Grpc).await?, "the filter did nothing");
    }
    Ok(())
}

/// RequestAuthentication admits a request with no token, so a compressed token must not look like none.
async fn without_it_a_missing_filter_fails_visibly(options: Options) -> Result<()> {
    let (issuer, tokens) = fixtures::users(1)?;
    for config in fixtures::unnegotiated_forms() {
        let jwt_authn = istio::jwt_authn(&Issuer::jwks([&issuer]));
        let mut hop = Hop::with_filters([filter::egress(&config)], [jwt_authn]);
        istio::without_retries(&mut hop.egress);
        let hop = hop.with_options(&options).start().await?;
        for protocol in PROTOCOLS {
            let reply = hop.client.send(&echo(protocol, &tokens[0])?).await?;
            assert!(fixtures::is_retryable(&reply), "{config}: {reply:?}");
        }
        assert_eq!(hop.server.requests(), 0);
    }
    Ok(())
}

async fn an_applications_own_refusal_of_a_compressed_token_stays(options: Options) -> Result<()> {
    let (issuer, tokens) = fixtures::users(1)?;
    let at_once = Server::verifying(Verifier::new(&Issuer::jwks([&issuer]))?).await?;
    let in_trailers = Server::custom(async |_| fixtures::refusal_in_trailers()).await?;

    let caller = Hop::compressing(&json!({"negotiate": false})).with_options(&options).egress;
    for (server, protocols) in [(&at_once, &PROTOCOLS[..]), (&in_trailers, &[Protocol::Grpc])] {
        let egress = caller.start(&[server.address()]).await?;
        let client = Client::new(egress.address());
        for protocol in protocols {
            let reply = client.send(&echo(*protocol, &tokens[0])?).await?;
            assert!(fixtures::is_unauthenticated(&reply), "{reply:?}");
        }
        assert_eq!(server.requests(), protocols.len() as u64);
        // What docs/troubleshooting.md tells such a 401 by.
        egress.wait_for_stat(&fixtures::counter("egress_responses_unanswered"), 1).await?;
    }
    Ok(())
}

/// The application plays the sidecar of a later release, by sending its answer.
async fn only_a_shared_version_is_used(options: Options) -> Result<()> {
    let caller = Hop::compressing(&fixtures::covered(json!({}))).with_options(&options).egress;
    let request = echo(Protocol::Http2, &fixtures::token()?)?;
    for (versions, compresses) in [("split4", false), ("split4 split2 split1", true)] {
        let answer = format!("{versions} max=65536 header=authorization future=1");
        let response = move || Response::builder().header("x-jwt-split-answer", &answer);
        let server =
            Server::custom(move |_| ready(response().body(Body::empty()).unwrap())).await?;
        let egress = caller.start(&[server.address()]).await?;
        let client = Client::new(egress.address());
        for _ in 0..60 {
            assert!(client.send(&request).await?.is_ok());
        }
        assert_eq!(
            server.last_headers()["authorization"] != request.headers["authorization"],
            compresses
        );
    }
    Ok(())
}

async fn local_replies_say_nothing(options: Options) -> Result<()> {
    let mut hop = witness::watch(Hop::compressing(&json!({}))).with_options(&options);
    let stalled = json!({"delay": {"header_delay": {}, "percentage": {"numerator": 100}}});
    hop.ingress.filters.push(filter::built_in("stall", "fault.v3.HTTPFault", stalled));
    let mut impatient = hop.egress.routes()[0].clone();
    impatient["match"]["headers"] =
        json!([{"name": "x-envoy-fault-delay-request", "present_match": true}]);
    impatient["route"]["timeout"] = "0.05s".into();
    hop.egress.routes().insert(0, impatient);
    let hop = hop.start().await?;

    let token = fixtures::token()?;
    witness::negotiate(&hop.client, &echo(Protocol::Grpc, &token)?).await?;
    for protocol in PROTOCOLS {
        let request = echo(protocol, &token)?;
        let timed_out = request.clone().header("x-envoy-fault-delay-request", "600000")?;
        assert_eq!(hop.client.send(&timed_out).await?.text(), "upstream request timeout");
        assert!(witness::deliver(&hop.client, &request).await?, "a time-out ended the compressing");
    }
    Ok(())
}
