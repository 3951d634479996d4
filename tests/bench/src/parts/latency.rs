//! Latency at a fixed arrival rate, on links from nearly full to unlimited.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use jwt_split_harness::Runtime::{Native, Wasm};
use jwt_split_harness::{Hop, Request};
use jwt_split_tests::fixtures::counter;
use jwt_split_tests::stats::Stats;
use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::Bench;
use crate::crowd::reissued;
use crate::line::Line;
use crate::load::at_rate;
use crate::report::{Cell, Table};
use crate::setup::{guarded, recommended};

pub(crate) async fn run(bench: &Bench) -> Result<Vec<Table>> {
    let trace = &bench.inputs.trace;
    let plain_bytes = Hop::plain().traffic(&trace.requests).await?.request_bytes;
    let plain_bits_per_second = plain_bytes as f64 / trace.requests.len() as f64 * 8.0 * PER_SECOND;
    let hops = [Hop::plain(), guarded(recommended(Wasm)), recommended(Native)];
    let mut lines = Vec::new();
    for hop in &hops {
        lines.push(Line::start(hop, true, &trace.requests).await?);
    }
    for line in &lines[1..] {
        let compressed = line.egress.stat(&counter("egress_rewritten_inline")).await?;
        ensure!(compressed > 0, "no token was compressed, so the table would show idle filters");
    }

    let title = format!("Mean latency, {}", trace.name);
    let mut table = Table::new("latency", title, ["no filter, ms", "Wasm ÷ that", "native ÷ that"]);
    bench.progress.set_length((FILLS.len() * ROUNDS) as u64);
    let random = &mut StdRng::seed_from_u64(0);
    for fill in FILLS {
        let speed = plain_bits_per_second / fill;
        let (mut rounds, chunks) = (Vec::new(), trace.requests.chunks_exact(ROUND_REQUESTS));
        for (seed, requests) in (0..ROUNDS as u64).zip(chunks.cycle()) {
            let requests = &with_new_tokens(requests, random)?;
            let mut means = Vec::new();
            for line in &lines {
                line.link.iter().for_each(|link| link.set_speed(speed));
                let send = async |request: &_| line.client.send_ok(request).await;
                means.push(at_rate(send, requests, PER_SECOND, seed).await?.mean_ms());
            }
            rounds.push([means[0], means[1] / means[0], means[2] / means[0]]);
            bench.progress.inc(1);
        }
        let name = match speed.is_finite() {
            true => format!("{:.0} Mbit/s, {:.0}% full", speed / 1e6, fill * 100.0),
            false => "unlimited".into(),
        };
        table.row(name, Cell::of_columns(&rounds));
    }
    Ok(vec![table])
}

/// Otherwise the caller would remember how it compressed them in the round before.
fn with_new_tokens(requests: &[Request], random: &mut StdRng) -> Result<Vec<Request>> {
    let (mut requests, mut issued) = (requests.to_vec(), HashMap::new());
    for credential in
        requests.iter_mut().filter_map(|request| request.headers.get_mut("authorization"))
    {
        let old = credential.to_str()?;
        *credential =
            issued.entry(old.to_owned()).or_insert_with(|| reissued(old, random)).parse()?;
    }
    Ok(requests)
}

const PER_SECOND: f64 = 1000.0;
/// How much of the link plain traffic fills.
const FILLS: [f64; 4] = [0.9, 0.7, 0.5, 0.0];
const ROUNDS: usize = 11;
const ROUND_REQUESTS: usize = 1200;
