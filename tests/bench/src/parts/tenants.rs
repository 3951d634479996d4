//! Learning at a gateway with many tenants, each of which has Entra's groups of its own.

use std::time::Duration;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jwt_split_harness::Runtime::{Native, Wasm};
use jwt_split_harness::{Hop, Options, Protocol};
use jwt_split_tests::fixtures::counter;
use jwt_split_tests::{memory::Memory, release, stats::Stats};
use rand::distr::weighted::WeightedIndex;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::json;

use super::issuers;
use crate::report::{Cell, Table};
use crate::{Bench, crowd::reissued, fleet::Fleet, inputs::calls};

pub(crate) async fn run(bench: &Bench) -> Result<Vec<Table>> {
    let issuers = issuers::read(bench)?;
    let Some((_, users)) = issuers.iter().find(|(name, _)| name == "entra-v2-groups") else {
        return Ok(Vec::new());
    };
    let columns =
        ["bytes a call", "learned, % of calls", "first learned, s", "caller's growth, MB"];
    let mut table = Table::new("learning-tenants", "After two minutes", columns);
    bench.progress.set_length(CASES.len() as u64 * SECONDS);
    for case in CASES {
        let Case { tenants, is_skewed, workers } = case;
        let options = |runtime| Options { runtime, workers, ..Options::default() };
        let hop = |runtime, learn: bool| {
            Hop::compressing(&json!({"learn": learn})).with_options(&options(runtime))
        };
        let mut hops = vec![("Wasm", hop(Wasm, true)), ("native", hop(Native, true))];
        if workers > 2 {
            hops.push(("Wasm, no learning", hop(Wasm, false)));
            hops.push(("native, no learning", hop(Native, false)));
        }
        if bench.has_last_release {
            hops.push(("Wasm, last release", release::hop(&options(Wasm))?));
            hops.push(("native, last release", release::hop(&options(Native))?));
        }
        let spread = if is_skewed { " by Zipf's law" } else { "" };
        for ((name, _), figures) in hops.iter().zip(case.run(&hops, users, bench).await?) {
            let name = format!("{tenants} tenants{spread}, {workers} workers, {name}");
            table.row(name, figures.map(Cell::exact));
        }
    }
    Ok(vec![table])
}

#[derive(Clone, Copy)]
struct Case {
    tenants: usize,
    /// If not, all are as busy.
    is_skewed: bool,
    workers: usize,
}

const CASES: [Case; 3] = [
    Case { tenants: 120, is_skewed: false, workers: 2 },
    Case { tenants: 128, is_skewed: false, workers: 8 },
    Case { tenants: 300, is_skewed: true, workers: 2 },
];

impl Case {
    /// The hops take turns with the same calls, a tenth of a second's at a time.
    async fn run(
        self,
        hops: &[(&str, Hop)],
        users: &[String],
        bench: &Bench,
    ) -> Result<Vec<[f64; 4]>> {
        let mut runs = Vec::new();
        for (_, hop) in hops {
            runs.push(Run::start(hop).await?);
        }
        let weight = |rank| if self.is_skewed { 1.0 / rank as f64 } else { 1.0 };
        let tenants = WeightedIndex::new((1..=self.tenants).map(weight))?;
        let random = &mut StdRng::seed_from_u64(0);
        let mut tenths = tokio::time::interval(Duration::from_millis(100));
        for _ in 0..SECONDS {
            for _ in 0..10 {
                let mut next = || {
                    let user = users.choose(random).context("there are no users")?;
                    Ok(reissued(&of_tenant(user, random.sample(&tenants))?, random))
                };
                let tokens = (0..CALLS_A_SECOND / 10).map(|_| next());
                let requests = calls(Protocol::Grpc, &tokens.collect::<Result<Vec<_>>>()?)?;
                tenths.tick().await;
                for run in &mut runs {
                    run.bytes.push(run.fleet.bytes(&requests).await?);
                }
            }
            for run in &mut runs {
                run.learned.push(run.fleet.caller.stat(&counter("egress_learned_used")).await?);
            }
            bench.progress.inc(1);
        }
        runs.iter().map(Run::figures).collect()
    }
}

struct Run {
    fleet: Fleet,
    resident_at_first: u64,
    /// The mean of each tenth of a second.
    bytes: Vec<f64>,
    /// The calls that have used a learned dictionary, by the end of each second.
    learned: Vec<u64>,
}

impl Run {
    async fn start(hop: &Hop) -> Result<Self> {
        let fleet = Fleet::start(&Hop { endpoints: PODS, ..hop.clone() }, true).await?;
        let resident_at_first = fleet.caller.resident_bytes()?;
        Ok(Self { fleet, resident_at_first, bytes: Vec::new(), learned: Vec::new() })
    }

    fn figures(&self) -> Result<[f64; 4]> {
        let bytes: f64 = self.bytes.iter().rev().take(COUNTED_SECONDS * 10).sum();
        let counted = &self.learned[self.learned.len() - 1 - COUNTED_SECONDS..];
        let learned = counted[COUNTED_SECONDS] - counted[0];
        let growth = self.fleet.caller.resident_bytes()?.saturating_sub(self.resident_at_first);
        Ok([
            bytes / (COUNTED_SECONDS * 10) as f64,
            learned as f64 * 100.0 / (COUNTED_SECONDS * CALLS_A_SECOND) as f64,
            self.learned.iter().position(|&calls| calls > 0).map_or(f64::NAN, |it| it as f64 + 1.0),
            growth as f64 / 1e6,
        ])
    }
}

/// The same user's token at another tenant, where each UUID is another.
fn of_tenant(token: &str, tenant: usize) -> Result<String> {
    let mut segments: Vec<String> = token.split('.').map(String::from).collect();
    let mut claims = BASE64_URL_SAFE_NO_PAD.decode(&segments[1])?;
    for start in 0..claims.len().saturating_sub(36) {
        if [8, 13, 18, 23].iter().all(|dash| claims[start + dash] == b'-') {
            let first = u32::from_str_radix(str::from_utf8(&claims[start..start + 8])?, 16);
            let Ok(first) = first else { continue };
            let other = first ^ (tenant as u32).wrapping_mul(0x9e37_79b1);
            claims[start..start + 8].copy_from_slice(format!("{other:08x}").as_bytes());
        }
    }
    segments[1] = BASE64_URL_SAFE_NO_PAD.encode(claims);
    Ok(segments.join("."))
}

const PODS: usize = 4;
const CALLS_A_SECOND: usize = 500;
const SECONDS: u64 = 120;
const COUNTED_SECONDS: usize = 10;
