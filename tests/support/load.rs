//! Steady traffic in the background, while a test changes the mesh.

use std::net::SocketAddr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use http::HeaderValue;
use http::header::AUTHORIZATION;
use jwt_split_harness::{Client, Reply, Request, wait_for};
use tokio::task::JoinSet;

use crate::echoed::Echoed;
use crate::fixtures::{self, PROTOCOLS};
use crate::learning::is_learned;
use crate::witness;

/// Two lanes for each protocol, so that each of two workers has several.
const LANES: usize = 2 * PROTOCOLS.len();
/// A test that hangs must not leave the machine loaded.
const LONGEST_RUN: Duration = Duration::from_secs(600);

/// Lanes of requests. Each has its own connection and token, and sends one request at a time.
pub struct Load {
    lanes: Vec<Arc<Mutex<Lane>>>,
    tasks: JoinSet<Result<()>>,
    is_finishing: Arc<AtomicBool>,
}

/// What has happened on one lane.
#[derive(Clone, Debug, Default)]
pub struct Lane {
    /// Requests that have ended, in any way.
    pub requests: u64,
    /// Those that crossed the hop compressed.
    pub compressed: u64,
    /// The credential of the latest success, as it crossed the hop.
    pub on_the_hop: Option<HeaderValue>,
    /// The replies that were not OK.
    pub failures: Vec<Reply>,
}

impl Load {
    /// Starts sending to a sidecar whose peer has the [`witness`].
    pub fn start(sidecar: SocketAddr, tokens: &[String]) -> Result<Self> {
        Self::with_lanes(sidecar, tokens, LANES)
    }

    /// The same, for a sidecar with more workers.
    pub fn with_lanes(sidecar: SocketAddr, tokens: &[String], lanes: usize) -> Result<Self> {
        let kinds = PROTOCOLS.iter().cycle().zip(tokens.iter().cycle()).take(lanes);
        let requests = kinds.map(|(protocol, token)| fixtures::echo(*protocol, token));
        Ok(Self::of(sidecar, requests.collect::<Result<_>>()?))
    }

    /// A lane for each of these requests to the echo path.
    pub fn of(sidecar: SocketAddr, requests: Vec<Request>) -> Self {
        let mut load =
            Self { lanes: Vec::new(), tasks: JoinSet::new(), is_finishing: Arc::default() };
        for request in requests {
            let lane = Arc::default();
            load.lanes.push(Arc::clone(&lane));
            load.tasks.spawn(drive(
                Client::new(sidecar),
                request,
                lane,
                Arc::clone(&load.is_finishing),
            ));
        }
        load
    }

    /// Lets the requests under way end, and sends no more.
    pub async fn finish(mut self) -> Result<Vec<Lane>> {
        self.is_finishing.store(true, Relaxed);
        while let Some(ended) = self.tasks.join_next().await {
            ended??;
        }
        Ok(self.lanes())
    }

    /// Waits until every lane, given its number, meets the condition.
    pub async fn until(&mut self, what: &str, met: impl Fn(usize, &Lane) -> bool) -> Result<()> {
        wait_for(what, async || {
            if let Some(ended) = self.tasks.try_join_next() {
                ended??;
            }
            Ok(self.lanes().iter().enumerate().all(|(i, lane)| met(i, lane)).then_some(()))
        })
        .await
    }

    /// Waits until every lane has ended this many requests, all begun after the call.
    pub async fn advance(&mut self, requests: u64) -> Result<()> {
        let before = self.lanes();
        self.until("more requests", |i, lane| lane.requests > before[i].requests + requests).await
    }

    /// Waits until every lane has had one more request compressed.
    pub async fn until_compressed(&mut self) -> Result<()> {
        self.advance(0).await?;
        let before = self.lanes();
        self.until("compressed requests", |i, lane| lane.compressed > before[i].compressed).await
    }

    /// Waits until every lane's token is packed with a learned dictionary, in the inline form.
    pub async fn until_learned(&mut self) -> Result<()> {
        self.advance(5).await?;
        let is_met = |_, lane: &Lane| lane.on_the_hop.as_ref().is_some_and(is_learned);
        self.until("a learned dictionary", is_met).await
    }

    /// The lanes as they are now.
    pub fn lanes(&self) -> Vec<Lane> {
        self.lanes.iter().map(|lane| lane.lock().expect("no lane panics").clone()).collect()
    }

    /// Every reply so far that was not OK.
    pub fn failures(&self) -> Vec<Reply> {
        self.lanes().into_iter().flat_map(|lane| lane.failures).collect()
    }
}

async fn drive(
    client: Client,
    request: Request,
    lane: Arc<Mutex<Lane>>,
    is_finishing: Arc<AtomicBool>,
) -> Result<()> {
    let start = Instant::now();
    while start.elapsed() < LONGEST_RUN {
        if is_finishing.load(Relaxed) {
            return Ok(());
        }
        let reply = client.send(&request).await?;
        let mut lane = lane.lock().expect("no lane panics");
        lane.requests += 1;
        let Ok(received) = reply.echoed() else {
            lane.failures.push(reply);
            continue;
        };
        if received.get_all(AUTHORIZATION) != request.headers.get_all(AUTHORIZATION) {
            bail!("a request succeeded with another credential: {received:?}");
        }
        lane.compressed += u64::from(witness::saw_compressed(&received));
        lane.on_the_hop = received.get(witness::HEADER).cloned();
    }
    bail!("the load reached its time limit")
}
