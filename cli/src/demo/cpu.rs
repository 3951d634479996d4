//! Both Envoys' CPU in each run, as a share of the first run's.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use indicatif::ProgressBar;
use jwt_split_harness::{Client, Envoy, Hop, Request, Server};

use super::runs::Run;

/// Fewer calls are sent again and again, until there have been this many.
pub(super) const LEAST_CALLS: usize = 1000;
const MOST_CALLS: usize = 4000;
/// Short, so that a shared machine's changes of speed hit every run of a round alike.
const CALLS_A_ROUND: usize = 50;
pub(super) const IN_FLIGHT: usize = 16;

pub(super) fn rounds(requests: &[Request]) -> usize {
    requests.len().clamp(LEAST_CALLS, MOST_CALLS) / CALLS_A_ROUND
}

/// The median of the rounds. The Envoys are fresh, so tokens repeat only as the calls repeat them.
pub(super) async fn shares(
    runs: &[Run],
    requests: &[Request],
    progress: &ProgressBar,
) -> Result<Vec<f64>> {
    let server = Server::start().await?;
    let mut lines = Vec::new();
    for run in runs {
        lines.push(Line::start(&run.hop, &server).await.with_context(|| run.failed())?);
    }

    let mut calls = requests.iter().cycle();
    let mut shares = vec![Vec::new(); runs.len()];
    for _ in 0..rounds(requests) {
        let round: Vec<_> = calls.by_ref().take(CALLS_A_ROUND).collect();
        let mut bare = None;
        for ((run, line), shares) in runs.iter().zip(&lines).zip(&mut shares) {
            let spent = line.cpu_for(&round).await.with_context(|| run.failed())?;
            shares.push(spent.div_duration_f64(*bare.get_or_insert(spent)));
        }
        progress.inc(1);
    }
    Ok(shares.into_iter().map(median).collect())
}

/// A hop with no tap, which would change how many calls share a read.
struct Line {
    client: Client,
    envoys: [Envoy; 2],
}

impl Line {
    async fn start(hop: &Hop, server: &Server) -> Result<Self> {
        let ingress = hop.ingress.start(&[server.address()]).await?;
        let egress = hop.egress.start(&[ingress.address()]).await?;
        Ok(Self { client: Client::new(egress.address()), envoys: [egress, ingress] })
    }

    async fn cpu_for(&self, requests: &[&Request]) -> Result<Duration> {
        let spent = || self.envoys.iter().map(Envoy::cpu_time).sum::<Result<Duration>>();
        let before = spent()?;
        let send = async |request: &&Request| {
            let reply = self.client.send(request).await?;
            ensure!(reply.is_ok(), "a call got {:?}: {}", reply.status, reply.text());
            Ok(())
        };
        stream::iter(requests).map(Ok).try_for_each_concurrent(IN_FLIGHT, send).await?;
        Ok(spent()?.saturating_sub(before))
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_unstable_by(f64::total_cmp);
    values[values.len() / 2]
}
