//! Ways to send requests. Each is bounded in count or in time.

use std::{
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use jwt_split_harness::{Client, Request};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use tokio::sync::mpsc;

use crate::link::wake_on_time;

pub(crate) const AT_ONCE: usize = 16;

/// As fast as they go, [`AT_ONCE`] at a time.
pub(crate) async fn send_all(client: &Client, requests: &[Request]) -> Result<()> {
    stream::iter(requests)
        .map(Ok)
        .try_for_each_concurrent(AT_ONCE, |request| client.send_ok(request))
        .await
}

/// Poisson arrivals, the same for the same seed. Each latency counts from when its request was
/// due, so a stall cannot hide the requests that it held up.
pub(crate) async fn at_rate(
    send: impl AsyncFn(&Request) -> Result<()>,
    requests: &[Request],
    per_second: f64,
    seed: u64,
) -> Result<Latencies> {
    let random = &mut StdRng::seed_from_u64(seed);
    let gaps: Vec<f64> = requests.iter().map(|_| -(1.0 - random.random::<f64>()).ln()).collect();
    // Scaled so that every round has exactly the stated rate.
    let scale = gaps.len() as f64 / per_second / gaps.iter().sum::<f64>();

    let (sender, mut arrivals) = mpsc::unbounded_channel();
    thread::spawn(move || -> Result<()> {
        wake_on_time()?;
        let mut due = Instant::now();
        for gap in gaps {
            due += Duration::from_secs_f64(gap * scale);
            thread::sleep(due.saturating_duration_since(Instant::now()));
            sender.send(due)?;
        }
        Ok(())
    });
    let calls = stream::poll_fn(|context| arrivals.poll_recv(context)).zip(stream::iter(requests));
    let calls = calls.map(async |(due, request)| send(request).await.map(|()| due.elapsed()));
    Ok(Latencies::new(calls.buffer_unordered(requests.len()).try_collect().await?))
}

/// Sorted.
pub(crate) struct Latencies(Vec<Duration>);

impl Latencies {
    fn new(mut latencies: Vec<Duration>) -> Self {
        latencies.sort_unstable();
        Self(latencies)
    }

    pub(crate) fn mean_ms(&self) -> f64 {
        self.0.iter().sum::<Duration>().as_secs_f64() * 1e3 / self.0.len() as f64
    }

    pub(crate) fn median_ms(&self) -> f64 {
        self.0[self.0.len() / 2].as_secs_f64() * 1e3
    }
}
