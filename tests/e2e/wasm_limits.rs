//! The limits of Wasm that docs/limits.md lists, each beside what the native module does.
//!
//! These tests record wrong results. Each needs a route or a filter that the default install keeps
//! away from Wasm, or that `jwt-split check` warns of.

use anyhow::Result;
use http::Response;
use jwt_split_harness::{
    Body, Client, ECHO_PATH, Issuer, Options, Place, Protocol, Request, Runtime, Server, Status,
    Tap, wait_for,
};
use jwt_split_tests::fixtures::{self, echo};
use jwt_split_tests::pod::{self, Pod};
use jwt_split_tests::{access_log, istio, on_every_envoy, upstream_of_the_router, witness};
use serde_json::json;

on_every_envoy!(
    only_wasm_fails_a_valid_token_that_is_verified_again_after_a_redirect,
    only_wasm_leaves_the_compressed_token_to_the_access_log,
    only_wasm_before_routing_misleads_a_route_on_the_tokens_text,
);
upstream_of_the_router!(only_wasm_moves_a_retry_that_is_hashed_on_the_token);

struct Expected<T> {
    native: T,
    wasm: T,
}

impl<T> Expected<T> {
    fn of(self, options: &Options) -> T {
        if options.runtime == Runtime::Native { self.native } else { self.wasm }
    }
}

async fn pod(options: &Options) -> Result<Pod> {
    let server = Server::custom(async |request| {
        let is_first =
            request.headers().get("x-envoy-attempt-count").is_some_and(|count| count == "1");
        let response = match request.uri().path() {
            "/moved" => Response::builder()
                .status(302)
                .header("location", format!("http://cart{ECHO_PATH}")),
            "/fails" if is_first => Response::builder().status(500),
            "/stalls" => std::future::pending().await,
            "/stalls-once" if is_first => std::future::pending().await,
            _ => return Server::echo(request).await,
        };
        response.body(Body::empty()).unwrap()
    });
    Pod::running(server.await?, &pod::receiver(&json!({"references": true}), options)).await
}

async fn only_wasm_fails_a_valid_token_that_is_verified_again_after_a_redirect(
    options: Options,
) -> Result<()> {
    let ((issuer, tokens), pod) = (fixtures::users(1)?, pod(&options).await?);
    let mut gateway = pod::caller(&json!({"references": true}), &options);
    gateway.filters.insert(0, istio::jwt_authn(&Issuer::jwks([&issuer])));
    gateway.routes()[0]["route"]["internal_redirect_policy"] = json!({});
    let gateway = gateway.start(&[pod.address()]).await?;
    let client = Client::new(gateway.address());

    let mut is_compressed = false;
    for _ in 0..30 {
        is_compressed = witness::deliver(&client, &echo(Protocol::Http1, &tokens[0])?).await?;
    }
    let before = pod.server.requests();
    let reply = client.send(&Request::new(Protocol::Http1, "/moved").bearer(&tokens[0])?).await?;
    // Before routing, Wasm leaves tokens whole behind `jwt_authn`.
    let is_upstream = options.place == Place::AfterLoadBalancing;
    assert_eq!(is_compressed, Expected { native: true, wasm: is_upstream }.of(&options));
    let (passed, refused) = ((Status::Http(200), 2), (Status::Http(401), 1));
    let expected = Expected { native: passed, wasm: if is_upstream { refused } else { passed } };
    assert_eq!((reply.status, pod.server.requests() - before), expected.of(&options));
    Ok(())
}

async fn only_wasm_leaves_the_compressed_token_to_the_access_log(options: Options) -> Result<()> {
    let (token, pod) = (fixtures::token()?, pod(&options).await?);
    let mut caller = pod::caller(&json!({"index": "always"}), &options);
    access_log::enable(&mut caller, "%REQ(:path)%: %REQ(authorization)% %REQ(x-jwt-packed)%");
    let caller = caller.start(&[pod.address()]).await?;
    let client = Client::new(caller.address());
    witness::negotiate(&client, &echo(Protocol::Http2, &token)?).await?;

    let request = |path| Request::new(Protocol::Http2, path).bearer(&token);
    client.send(&request("/answered")?).await?;
    let (before, stalled) = (pod.server.requests(), request("/stalls")?);
    tokio::select! {
        reply = client.send(&stalled) => panic!("{reply:?}"),
        arrived = wait_for("the call", async || Ok((pod.server.requests() > before).then_some(()))) => arrived?,
    }
    assert!(witness::saw_compressed(&pod.server.last_headers()));
    for path in ["/answered: ", "/stalls: "] {
        let is_as_sent = access_log::line(&caller, path).await? == format!("Bearer {token} -");
        assert_eq!(is_as_sent, Expected { native: true, wasm: false }.of(&options), "{path}");
    }
    Ok(())
}

async fn only_wasm_moves_a_retry_that_is_hashed_on_the_token(options: Options) -> Result<()> {
    let (pod, (_, tokens)) = (pod(&options).await?, fixtures::users(40)?);
    let mut taps = Vec::new();
    for _ in 0..4 {
        taps.push(Tap::transparent(pod.address(), 1).await?);
    }
    let mut caller = pod::caller(&json!({}), &options);
    caller.balance_by_hash();
    caller.manager()["route_config"]["virtual_hosts"][0]["include_request_attempt_count"] =
        true.into();
    let mut route = caller.routes()[0].clone();
    route["route"]["retry_policy"] =
        json!({"retry_on": "5xx", "num_retries": 5, "retry_back_off": {"base_interval": "0.001s"}});
    let mut hedged = route.clone();
    hedged["match"] = json!({"path": "/stalls-once"});
    hedged["route"]["retry_policy"]["per_try_timeout"] = "0.05s".into();
    hedged["route"]["hedge_policy"] = json!({"hedge_on_per_try_timeout": true});
    *caller.routes() = vec![hedged, route];
    let caller = caller.start(&taps.iter().flat_map(Tap::addresses).collect::<Vec<_>>()).await?;

    let client = Client::new(caller.address());
    for (path, tokens) in [("/fails", &tokens[..]), ("/stalls-once", &tokens[..16])] {
        let mut moved = 0;
        for token in tokens {
            witness::negotiate(&client, &echo(Protocol::Http2, token)?).await?;
            taps.iter().for_each(|tap| _ = tap.take());
            assert!(
                client.send(&Request::new(Protocol::Http2, path).bearer(token)?).await?.is_ok()
            );
            let used = taps.iter().filter(|tap| tap.take().request_header_bytes > 0);
            moved += usize::from(used.count() > 1);
        }
        assert_eq!(moved > 0, Expected { native: false, wasm: true }.of(&options), "{path}");
    }
    Ok(())
}

/// Any header edit from Wasm makes Envoy match the routes again, now against the compressed token.
async fn only_wasm_before_routing_misleads_a_route_on_the_tokens_text(
    options: Options,
) -> Result<()> {
    let (matched, fallback) =
        (Pod::start(&json!({}), &options).await?, Pod::start(&json!({}), &options).await?);
    let request = echo(Protocol::Grpc, &fixtures::token()?)?;
    let wasm = if options.place == Place::BeforeRouting { &fallback } else { &matched };
    let eager = json!({"negotiate": false});
    let excluding_cart = json!({"negotiate": false, "exclude_destinations": ["cart.*"]});
    for (prefix, config, expected) in [
        ("Bearer ", eager.clone(), &matched),
        ("Bearer eyJ", eager.clone(), Expected { native: &matched, wasm }.of(&options)),
        ("Bearer eyJ", excluding_cart, &matched),
    ] {
        let mut sidecar = pod::caller(&config, &options);
        sidecar.add_cluster("fallback", &[fallback.address()]);
        sidecar.routes()[0]["match"]["headers"] =
            json!([{"name": "authorization", "string_match": {"prefix": prefix}}]);
        sidecar.routes().push(json!({"match": {"prefix": "/"}, "route": {"cluster": "fallback"}}));
        let egress = sidecar.start(&[matched.address()]).await?;

        let before = expected.server.requests();
        let client = Client::new(egress.address());
        witness::deliver(&client, &request).await?;
        assert_eq!(expected.server.requests(), before + 1, "{prefix:?} with {config}");
    }
    Ok(())
}
