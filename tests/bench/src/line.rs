//! A hop with no tap in it, since counting bytes would take CPU from what is timed.

use anyhow::Result;
use indicatif::ProgressBar;
use jwt_split_harness::{Client, Envoy, Hop, Request, Server};
use rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};
use serde_json::json;

use crate::{crowd::Crowd, link::Link, load};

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

/// Hops that take turns, so that a shared machine's changes of speed hit them all alike.
#[derive(Default)]
pub(crate) struct Contest(Vec<(Line, Crowd)>);

impl Contest {
    /// The first to enter is the one that the others are compared with.
    pub(crate) async fn enter(&mut self, hop: &Hop, mut crowd: Crowd) -> Result<()> {
        let line = Line::start(hop, false, &crowd.calls(WARM_UP_CALLS)?).await?;
        self.0.push((line, crowd));
        Ok(())
    }

    /// For each hop and round: both Envoys' CPU as a share of the first hop's, then each one's own.
    pub(crate) async fn run(
        mut self,
        rounds: usize,
        progress: &ProgressBar,
    ) -> Result<Vec<Vec<[f64; 3]>>> {
        let mut results = vec![Vec::new(); self.0.len()];
        let (mut order, mut random) = (Vec::from_iter(0..self.0.len()), StdRng::seed_from_u64(0));
        for _ in 0..rounds {
            let mut times = vec![[0.0; 2]; self.0.len()];
            order.shuffle(&mut random);
            for &position in &order {
                let (line, crowd) = &mut self.0[position];
                times[position] = line.cpu_per_request(&crowd.calls(ROUND_CALLS)?).await?;
            }
            let first = times[0][0] + times[0][1];
            for (rounds, [caller, receiver]) in results.iter_mut().zip(times) {
                rounds.push([(caller + receiver) / first, caller, receiver]);
            }
            progress.inc(1);
        }
        Ok(results)
    }
}

const WARM_UP_CALLS: usize = 2000;
const ROUND_CALLS: usize = 250;
const MANY: u32 = 100_000;
