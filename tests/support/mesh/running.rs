//! The processes of a mesh, and what they have used.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use http::{Response, StatusCode};
use jwt_split_harness::{Body, Client, Envoy, Protocol, Request, Server, Sidecar, Tap};
use serde_json::{Value, json};

use super::{Mesh, Traffic, WORKERS, traffic};
use crate::istio;
use crate::memory::Memory;
use crate::tls::Authority;

/// Each service's caller, its name and what it speaks, from the last to the first.
const HOPS: [(&str, &str, Protocol); 3] = [
    ("checkout", "cart", Protocol::Grpc),
    ("frontend", "checkout", Protocol::Grpc),
    ("gateway", "frontend", Protocol::Http1),
];
const AT_ONCE: usize = 16;

/// A started [`Mesh`]. Dropping it stops everything.
pub struct RunningMesh {
    entrance: Caller,
    gateway: Envoy,
    pods: Vec<Pod>,
}

struct Pod {
    tap: Tap,
    sidecar: Envoy,
    _application: Server,
}

/// The way to a service, for the proxy that calls it.
struct Route {
    outbound: Sidecar,
    endpoints: Vec<SocketAddr>,
    protocol: Protocol,
}

impl Mesh {
    /// Starts it all, and waits until it serves.
    pub async fn start(&self, traffic: &Traffic) -> Result<RunningMesh> {
        let (authority, mut pods) = (Authority::new()?, Vec::new());
        // The last service calls no one, but its sidecars load the egress filter like any other.
        let mut next =
            Route { outbound: self.outbound.clone(), endpoints: vec![], protocol: Protocol::Grpc };
        for (caller, name, protocol) in HOPS {
            let outbound = if caller == "gateway" { &self.gateway } else { &self.outbound };
            let (mut outbound, mut inbound) = (outbound.clone(), self.inbound.clone());
            authority.secure((caller, &mut outbound), (name, &mut inbound))?;
            istio::speak(outbound.cluster(), version(protocol, self.upgrades_to_http2));
            istio::speak(inbound.cluster(), version(protocol, false));

            let service = (0..self.endpoints).map(|_| Pod::start(&inbound, &next, traffic));
            let service = try_join_all(service).await?;
            let endpoints = service.iter().flat_map(|pod| pod.tap.addresses()).collect();
            next = Route { outbound, endpoints, protocol };
            pods.extend(service);
        }
        // After the peer metadata, and ahead of any plugin.
        next.outbound.filters.insert(1, traffic.jwt_authn());
        let gateway = next.outbound.start(&next.endpoints).await?;
        Ok(RunningMesh { entrance: Caller::new(gateway.address()), gateway, pods })
    }
}

fn version(protocol: Protocol, upgrades_to_http2: bool) -> Value {
    match protocol {
        Protocol::Http1 if !upgrades_to_http2 => json!({"http_protocol_options": {}}),
        _ => json!({"http2_protocol_options": {}}),
    }
}

impl RunningMesh {
    /// Sends a request to the gateway. It is an error unless it passes through every service, and
    /// reaches each with a credential that a user sent.
    pub async fn send(&self, request: &Request) -> Result<()> {
        self.entrance.send(request).await
    }

    /// Sends them as fast as they go, 16 at a time.
    pub async fn send_all(&self, requests: &[Request]) -> Result<()> {
        stream::iter(requests).map(Ok).try_for_each_concurrent(AT_ONCE, |it| self.send(it)).await
    }

    /// The TCP payload in both directions since the last call, as a mean of the hops.
    pub fn take_hop_bytes(&self) -> f64 {
        let traffic = self.pods.iter().map(|pod| pod.tap.take());
        traffic.map(|it| it.request_bytes + it.response_bytes).sum::<u64>() as f64
            / HOPS.len() as f64
    }

    /// What all its Envoys have used so far, as a mean of the hops.
    pub fn hop_cpu_time(&self) -> Result<Duration> {
        let sidecars = self.pods.iter().map(|pod| &pod.sidecar);
        let all = sidecars.chain([&self.gateway]).map(Envoy::cpu_time).sum::<Result<Duration>>()?;
        Ok(all / HOPS.len() as u32)
    }

    /// The mean resident memory of a sidecar.
    pub fn sidecar_bytes(&self) -> Result<u64> {
        let all = self.pods.iter().map(|pod| pod.sidecar.resident_bytes()).sum::<Result<u64>>()?;
        Ok(all / self.pods.len() as u64)
    }
}

impl Pod {
    /// Its application calls the next service with the credential that it got, and then echoes.
    async fn start(inbound: &Sidecar, next: &Route, traffic: &Traffic) -> Result<Self> {
        let onward = Arc::new(OnceLock::<Caller>::new());
        let (shared, protocol) = ((onward.clone(), traffic.credentials.clone()), next.protocol);
        let application = Server::custom(move |request| {
            let (onward, credentials) = shared.clone();
            let call = traffic::call(protocol, request.headers());
            async move {
                if !call.headers.values().any(|value| credentials.contains(value)) {
                    return failure(StatusCode::UNAUTHORIZED);
                }
                match onward.get() {
                    Some(next) if next.send(&call).await.is_err() => failure(StatusCode::CONFLICT),
                    _ => Server::echo(request).await,
                }
            }
        })
        .await?;
        let mut both = inbound.finished(&[application.address()]);
        let mut outbound = next.outbound.finished(&next.endpoints);
        both.clusters().append(outbound.clusters());
        both.listeners().append(outbound.listeners());
        let sidecar = Envoy::start(&both.bootstrap, &inbound.options).await?;
        let outbound = sidecar.listener(1).await?;
        if !next.endpoints.is_empty() {
            onward.get_or_init(|| Caller::new(outbound));
        }
        Ok(Self {
            tap: Tap::start(sidecar.address(), 1).await?,
            sidecar,
            _application: application,
        })
    }
}

fn failure(status: StatusCode) -> Response<Body> {
    let mut response = Response::new(Body::empty());
    *response.status_mut() = status;
    response
}

/// Takes turns between connections, so that each of a proxy's workers gets its share.
struct Caller {
    clients: [Client; WORKERS],
    calls: AtomicUsize,
}

impl Caller {
    fn new(proxy: SocketAddr) -> Self {
        Self { clients: std::array::from_fn(|_| Client::new(proxy)), calls: 0.into() }
    }

    async fn send(&self, request: &Request) -> Result<()> {
        let client = &self.clients[self.calls.fetch_add(1, Ordering::Relaxed) % WORKERS];
        client.send_ok(request).await
    }
}
