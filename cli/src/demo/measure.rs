//! Sends the same calls through every run's Envoys, and takes their bytes and their CPU.

use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use indicatif::{ProgressBar, ProgressFinish};
use jwt_split_harness::{Cost, Hop, Request, RunningHop, Traffic as Bytes};

use super::runs::Run;
use super::traffic::Traffic;

/// Short, so that a shared machine's changes of speed hit every run of a round alike.
const CALLS_A_ROUND: usize = 50;

pub(super) struct Measured {
    pub(super) cost: Cost,
    /// Both Envoys', as a share of the first run's: the median of the rounds.
    pub(super) cpu: Option<f64>,
}

pub(super) async fn all(runs: &[Run], traffic: &Traffic) -> Result<Vec<Measured>> {
    let (requests, rounds) = (&traffic.requests, traffic.requests.chunks(CALLS_A_ROUND));
    // It draws only on a terminal.
    let progress = ProgressBar::new(rounds.len() as u64).with_finish(ProgressFinish::AndClear);
    progress.tick();

    let baseline =
        async { runs[0].hop.baseline(requests).await.context("the run with no token failed") };
    let meters = try_join_all(runs.iter().map(|run| Meter::start(run, traffic)));
    let (baseline, mut meters) = tokio::try_join!(baseline, meters)?;
    for round in progress.wrap_iter(rounds) {
        for (run, meter) in runs.iter().zip(&mut meters) {
            meter.send(round).await.with_context(|| format!("the \"{}\" run failed", run.name))?;
        }
    }
    let measured = |meter: &Meter| Measured {
        cost: Cost::new(meter.bytes, baseline, requests.len()),
        cpu: meter.cpu_share_of(&meters[0]),
    };
    Ok(meters.iter().map(measured).collect())
}

struct Meter {
    hop: RunningHop,
    bytes: Bytes,
    /// For each round. Only Linux tells a process's time finely enough.
    cpu: Vec<Duration>,
}

impl Meter {
    async fn start(run: &Run, traffic: &Traffic) -> Result<Self> {
        let hop = Hop { verifier: traffic.verifier.clone(), ..run.hop.clone() };
        let hop = hop.start().await.with_context(|| format!("the \"{}\" run failed", run.name))?;
        Ok(Self { hop, bytes: Bytes::default(), cpu: Vec::new() })
    }

    async fn send(&mut self, round: &[Request]) -> Result<()> {
        let spent = || Some(self.hop.egress.cpu_time().ok()? + self.hop.ingress.cpu_time().ok()?);
        let before = spent();
        self.bytes += self.hop.replay(round).await?;
        self.cpu.extend(spent().zip(before).map(|(after, before)| after.saturating_sub(before)));
        Ok(())
    }

    fn cpu_share_of(&self, first: &Self) -> Option<f64> {
        let shares = self.cpu.iter().zip(&first.cpu).map(|(own, its)| own.div_duration_f64(*its));
        let mut shares = Vec::from_iter(shares);
        shares.sort_unstable_by(f64::total_cmp);
        shares.get(shares.len() / 2).copied()
    }
}
