//! An application that has seen a request does not see it again, and its status stays.
//!
//! Upstream, each request is packed with a learned dictionary; ahead of the router, with the
//! built-in one.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::Response;
use jwt_split_harness::{
    Body, Client, ECHO_PATH, Envoy, Hop, Issuer, Options, Place, Protocol, Request, Runtime,
    Server, Sidecar, Status, filter, wait_for,
};
use jwt_split_tests::fixtures::{self, PROTOCOLS, counter, echo};
use jwt_split_tests::learning::{USERS, is_learned};
use jwt_split_tests::nginx::Nginx;
use jwt_split_tests::pod::{self, Pod};
use jwt_split_tests::slot::Slot;
use jwt_split_tests::stats::Stats;
use jwt_split_tests::{istio, on_each_runtime, witness};
use serde_json::{Value, json};
use tonic::Code;

on_each_runtime!(
    #[ignore = "needs nginx"]
    behind_an_error_page_of_nginx,
    behind_an_error_page_of_envoy_over_two_hops,
    when_its_refusal_has_no_room_for_an_answer,
    when_it_hangs_up_as_the_terms_change,
    when_it_is_unavailable_behind_the_json_transcoder,
    when_it_passes_back_the_refusal_of_a_call_of_its_own,
    when_the_filter_has_gone_only_jwt_authn_earns_a_retry,
);

fn learning() -> Value {
    json!({"index": "never"})
}

/// Does its work on any path but the echo's, and then says what the request asks for.
struct Worker {
    pod: Pod,
    runs: Arc<AtomicU64>,
    tokens: Vec<String>,
    place: Place,
}

impl Worker {
    async fn behind(options: &Options, sidecar: &Sidecar) -> Result<Self> {
        Self::trusting(fixtures::users(USERS)?.1, options, sidecar).await
    }

    async fn trusting(tokens: Vec<String>, options: &Options, sidecar: &Sidecar) -> Result<Self> {
        let runs = Arc::new(AtomicU64::new(0));
        let count = Arc::clone(&runs);
        let server = Server::custom(move |request| {
            let is_work = request.uri().path() != ECHO_PATH;
            count.fetch_add(is_work.into(), Relaxed);
            async move { if is_work { after_the_work(&request) } else { Server::echo(request).await } }
        });
        Ok(Self {
            pod: Pod::running(server.await?, sidecar).await?,
            runs,
            tokens,
            place: options.place,
        })
    }

    /// Sends the request as a compressed token.
    async fn assert_runs_once(
        &self,
        client: &Client,
        request: &Request,
        status: Status,
    ) -> Result<()> {
        self.negotiate(client, request).await?;
        let reply = client.send(request).await?;
        assert_eq!((self.runs.swap(0, Relaxed), reply.status), (1, status), "{reply:?}");
        assert!(witness::saw_compressed(&self.pod.server.last_headers()));
        Ok(())
    }

    async fn negotiate(&self, client: &Client, request: &Request) -> Result<()> {
        let request = Request { path: ECHO_PATH.into(), ..request.clone() };
        witness::negotiate(client, &request).await?;
        wait_for("a learned dictionary", async || {
            let on_the_hop = &self.pod.server.last_headers()[witness::HEADER];
            if self.place == Place::BeforeRouting || is_learned(on_the_hop) {
                return Ok(Some(()));
            }
            for token in &self.tokens {
                witness::deliver(client, &echo(request.protocol, token)?).await?;
            }
            witness::deliver(client, &request).await.map(|_| None)
        })
        .await
    }
}

fn after_the_work(request: &http::Request<Body>) -> Response<Body> {
    let number = |name| request.headers()[name].to_str().unwrap().parse::<u16>().unwrap();
    let mut response = match (number("x-status"), request.headers().contains_key("te")) {
        // A panic ends the server's task, which hangs up.
        (0, _) => std::panic::resume_unwind(Box::new(())),
        (401, true) => tonic::Status::unauthenticated("who?").into_http(),
        (_, true) => tonic::Status::permission_denied("not you").into_http(),
        (status, false) => Response::builder().status(status).body(Body::empty()).unwrap(),
    };
    for filler in 0..number("x-headers") {
        response
            .headers_mut()
            .insert(http::HeaderName::try_from(format!("x-{filler}")).unwrap(), 1.into());
    }
    response
}

fn post(protocol: Protocol, token: &str, status: u16, headers: u16) -> Result<Request> {
    let request = Request { body_bytes: 100, ..Request::new(protocol, "/shop.Pay/Charge") };
    request
        .bearer(token)?
        .header("x-status", status.to_string())?
        .header("x-headers", headers.to_string())
}

fn as_seen_over(protocol: Protocol, status: u16) -> Status {
    match (protocol, status) {
        (Protocol::Grpc, 401) => Status::Grpc(Code::Unauthenticated),
        (Protocol::Grpc, _) => Status::Grpc(Code::PermissionDenied),
        _ => Status::Http(status),
    }
}

async fn caller(
    config: &Value,
    options: &Options,
    endpoint: SocketAddr,
) -> Result<(Envoy, Client)> {
    let mut sidecar = pod::caller(config, options);
    sidecar.routes()[0]["route"]["retry_policy"] = istio::default_retry_policy();
    let envoy = sidecar.start(&[endpoint]).await?;
    let client = Client::new(envoy.address());
    Ok((envoy, client))
}

async fn behind_an_error_page_of_nginx(options: Options) -> Result<()> {
    let worker = Worker::behind(&options, &pod::receiver(&learning(), &options)).await?;
    let pages = "proxy_intercept_errors on; error_page 401 403 /error-page;";
    let nginx = Nginx::start(Protocol::Http1, &[worker.pod.address()], pages).await?;
    let (_envoy, client) =
        caller(&fixtures::covered(learning()), &options, nginx.address()).await?;
    for status in [401, 403] {
        let request = post(Protocol::Http1, &fixtures::token()?, status, 0)?;
        worker.assert_runs_once(&client, &request, Status::Http(status)).await?;
    }
    Ok(())
}

fn error_page() -> Value {
    let types = "type.googleapis.com/envoy";
    let matcher = json!({"matcher_list": {"matchers": [{
        "predicate": {"single_predicate": {
            "input": {"name": "status", "typed_config": {"@type": format!("{types}.type.matcher.v3.HttpResponseStatusCodeClassMatchInput")}},
            "value_match": {"exact": "4xx"},
        }},
        "on_match": {"action": {"name": "page", "typed_config": {
            "@type": format!("{types}.extensions.http.custom_response.local_response_policy.v3.LocalResponsePolicy"),
            "body": {"inline_string": "Sorry"},
        }}},
    }]}});
    filter::built_in(
        "page",
        "custom_response.v3.CustomResponse",
        json!({"custom_response_matcher": matcher}),
    )
}

async fn behind_an_error_page_of_envoy_over_two_hops(options: Options) -> Result<()> {
    let mut receiver = pod::receiver(&learning(), &options);
    receiver.filters.insert(0, error_page());
    let worker = Worker::behind(&options, &receiver).await?;
    let mut gateway = pod::caller(&learning(), &options);
    gateway.filters.splice(..0, [error_page(), filter::ingress(&learning())]);
    let gateway = gateway.start(&[worker.pod.address()]).await?;
    let (envoy, client) = caller(&learning(), &options, gateway.address()).await?;

    let token = fixtures::token()?;
    for (protocol, status) in [(Protocol::Http1, 401), (Protocol::Http2, 403)] {
        let request = post(protocol, &token, status, 0)?;
        worker.assert_runs_once(&client, &request, Status::Http(status)).await?;
    }
    envoy.wait_for_stat(&counter("egress_responses_unanswered"), 2).await.map(drop)
}

async fn when_its_refusal_has_no_room_for_an_answer(options: Options) -> Result<()> {
    let mut receiver = pod::receiver(&learning(), &options);
    receiver.manager()["http_filters"][0]["typed_config"]["suppress_envoy_headers"] = true.into();
    let (worker, token) = (Worker::behind(&options, &receiver).await?, fixtures::token()?);
    for protocol in PROTOCOLS {
        let (envoy, client) = caller(&learning(), &options, worker.pod.address()).await?;
        for status in [401, 403] {
            let request = post(protocol, &token, status, 88)?;
            worker.assert_runs_once(&client, &request, as_seen_over(protocol, status)).await?;
        }
        envoy.wait_for_stat(&counter("egress_responses_unanswered"), 2).await?;
    }
    Ok(())
}

async fn when_it_hangs_up_as_the_terms_change(options: Options) -> Result<()> {
    let mut config = learning();
    config["headers"] = json!(["authorization", "x-token"]);
    let mut receiver = pod::receiver(&config, &options).with_filters([witness::filter()]);
    let slot = Slot::declare(&mut receiver, false, &filter::ingress(&config))?;
    let worker = Worker::behind(&options, &receiver).await?;
    let (_envoy, client) = caller(&config, &options, worker.pod.address()).await?;
    let (_, tokens) = fixtures::users(20)?;
    let request = post(Protocol::Http1, &tokens[0], 0, 0)?.header("x-token", &tokens[1])?;
    worker.negotiate(&client, &request).await?;

    config["dictionaries"] = json!([fixtures::train(&tokens)?]);
    slot.set(&worker.pod.sidecar, &filter::ingress(&config)).await?;
    let reply = client.send(&request).await?;
    assert_eq!((worker.runs.load(Relaxed), reply.status), (1, Status::Http(503)));
    assert!(witness::saw_compressed(&worker.pod.server.last_headers()));
    Ok(())
}

/// The service `shop.Pay`, whose one method `Charge` takes and gives an empty message.
fn json_transcoder() -> Value {
    let field = |number: u8, body: &[u8]| [&[number << 3 | 2, body.len() as u8], body].concat();
    let method = [field(1, b"Charge"), field(2, b".shop.None"), field(3, b".shop.None")].concat();
    let file = [
        field(1, b"pay.proto"),
        field(2, b"shop"),
        field(4, &field(1, b"None")),
        field(6, &[field(1, b"Pay"), field(2, &method)].concat()),
    ];
    let descriptors = BASE64_STANDARD.encode(field(1, &file.concat()));
    let config = json!({"proto_descriptor_bin": descriptors, "services": ["shop.Pay"], "auto_mapping": true});
    filter::built_in("transcoder", "grpc_json_transcoder.v3.GrpcJsonTranscoder", config)
}

/// Here the application asks for its own retries, and must get them.
async fn when_it_is_unavailable_behind_the_json_transcoder(options: Options) -> Result<()> {
    let anonymous = http::Request::post("/shop.Pay/Charge").version(http::Version::HTTP_2);
    let (anonymous, ()) = anonymous.body(())?.into_parts();
    let mut with_token = anonymous.clone();
    with_token.headers = echo(Protocol::Http2, &fixtures::token()?)?.headers;
    for mut hop in [Hop::plain(), Hop::compressing(&json!({}))] {
        hop.ingress.filters.push(json_transcoder());
        let hop = hop.with_options(&options);
        let server = Server::custom(async |_| tonic::Status::unavailable("").into_http()).await?;
        let pod = Pod::running(server, &hop.ingress).await?;
        let caller = hop.egress.start(&[pod.address()]).await?;
        let client = Client::new(caller.address());
        for head in [&anonymous, &with_token, &with_token, &anonymous] {
            let (request, before) =
                (http::Request::from_parts(head.clone(), Body::empty()), pod.server.requests());
            let status = client.http(request).await?.status().as_u16();
            assert_eq!((status, pod.server.requests() - before), (503, 3));
        }
    }
    Ok(())
}

/// A calls B, B calls C with no retries, and C has lost what B's compressed token needs.
async fn when_it_passes_back_the_refusal_of_a_call_of_its_own(options: Options) -> Result<()> {
    let (_, tokens) = fixtures::users(USERS)?;
    let config = json!({"references": true, "dictionaries": [fixtures::train(&tokens)?]});
    pass_back(config, &tokens[..1], options.clone()).await?;
    // Only a native module takes what it was taught with it.
    match (options.place, options.runtime) {
        (Place::AfterLoadBalancing, Runtime::Native) => {
            pass_back(learning(), &tokens, options).await
        }
        _ => Ok(()),
    }
}

async fn pass_back(config: Value, tokens: &[String], options: Options) -> Result<()> {
    let mut c_sidecar = pod::receiver(&config, &options).with_filters([witness::filter()]);
    let slot = Slot::declare(&mut c_sidecar, false, &filter::ingress(&config))?;
    let c = Pod::running(Server::start().await?, &c_sidecar).await?;
    let mut b_outbound = pod::caller(&config, &options);
    istio::without_retries(&mut b_outbound);

    // Either of B's ingress filter and A's egress filter is enough.
    for (protocol, b_has_filter) in PROTOCOLS[..2].iter().flat_map(|&it| [(it, true), (it, false)])
    {
        slot.set_with_another_module(&c.sidecar, &filter::ingress(&config)).await?;
        let b_outbound = b_outbound.start(&[c.address()]).await?;
        let mut b_inbound = pod::receiver(&config, &options);
        let mut a = pod::caller(&config, &options);
        if b_has_filter { &mut a } else { &mut b_inbound }.filters.clear();
        let b = Pod::running(passing_on_to(b_outbound.address()).await?, &b_inbound).await?;
        let a = a.start(&[b.address()]).await?;
        let (client, request) = (Client::new(a.address()), echo(protocol, &tokens[0])?);
        wait_for("C's memory to be leant on", async || {
            for token in tokens.iter().cycle().take(USERS as usize) {
                witness::deliver(&client, &echo(protocol, token)?).await?;
            }
            let is_taught = is_learned(&c.server.last_headers()[witness::HEADER]);
            Ok((config != learning() || is_taught).then_some(()))
        })
        .await?;

        slot.set_with_another_module(&c.sidecar, &filter::ingress(&json!({}))).await?;
        // Ahead of the router, A's filter would see the response too late.
        if options.place == Place::BeforeRouting && !b_has_filter && protocol == Protocol::Grpc {
            continue;
        }
        let before = b.server.requests();
        let reply = client.send(&request).await?;
        let expected = match (protocol, options.place) {
            (Protocol::Grpc, _) => Status::Grpc(Code::Aborted),
            (_, Place::AfterLoadBalancing) => Status::Http(424),
            (_, Place::BeforeRouting) => Status::Http(503),
        };
        assert_eq!((b.server.requests() - before, reply.status), (1, expected), "{reply:?}");
    }
    Ok(())
}

/// An application that returns the very response of the next service.
async fn passing_on_to(sidecar: SocketAddr) -> Result<Server> {
    let next = Client::new(sidecar);
    Server::custom(move |mut request| {
        let next = next.clone();
        request.headers_mut().remove("x-jwt-split-offer");
        request.headers_mut().remove(witness::HEADER);
        async move { next.http(request).await.expect("the sidecar answers") }
    })
    .await
}

async fn when_the_filter_has_gone_only_jwt_authn_earns_a_retry(options: Options) -> Result<()> {
    let (issuer, tokens) = fixtures::users(USERS)?;
    let ingress = filter::ingress(&learning());
    for has_jwt_authn in [true, false] {
        let mut receiver = pod::receiver(&learning(), &options).with_filters([witness::filter()]);
        let slot = Slot::declare(&mut receiver, false, &ingress)?;
        receiver.filters.extend(has_jwt_authn.then(|| istio::jwt_authn(&Issuer::jwks([&issuer]))));
        let worker = Worker::trusting(tokens.clone(), &options, &receiver).await?;

        for protocol in PROTOCOLS {
            let (_envoy, client) = caller(&learning(), &options, worker.pod.address()).await?;
            let request = post(protocol, &tokens[0], 401, 0)?;
            worker.negotiate(&client, &request).await?;
            slot.set(&worker.pod.sidecar, &Slot::nothing()).await?;
            let reply = client.send(&request).await?;
            let runs = worker.runs.swap(0, Relaxed);
            if has_jwt_authn && options.place == Place::BeforeRouting {
                assert!(runs == 0 && fixtures::is_retryable(&reply), "{reply:?}");
            } else {
                assert_eq!((runs, reply.status), (1, as_seen_over(protocol, 401)));
                assert_eq!(
                    witness::saw_compressed(&worker.pod.server.last_headers()),
                    !has_jwt_authn
                );
            }
            slot.set(&worker.pod.sidecar, &ingress).await?;
        }
    }
    Ok(())
}
