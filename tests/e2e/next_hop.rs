//! With the defaults, only an ingress filter at the other end of the connection gets a compressed
//! token. Most tests first run with no filter at the caller, and both runs must end alike.

use std::net::SocketAddr;

use anyhow::Result;
use jwt_split_harness::{
    Client, ECHO_PATH, Envoy, Options, Place, Protocol, Request, Server, Sidecar, Tap, wait_for,
};
use jwt_split_tests::echoed::Echoed;
use jwt_split_tests::fixtures::{self, PROTOCOLS, counter, echo};
use jwt_split_tests::pod::{self, BarePod, Pod};
use jwt_split_tests::stats::Stats;
use jwt_split_tests::tls::Authority;
use jwt_split_tests::{ahead_of_the_router, istio, upstream_of_the_router, witness};
use serde_json::{Value, json};

upstream_of_the_router!(
    a_proxy_with_no_filter_shows_no_one_a_compressed_token,
    an_application_that_passes_all_headers_on_gets_whole_tokens,
    a_relay_needs_mutual_tls_or_the_operators_word,
    a_receiver_that_never_answers_is_counted,
);
ahead_of_the_router!(a_plugin_leaves_tokens_whole_and_says_what_to_change);

const CALLS: u64 = 100;

/// With no filter, and with the egress filter and `{}`.
fn callers(options: &Options) -> [Sidecar; 2] {
    [pod::proxy(options), pod::caller(&json!({}), options)].map(|mut caller| {
        istio::without_retries(&mut caller);
        caller
    })
}

/// Waits for the count of this outcome, unless it is the control.
async fn assert_counted(caller: &Envoy, outcome: &str, at_least: u64) -> Result<()> {
    if caller.admin("/config_dump").await?.contains("jwt-split-egress") {
        caller.wait_for_stat(&counter(&format!("egress_untouched_{outcome}")), at_least).await?;
    }
    Ok(())
}

/// Adds a route for `/{name}` to this endpoint, and gives it.
fn route_to<'a>(proxy: &'a mut Sidecar, name: &str, to: SocketAddr) -> &'a mut Value {
    proxy.add_cluster(name, &[to]);
    let route = json!({"match": {"prefix": format!("/{name}")}, "route": {"cluster": name}});
    proxy.routes().insert(0, route);
    &mut proxy.routes()[0]
}

async fn a_proxy_with_no_filter_shows_no_one_a_compressed_token(options: Options) -> Result<()> {
    let (server, token) = (Server::start().await?, fixtures::token()?);
    let (partner, bare) = (BarePod::start(None).await?, BarePod::start(None).await?);
    let credentials =
        [("cookie", format!("session={token}")), ("authorization", format!("Bearer {token}"))];
    let authority = Authority::new()?;
    // The proxy may run under the identity of the pod behind it.
    for proxys_name in [None, Some("proxy"), Some("cart")] {
        for mut caller in callers(&options) {
            let (mut proxy, mut receiver) =
                (pod::proxy(&options), pod::receiver(&json!({}), &options));
            route_to(&mut proxy, "partner", partner.address())["request_headers_to_remove"] =
                json!(["authorization", "cookie"]);
            route_to(&mut proxy, "bare", bare.address());
            if let Some(name) = proxys_name {
                authority.secure(("frontend", &mut caller), (name, &mut proxy))?;
                authority.secure((name, &mut proxy), ("cart", &mut receiver))?;
            }
            let receiver = receiver.start(&[server.address()]).await?;
            let proxy = proxy.start(&[receiver.address()]).await?;
            let caller = caller.start(&[proxy.address()]).await?;

            let client = Client::new(caller.address());
            let kinds = credentials.iter().cycle().zip(PROTOCOLS.into_iter().cycle());
            for ((name, value), protocol) in kinds.take(CALLS as usize) {
                for path in ["/", "/partner", "/", "/bare"] {
                    client.send_ok(&Request::new(protocol, path).header(name, value)?).await?;
                }
                assert_eq!(bare.server.last_headers()[*name], value);
            }
            assert_counted(&caller, "unproven", CALLS).await?;
        }
    }
    assert_eq!([partner.compressed_tokens(), bare.compressed_tokens()], [0, 0]);
    Ok(())
}

async fn an_application_that_passes_all_headers_on_gets_whole_tokens(
    options: Options,
) -> Result<()> {
    let (pod, token) = (Pod::start(&json!({}), &options).await?, fixtures::token()?);
    let (next, valid) = (Client::new(pod.address()), format!("Bearer {token}"));
    let application = Server::custom(move |request| {
        let (next, is_valid) = (next.clone(), request.headers()["authorization"] == valid);
        async move {
            match is_valid {
                true => next.http(request).await.expect("the next service answers"),
                false => tonic::Status::unauthenticated("").into_http(),
            }
        }
    })
    .await?;

    for caller in callers(&options) {
        let caller = caller.start(&[application.address()]).await?;
        let client = Client::new(caller.address());
        for protocol in PROTOCOLS.into_iter().cycle().take(CALLS as usize) {
            witness::deliver(&client, &echo(protocol, &token)?).await?;
        }
        assert_counted(&caller, "unproven", CALLS - 3).await?;
    }
    Ok(())
}

async fn a_relay_needs_mutual_tls_or_the_operators_word(options: Options) -> Result<()> {
    let (authority, token) = (Authority::new()?, fixtures::token()?);
    for (identities, covers_all, is_compressed) in [
        (None, false, false),
        (None, true, true),
        (Some(["frontend", "cart"]), false, true),
        // A proxy under the same identity would look no different.
        (Some(["default", "default"]), false, false),
    ] {
        let mut caller = pod::caller(&json!({}), &Options { covers_all, ..options.clone() });
        let mut receiver = pod::receiver(&json!({}), &options);
        if let Some([callers, receivers]) = identities {
            authority.secure((callers, &mut caller), (receivers, &mut receiver))?;
        }
        let pod = Pod::running(Server::start().await?, &receiver).await?;
        let relay = Tap::start(pod.address(), 1).await?;
        for (endpoint, is_compressed) in
            [(pod.address(), true), (relay.addresses()[0], is_compressed)]
        {
            let caller = caller.start(&[endpoint]).await?;
            let client = Client::new(caller.address());
            for protocol in [Protocol::Grpc, Protocol::Http1] {
                for expected in [false, is_compressed, is_compressed] {
                    let was = witness::deliver(&client, &echo(protocol, &token)?).await?;
                    assert_eq!(was, expected, "{identities:?}, {protocol:?}");
                }
            }
            let advice = caller.log().matches("`covered_destinations`").count();
            assert_eq!(advice, usize::from(!is_compressed));
        }
    }
    Ok(())
}

async fn a_receiver_that_never_answers_is_counted(options: Options) -> Result<()> {
    let bare = BarePod::start(None).await?;
    let caller = pod::caller(&json!({}), &options).start(&[bare.address()]).await?;
    let (client, request) =
        (Client::new(caller.address()), echo(Protocol::Grpc, &fixtures::token()?)?);
    for _ in 0..CALLS {
        client.send_ok(&request).await?;
    }
    assert_counted(&caller, "unanswered", CALLS - 1).await?;
    assert_eq!(caller.stat(&counter("egress_untouched_negotiating")).await?, 1);
    Ok(())
}

/// Before routing, it cannot know of a route that copies the token, a mirror or a new pod.
async fn a_plugin_leaves_tokens_whole_and_says_what_to_change(options: Options) -> Result<()> {
    let options = Options { covers_all: false, place: Place::BeforeRouting, ..options };
    let (pod, token) = (Pod::start(&json!({}), &options).await?, fixtures::token()?);
    for mut caller in callers(&options) {
        let (mirror, newcomer) = (BarePod::start(None).await?, BarePod::start(None).await?);
        let has_filter = !caller.filters.is_empty();
        caller.add_cluster("mirror", &[mirror.address()]);
        let route = &mut caller.routes()[0];
        route["route"]["request_mirror_policies"] = json!([{"cluster": "mirror"}]);
        route["request_headers_to_add"] =
            json!([{"header": {"key": "x-copy", "value": "%REQ(authorization)%"}}]);
        let mut endpoints = vec![pod.address(); 40];
        endpoints.push(newcomer.address());
        let caller = caller.start(&endpoints).await?;

        let client = Client::new(caller.address());
        for _ in 0..2 * CALLS {
            let request = Request::new(Protocol::Http2, ECHO_PATH).bearer(&token)?;
            let received = client.send(&request).await?.echoed()?;
            assert_eq!(received["x-copy"], request.headers["authorization"]);
        }
        let is_mirrored = async || Ok((mirror.server.requests() == 2 * CALLS).then_some(()));
        wait_for("the mirror", is_mirrored).await?;
        assert!(newcomer.server.requests() > 0);
        assert_eq!([mirror.compressed_tokens(), newcomer.compressed_tokens()], [0, 0]);
        assert_counted(&caller, "connection_unknown", 2 * CALLS).await?;
        assert_eq!(caller.log().matches("`covered_destinations`").count(), usize::from(has_filter));
    }
    Ok(())
}
