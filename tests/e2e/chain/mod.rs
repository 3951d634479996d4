//! A caller and three services in a row, with mutual TLS and two workers in every sidecar.

mod relay;

use anyhow::{Context, Result};
use futures_util::{SinkExt, StreamExt};
use http::Version;
use http_body_util::BodyExt;
use jwt_split_harness::{
    Body, Client, Envoy, Hop, Issuer, Options, Protocol, Request, Server, Verifier, wait_for,
};
use jwt_split_tests::duplex::Duplex;
use jwt_split_tests::echoed::Echoed;
use jwt_split_tests::fixtures::{self, PROTOCOLS, echo};
use jwt_split_tests::stats::Stats;
use jwt_split_tests::tls::Authority;
use jwt_split_tests::{istio, on_each_runtime, peer_metadata, witness};
use serde_json::json;
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

on_each_runtime!(carries_every_kind_of_call);

/// An application, its sidecar, and the sidecar of its caller.
struct Service {
    server: Server,
    ingress: Envoy,
    caller: Envoy,
}

struct Chain {
    /// The last service first.
    services: Vec<Service>,
    token: String,
}

impl Chain {
    async fn start(options: Options) -> Result<Self> {
        let (issuer, mut tokens) = fixtures::users(50)?;
        let jwks = Issuer::jwks([&issuer]);
        let config = json!({"dictionaries": [fixtures::train(&tokens[1..])?]});
        let mut template = peer_metadata::exchange(witness::watch(Hop::compressing(&config)));
        template = template.with_options(&Options { workers: 2, ..options });
        template.ingress.filters.extend([istio::jwt_authn(&jwks), istio::require_role("customer")]);
        for sidecar in [&mut template.egress, &mut template.ingress] {
            sidecar.manager()["upgrade_configs"] = json!([{"upgrade_type": "websocket"}]);
        }

        let authority = Authority::new()?;
        let mut services: Vec<Service> = Vec::new();
        for (caller, name) in
            [("checkout", "cart"), ("frontend", "checkout"), ("gateway", "frontend")]
        {
            let server = match services.last() {
                None => Server::verifying(Verifier::new(&jwks)?).await?,
                Some(next) => {
                    relay::start(Client::new(next.caller.address()), name == "checkout").await?
                }
            };
            let mut hop = template.clone();
            authority.secure((caller, &mut hop.egress), (name, &mut hop.ingress))?;
            let ingress = hop.ingress.start(&[server.address()]).await?;
            let caller = hop.egress.start(&[ingress.address()]).await?;
            services.push(Service { server, ingress, caller });
        }
        Ok(Self { services, token: tokens.remove(0) })
    }

    fn entrance(&self) -> std::net::SocketAddr {
        self.services[2].caller.address()
    }

    fn credential(&self) -> String {
        format!("Bearer {}", self.token)
    }

    /// Makes the call until it is compressed on all three hops. It must succeed every time.
    async fn until_compressed(&self, what: &str, call: impl AsyncFn() -> Result<()>) -> Result<()> {
        let compressed =
            |service: &Service| witness::saw_compressed(&service.server.last_headers());
        let (client, ordinary) =
            (Client::new(self.entrance()), echo(Protocol::Http1, &self.token)?);
        wait_for(&format!("{what} to be compressed on every hop"), async || {
            // A stream over HTTP/1.1 uses its connection up, and a new one starts with a whole token.
            futures_util::future::try_join_all((0..4).map(|_| client.send(&ordinary))).await?;
            call().await.with_context(|| what.to_owned())?;
            Ok(self.services.iter().all(compressed).then_some(()))
        })
        .await
    }
}

async fn carries_every_kind_of_call(options: Options) -> Result<()> {
    let chain = Chain::start(options).await?;
    let client = Client::new(chain.entrance());

    for protocol in PROTOCOLS {
        let request = Request { body_bytes: 100_000, ..echo(protocol, &chain.token)? };
        let call = async || witness::deliver(&client, &request).await.map(drop);
        chain.until_compressed(&format!("{protocol:?}"), call).await?;
    }
    chain.until_compressed("a gRPC stream", async || stream(&chain, &client).await).await?;
    for version in [Version::HTTP_11, Version::HTTP_2] {
        chain.until_compressed("events", async || events(&chain, &client, version).await).await?;
    }
    websocket(&chain).await?;
    assert!(!witness::saw_compressed(&chain.services[2].server.last_headers()), "the handshake");

    for service in &chain.services {
        assert!(service.ingress.stats("ssl.handshake").await?.values().sum::<u64>() > 0);
    }
    let workers = chain.services[2].caller.stats("downstream_cx_total").await?;
    let busy = workers.iter().filter(|(name, count)| name.contains("_0.worker_") && **count > 0);
    assert_eq!(busy.count(), 2, "{workers:?}");
    Ok(())
}

async fn stream(chain: &Chain, client: &Client) -> Result<()> {
    let mut stream = Duplex::open(client, &echo(Protocol::Grpc, &chain.token)?).await?;
    for message in ["first", "second"] {
        assert_eq!(stream.exchange(message).await?.echoed()?["authorization"], chain.credential());
    }
    stream.finish().await.map(drop)
}

async fn events(chain: &Chain, client: &Client, version: Version) -> Result<()> {
    let request = http::Request::get(relay::EVENTS_PATH).version(version);
    let request = request.header("authorization", chain.credential()).body(Body::empty())?;
    let mut body = client.http(request).await?.into_body();
    let mut event = Vec::new();
    while !event.ends_with(b"\n\n") {
        let frame = body.frame().await.context("the stream ended")??;
        event.extend(frame.into_data().unwrap_or_default());
    }
    assert_eq!(String::from_utf8(event)?, format!("data: {}\n\n", chain.credential()));
    Ok(())
}

async fn websocket(chain: &Chain) -> Result<()> {
    let mut request = format!("ws://frontend{}", relay::WEBSOCKET_PATH).into_client_request()?;
    request.headers_mut().insert("authorization", chain.credential().try_into()?);
    let connection = TcpStream::connect(chain.entrance()).await?;
    let (mut socket, _) = tokio_tungstenite::client_async(request, connection).await?;
    for message in ["first", "second"] {
        socket.send(message.into()).await?;
        let reply = socket.next().await.context("the socket closed")??;
        assert_eq!(reply.to_text()?, chain.credential());
    }
    Ok(socket.close(None).await?)
}
