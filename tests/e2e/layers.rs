//! The tonic layers, with each other and with the Envoy filters.

use std::collections::BTreeSet;
use std::future::{pending, ready};
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use jwt_split_harness::{Body, Client, Issuer, Protocol, Request, Sidecar, Tap, filter};
use jwt_split_tests::echoed::Echoed;
use jwt_split_tests::fixtures::{self, train, users};
use jwt_split_tests::stats::Stats;
use jwt_split_tests::{envoys, istio};
use jwt_split_tonic::{Config, EgressLayer, EgressOutcome, IngressLayer};
use serde_json::{Value, json};
use tonic::service::InterceptorLayer;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Server};
use tonic::{Code, Status};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_client::HealthClient;
use tower::util::option_layer;
use tower::{Layer, Service, ServiceExt};

const CALLS: u64 = 200;
const CALLS_TO_NEGOTIATE: u64 = 1;
const CHECK_PATH: &str = "/grpc.health.v1.Health/Check";

#[tokio::test]
async fn layer_to_layer_in_every_form() -> Result<()> {
    let shop = Shop::new()?;
    for (key, value, outcome) in [
        ("index", "never", EgressOutcome::Inline),
        ("index", "always", EgressOutcome::Indexed),
        ("format", "parts", EgressOutcome::Parts),
    ] {
        let mut config = shop.config.clone();
        config[key] = value.into();
        let layer = egress_layer(&config)?;
        shop.call_all(&layer, shop.serve(true)?).await?;
        assert_eq!(layer.requests(outcome), CALLS - CALLS_TO_NEGOTIATE);
    }
    Ok(())
}

#[tokio::test]
async fn layer_to_envoy() -> Result<()> {
    let shop = Shop::new()?;
    let sidecar = Sidecar { options: envoys::default()?, ..Sidecar::ingress() };
    let envoy =
        sidecar.with_filters([filter::ingress(&shop.config)]).start(&[shop.serve(false)?]).await?;
    let tap = Tap::start(envoy.address(), 1).await?;
    shop.call_all(&egress_layer(&shop.config)?, tap.addresses()[0]).await?;
    shop.assert_saves_half(&tap);
    Ok(())
}

#[tokio::test]
async fn envoy_to_layer() -> Result<()> {
    let shop = Shop::new()?;
    let sidecar = Sidecar { options: envoys::default()?, ..Sidecar::egress() };
    let envoy =
        sidecar.with_filters([filter::egress(&shop.config)]).start(&[shop.serve(true)?]).await?;
    let client = Client::new(envoy.address());
    for token in &shop.tokens {
        let reply = client.send(&Request::new(Protocol::Grpc, CHECK_PATH).bearer(token)?).await?;
        assert!(reply.is_ok() && !reply.headers.contains_key("x-jwt-split-answer"), "{reply:?}");
    }
    let compressed = fixtures::counter("egress_rewritten_inline");
    envoy.wait_for_stat(&compressed, CALLS - CALLS_TO_NEGOTIATE).await.map(drop)
}

#[tokio::test]
async fn the_layer_restores_tokens_in_cookies_and_repeated_headers() -> Result<()> {
    // Outside tonic's own server, the layer has no address to prove itself by.
    let (config, (_, tokens)) = (fixtures::covered(json!({})), users(2)?);
    let echo = tower::service_fn(async |request| {
        anyhow::Ok(jwt_split_harness::Server::echo(request).await)
    });
    let service = IngressLayer::new(parse(&config)?).layer(echo);
    let serve = move |request| {
        let response = service.clone().oneshot(request);
        async { response.await.expect("the echo cannot fail") }
    };
    let server = jwt_split_harness::Server::custom(serve).await?;
    let sidecar = Sidecar { options: envoys::default()?, ..Sidecar::egress() };
    let envoy = sidecar.with_filters([filter::egress(&config)]).start(&[server.address()]).await?;

    let cookie = format!("a={}; b={}", tokens[0], tokens[1]);
    let more = [("cookie", &cookie), ("x-twice", &tokens[1]), ("x-twice", &tokens[0])];
    let request = fixtures::with_headers(fixtures::echo(Protocol::Grpc, &tokens[0])?, more)?;
    for _ in 0..3 {
        let received = Client::new(envoy.address()).send(&request).await?.echoed()?;
        assert!(
            request
                .headers
                .keys()
                .all(|name| received.get_all(name) == request.headers.get_all(name))
        );
    }
    envoy.wait_for_stat(&fixtures::counter("egress_rewritten_indexed"), 2).await.map(drop)
}

#[tokio::test]
async fn a_server_without_the_layer_gets_whole_tokens() -> Result<()> {
    let shop = Shop::new()?;
    let layer = egress_layer(&shop.config)?;
    shop.call_all(&layer, shop.serve(false)?).await?;
    assert_eq!(layer.token_bytes().whole, 0);
    Ok(())
}

#[tokio::test]
async fn refusals_tell_a_retry_from_a_bad_credential() -> Result<()> {
    let shop = Shop::new()?;
    let eager = egress_layer(&json!({"negotiate": false}))?;
    for (has_layer, token, code, cause) in [
        (false, shop.tokens[0].as_str(), Code::Unauthenticated, "who?"),
        (true, "split3.abc", Code::Unavailable, "unknown format version"),
        (true, "split1.abc", Code::Unauthenticated, "damaged wire value"),
    ] {
        let error = call(&eager, &connect(shop.serve(has_layer)?)?, token).await.unwrap_err();
        let status: Status = error.downcast()?;
        assert!(status.code() == code && status.message().contains(cause), "{status}");
    }
    Ok(())
}

#[tokio::test]
async fn an_inner_layers_error_keeps_its_status() -> Result<()> {
    let shop = Shop::new()?;
    let refuse = tower::layer::layer_fn(|_| {
        tower::service_fn(async |_: http::Request<Body>| {
            Err::<http::Response<Body>, tower::BoxError>(Status::unauthenticated("expired").into())
        })
    });
    let (incoming, address) = listen()?;
    let mut server = Server::builder().layer(IngressLayer::new(parse(&shop.config)?)).layer(refuse);
    tokio::spawn(
        server.add_service(tonic_health::server::health_reporter().1).serve_with_incoming(incoming),
    );

    let (layer, channel) = (egress_layer(&shop.config)?, connect(address)?);
    for token in &shop.tokens {
        let status: Status = call(&layer, &channel, token).await.unwrap_err().downcast()?;
        assert_eq!((status.code(), status.message()), (Code::Unauthenticated, "expired"));
    }
    assert_eq!(layer.requests(EgressOutcome::Inline), CALLS - CALLS_TO_NEGOTIATE);
    Ok(())
}

#[tokio::test]
async fn calls_that_fail_or_are_cancelled_do_not_slow_negotiation() -> Result<()> {
    let shop = Shop::new()?;
    let layer = egress_layer(&shop.config)?;
    let closed = listen()?.1;
    call(&layer, &connect(closed)?, &shop.tokens[0]).await.unwrap_err();
    let mut stalled = layer.layer(tower::service_fn(|_| pending::<Result<http::Response<Body>>>()));
    drop(stalled.call(request(&shop.tokens[0], false)?));

    shop.call_all(&layer, shop.serve(true)?).await?;
    assert_eq!(layer.requests(EgressOutcome::Negotiating), 2 + CALLS_TO_NEGOTIATE);
    Ok(())
}

#[tokio::test]
async fn only_proof_makes_a_refusal_retryable() -> Result<()> {
    let (issuer, tokens) = users(1)?;
    let server =
        jwt_split_harness::Server::custom(async |_| fixtures::refusal_in_trailers()).await?;
    let sidecar = Sidecar { options: envoys::default()?, ..Sidecar::ingress() };
    let sidecar = sidecar.with_filters([istio::jwt_authn(&Issuer::jwks([&issuer]))]);
    let envoy = sidecar.start(&[server.address()]).await?;

    let eager = egress_layer(&json!({"negotiate": false}))?;
    for (address, code) in
        [(server.address(), Code::Unauthenticated), (envoy.address(), Code::Unavailable)]
    {
        let error = call(&eager, &connect(address)?, &tokens[0]).await.unwrap_err();
        assert_eq!(error.downcast::<Status>()?.code(), code);
    }
    assert_eq!(server.requests(), 1);
    Ok(())
}

#[tokio::test]
async fn a_refusal_that_the_application_passes_back_is_not_retried() -> Result<()> {
    let options = envoys::default()?;
    for as_error in [false, true] {
        let runs = Arc::new(AtomicU64::new(0));
        let count = Arc::clone(&runs);
        let pass_back = tower::layer::layer_fn(move |_| {
            let count = Arc::clone(&count);
            tower::service_fn(move |_: http::Request<Body>| {
                count.fetch_add(1, Relaxed);
                let status = Status::unavailable("stock: jwt-split: unknown dictionary");
                ready::<Result<http::Response<Body>, tower::BoxError>>(if as_error {
                    Err(status.into())
                } else {
                    Ok(status.into_http())
                })
            })
        });
        let (incoming, address) = listen()?;
        let mut server =
            Server::builder().layer(IngressLayer::new(Config::default())).layer(pass_back);
        tokio::spawn(
            server
                .add_service(tonic_health::server::health_reporter().1)
                .serve_with_incoming(incoming),
        );

        let sidecar = Sidecar { options: options.clone(), ..Sidecar::egress() }.with_filters([]);
        let envoy = sidecar.start(&[address]).await?;
        let reply =
            Client::new(envoy.address()).send(&Request::new(Protocol::Grpc, CHECK_PATH)).await?;
        assert_eq!(
            (runs.load(Relaxed), reply.status),
            (1, jwt_split_harness::Status::Grpc(Code::Aborted))
        );
    }
    Ok(())
}

#[tokio::test]
async fn a_sensitive_token_stays_so_in_every_form_and_each_has_its_own_credential() -> Result<()> {
    let (_, tokens) = users(40)?;
    for (config, is_sensitive) in
        fixtures::negotiated_forms().iter().flat_map(|config| [(config, true), (config, false)])
    {
        let on_the_hop = std::sync::Mutex::new(Vec::new());
        let application = tower::service_fn(move |request: http::Request<Body>| async move {
            assert_eq!(request.headers()["authorization"].is_sensitive(), is_sensitive);
            anyhow::Ok(http::Response::new(Body::empty()))
        });
        let server = IngressLayer::new(parse(config)?).layer(application);
        let hop = server.map_request(|request: http::Request<Body>| {
            on_the_hop.lock().unwrap().push(request.headers().clone());
            request
        });
        let mut client = egress_layer(config)?.layer(hop);
        for token in &tokens {
            client.call(request(token, is_sensitive)?).await?;
        }

        let compressed = on_the_hop.lock().unwrap().split_off(CALLS_TO_NEGOTIATE as usize);
        let credentials: BTreeSet<_> =
            compressed.iter().map(|headers| &headers["authorization"]).collect();
        assert_eq!(credentials.len(), compressed.len(), "{config}");
        assert!(credentials.iter().all(|value| value.as_bytes().starts_with(b"Bearer split")));
        let mut carriers =
            compressed.iter().flatten().filter(|(name, _)| *name != "x-jwt-split-offer");
        assert!(carriers.all(|(_, value)| value.is_sensitive() == is_sensitive), "{config}");
    }
    Ok(())
}

fn request(token: &str, is_sensitive: bool) -> Result<http::Request<Body>> {
    let mut credential = http::HeaderValue::try_from(format!("Bearer {token}"))?;
    credential.set_sensitive(is_sensitive);
    Ok(http::Request::builder().header("authorization", credential).body(Body::empty())?)
}

fn listen() -> Result<(TcpIncoming, SocketAddr)> {
    let incoming = TcpIncoming::bind((Ipv4Addr::LOCALHOST, 0).into())?.with_nodelay(Some(true));
    let address = incoming.local_addr()?;
    Ok((incoming, address))
}

struct Shop {
    tokens: Vec<String>,
    config: Value,
}

impl Shop {
    fn new() -> Result<Self> {
        let (_, mut samples) = users(50 + CALLS)?;
        Ok(Self {
            tokens: samples.split_off(50),
            config: json!({"dictionaries": [train(&samples)?]}),
        })
    }

    /// A health service that takes only this shop's tokens, byte for byte.
    fn serve(&self, has_layer: bool) -> Result<SocketAddr> {
        let credentials: Vec<_> =
            self.tokens.iter().map(|token| format!("Bearer {token}")).collect();
        let authenticate = InterceptorLayer::new(move |request: tonic::Request<()>| {
            let headers = request.metadata().as_ref();
            let is_known = credentials.iter().any(|known| headers["authorization"] == *known);
            let has_leftover =
                has_layer && headers.keys().any(|name| name.as_str().starts_with("x-jwt-"));
            if is_known && !has_leftover {
                Ok(request)
            } else {
                Err(Status::unauthenticated("who?"))
            }
        });
        let restore = has_layer.then_some(IngressLayer::new(parse(&self.config)?));

        let (incoming, address) = listen()?;
        let health = authenticate.layer(tonic_health::server::health_reporter().1);
        let router = Server::builder().layer(option_layer(restore)).add_service(health);
        tokio::spawn(router.serve_with_incoming(incoming));
        Ok(address)
    }

    async fn call_all(&self, layer: &EgressLayer, server: SocketAddr) -> Result<()> {
        let channel = connect(server)?;
        for token in &self.tokens {
            call(layer, &channel, token).await?;
        }
        Ok(())
    }

    fn assert_saves_half(&self, tap: &Tap) {
        // HPACK's Huffman code takes a whole token to four fifths of its length.
        let whole = self.tokens.iter().map(String::len).sum::<usize>() * 4 / 5;
        assert!(tap.take().request_header_bytes < whole as u64 / 2);
    }
}

async fn call(layer: &EgressLayer, channel: &Channel, token: &str) -> Result<()> {
    let mut request = tonic::Request::new(HealthCheckRequest::default());
    request.metadata_mut().insert("authorization", format!("Bearer {token}").parse()?);
    let response = HealthClient::new(layer.layer(channel.clone())).check(request).await?;
    assert!(!response.metadata().contains_key("x-jwt-split-answer"));
    Ok(())
}

fn connect(server: SocketAddr) -> Result<Channel> {
    Ok(Channel::from_shared(format!("http://{server}"))?.connect_lazy())
}

fn egress_layer(config: &Value) -> Result<EgressLayer> {
    Ok(EgressLayer::new(parse(config)?, "cart.shop.svc.cluster.local"))
}

fn parse(config: &Value) -> Result<Config> {
    Ok(Config::from_json(config.to_string().as_bytes())?)
}
