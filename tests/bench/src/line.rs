//! A hop with no tap in it, since counting bytes would take CPU from what is timed.

use anyhow::Result;
use jwt_split_harness::{Client, Envoy, Hop, Request, Server};
use serde_json::json;

use crate::{link::Link, load};

pub(crate) struct Line {
    pub(crate) client: Client,
    pub(crate) egress: Envoy,
    pub(crate) ingress: Envoy,
    pub(crate) link: Option<Link>,
    _server: Server,
}

impl Line {
    /// Starts the hop, and sends `warm_up` so that negotiation is over.
    pub(crate) async fn start(hop: &Hop, with_link: bool, warm_up: &[Request]) -> Result<Self> {
        let mut hop = hop.clone();
        for sidecar in [&mut hop.egress, &mut hop.ingress] {
            // Lifted as Istio lifts them, so that capacity is not Envoy's default of 1,024.
            let limits = json!({"max_connections": MANY, "max_pending_requests": MANY, "max_requests": MANY});
            sidecar.cluster()["circuit_breakers"] = json!({"thresholds": [limits]});
            sidecar.manager()["http2_protocol_options"]["max_concurrent_streams"] = MANY.into();
        }
        let server = Server::start().await?;
        let ingress = hop.ingress.start(&[server.address()]).await?;
        let link = with_link.then(|| Link::start(ingress.address())).transpose()?;
        let egress =
            hop.egress.start(&[link.as_ref().map_or(ingress.address(), Link::address)]).await?;
        let client = Client::new(egress.address());
        load::send_all(&client, warm_up).await?;
        Ok(Self { client, egress, ingress, link, _server: server })
    }

    /// Microseconds of CPU a request, in the caller's Envoy and in the receiver's.
    pub(crate) async fn cpu_per_request(&self, requests: &[Request]) -> Result<[f64; 2]> {
        let before = [self.egress.cpu_time()?, self.ingress.cpu_time()?];
        load::send_all(&self.client, requests).await?;
        let spent = [self.egress.cpu_time()? - before[0], self.ingress.cpu_time()? - before[1]];
        Ok(spent.map(|time| time.as_secs_f64() * 1e6 / requests.len() as f64))
    }
}

const MANY: u32 = 100_000;
