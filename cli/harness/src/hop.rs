use anyhow::{Result, ensure};
use serde_json::Value;

use crate::{Client, Envoy, Options, Request, Server, Sidecar, Tap, Traffic, Verifier, filter};

/// A client and a server, each behind its sidecar, with a tap between the sidecars.
#[derive(Clone)]
pub struct Hop {
    /// The client's sidecar.
    pub egress: Sidecar,
    /// The server's sidecar, which must [accept taps](Sidecar::accept_taps).
    pub ingress: Sidecar,
    /// How many endpoints, each with its own connection, the client's sidecar sees; by default 1.
    pub endpoints: usize,
    /// If set, the server refuses any request whose signature it does not verify.
    pub verifier: Option<Verifier>,
}

/// A started [`Hop`]. Dropping it stops everything.
pub struct RunningHop {
    /// Sends to the client's sidecar.
    pub client: Client,
    /// The client's sidecar.
    pub egress: Envoy,
    /// Between the sidecars.
    pub tap: Tap,
    /// The server's sidecar.
    pub ingress: Envoy,
    /// The application.
    pub server: Server,
}

/// Mean bytes a request on the hop.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// Request header bytes, less those of the same requests with no token and no filter of jwt-split's.
    /// This includes negotiation, and whatever the token evicts from the HPACK table.
    pub token_bytes: f64,
    /// Everything towards the server.
    pub request_bytes: f64,
    /// Everything towards the client.
    pub response_bytes: f64,
}

impl Hop {
    /// Sidecars without jwt-split.
    pub fn plain() -> Self {
        Self::with_filters([], [])
    }

    /// Sidecars with jwt-split, both given this plugin configuration.
    pub fn compressing(config: &Value) -> Self {
        Self::with_filters([filter::egress(config)], [filter::ingress(config)])
    }

    /// Sidecars with any HTTP filters.
    pub fn with_filters(
        egress: impl IntoIterator<Item = Value>,
        ingress: impl IntoIterator<Item = Value>,
    ) -> Self {
        let mut ingress = Sidecar::ingress().with_filters(ingress);
        ingress.accept_taps();
        let egress = Sidecar::egress().with_filters(egress);
        Self { egress, ingress, endpoints: 1, verifier: None }
    }

    /// Gives both sidecars these options.
    pub fn with_options(mut self, options: &Options) -> Self {
        self.egress.options = options.clone();
        self.ingress.options = options.clone();
        self
    }

    /// Starts it all, and waits until it serves.
    pub async fn start(&self) -> Result<RunningHop> {
        let server = match &self.verifier {
            Some(verifier) => Server::verifying(verifier.clone()).await?,
            None => Server::start().await?,
        };
        let ingress = self.ingress.start(&[server.address()]).await?;
        let tap = Tap::transparent(ingress.address(), self.endpoints).await?;
        let egress = self.egress.start(&tap.addresses()).await?;
        Ok(RunningHop { client: Client::new(egress.address()), egress, tap, ingress, server })
    }

    /// [Replays](RunningHop::replay) the requests on fresh Envoys.
    pub async fn traffic(&self, requests: &[Request]) -> Result<Traffic> {
        self.start().await?.replay(requests).await
    }

    /// The traffic of the same requests with no token and no filter of jwt-split's.
    pub async fn baseline(&self, requests: &[Request]) -> Result<Traffic> {
        let mut anonymous = requests.to_vec();
        for request in &mut anonymous {
            request.headers.remove(&request.credential_header);
        }
        let mut hop = Self { verifier: None, ..self.clone() };
        let is_ours = |filter: &Value| filter.pointer("/typed_config/config/vm_config").is_some();
        hop.egress.filters.retain(|filter| !is_ours(filter));
        hop.ingress.filters.retain(|filter| !is_ours(filter));
        hop.traffic(&anonymous).await
    }
}

impl Cost {
    /// From the totals of this many requests.
    pub fn new(traffic: Traffic, baseline: Traffic, requests: usize) -> Self {
        let mean = |bytes: u64| bytes as f64 / requests as f64;
        Self {
            token_bytes: mean(traffic.request_header_bytes) - mean(baseline.request_header_bytes),
            request_bytes: mean(traffic.request_bytes),
            response_bytes: mean(traffic.response_bytes),
        }
    }
}

impl RunningHop {
    /// Sends the requests one after another, and returns their traffic. It is an error if one
    /// fails, or if the server does not receive the very credential that was sent.
    pub async fn replay(&self, requests: &[Request]) -> Result<Traffic> {
        self.tap.take();
        for (number, request) in (1..).zip(requests) {
            let reply = self.client.send(request).await?;
            ensure!(reply.is_ok(), "request {number} got {:?}: {}", reply.status, reply.text());
            let (name, received) = (&request.credential_header, self.server.last_headers());
            let intact = received.get_all(name) == request.headers.get_all(name);
            ensure!(intact, "request {number} reached the server with another {name}");
        }
        Ok(self.tap.take())
    }
}
