//! Steady gRPC calls through the gateway and three hops, while a test changes the mesh.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use jwt_split_harness::{Client, Protocol, Reply, Request, wait_for};
use tokio::sync::watch;
use tokio::task::JoinSet;

const PATH: &str = "/shop.Relay/Call";
const LANES: usize = 4;
const HOPS: usize = 3;
/// Leaves the control plane some CPU.
const PAUSE: Duration = Duration::from_millis(20);
/// A test that hangs must not leave the machine loaded.
const LONGEST_RUN: Duration = Duration::from_secs(1800);

/// A header, and what its value has before the token.
#[derive(Clone, Copy)]
pub(super) struct Carrier(&'static str, &'static str);

pub(super) const BEARER: Carrier = Carrier("authorization", "Bearer ");
pub(super) const COOKIE: Carrier = Carrier("cookie", "session=");

pub(super) struct Load {
    tally: Arc<Mutex<Tally>>,
    lanes: JoinSet<Result<()>>,
}

#[derive(Debug, Default)]
pub(super) struct Tally {
    pub(super) calls: u64,
    /// The status and message of each call that failed.
    pub(super) failures: Vec<String>,
}

impl Load {
    pub(super) fn start(
        gateway: &watch::Receiver<SocketAddr>,
        tokens: &[String],
        carrier: Carrier,
    ) -> Self {
        let (tally, mut lanes) = (Arc::default(), JoinSet::new());
        for tokens in tokens.chunks(tokens.len().div_ceil(LANES)) {
            lanes.spawn(drive(gateway.clone(), tokens.to_vec(), carrier, Arc::clone(&tally)));
        }
        Self { tally, lanes }
    }

    /// Ends the calls for good, which leaves the connections between the proxies idle.
    pub(super) async fn stop(&mut self) {
        self.lanes.shutdown().await;
    }

    /// Waits for this many more calls.
    pub(super) async fn advance(&mut self, calls: u64) -> Result<()> {
        let goal = self.calls() + calls;
        wait_for("more calls", async || {
            if let Some(ended) = self.lanes.try_join_next() {
                ended??;
            }
            Ok((self.calls() >= goal).then_some(()))
        })
        .await
    }

    /// Since the tally was last taken.
    pub(super) fn calls(&self) -> u64 {
        self.tally.lock().expect("no lane panics").calls
    }

    /// What has happened since this was last asked.
    pub(super) fn take(&self) -> Tally {
        std::mem::take(&mut self.tally.lock().expect("no lane panics"))
    }
}

impl Carrier {
    /// One call, which is an error if any application received another credential.
    pub(super) async fn call(self, client: &Client, token: &str) -> Result<Reply> {
        let Self(header, prefix) = self;
        let request =
            Request::new(Protocol::Grpc, PATH).header(header, format!("{prefix}{token}"))?;
        let reply = client.send(&Request { body_bytes: HOPS - 1, ..request }).await?;
        let (report, start) = (reply.text(), format!("{header}: {prefix}"));
        let received = report.lines().filter_map(|line| line.strip_prefix(&start));
        ensure!(
            !reply.is_ok() || received.eq([token; HOPS]),
            "the applications received:\n{report}"
        );
        Ok(reply)
    }
}

/// A call that ends at the first application.
pub(super) fn short_call(token: &str) -> Result<Request> {
    Request::new(Protocol::Grpc, PATH).bearer(token)
}

async fn drive(
    mut gateway: watch::Receiver<SocketAddr>,
    tokens: Vec<String>,
    carrier: Carrier,
    tally: Arc<Mutex<Tally>>,
) -> Result<()> {
    let (start, mut client) = (Instant::now(), Client::new(*gateway.borrow_and_update()));
    for token in tokens.iter().cycle().take_while(|_| start.elapsed() < LONGEST_RUN) {
        if gateway.has_changed()? {
            client = Client::new(*gateway.borrow_and_update());
        }
        let reply = carrier.call(&client, token).await?;
        let failure = (!reply.is_ok()).then(|| format!("{:?} {}", reply.status, reply.text()));
        {
            let mut tally = tally.lock().expect("no lane panics");
            tally.calls += 1;
            tally.failures.extend(failure);
        }
        tokio::time::sleep(PAUSE).await;
    }
    bail!("the load reached its time limit")
}
