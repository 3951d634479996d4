//! Latency at a fixed arrival rate, on links from nearly full to unlimited.

use std::collections::HashMap;

use anyhow::Result;
use jwt_split_harness::{Hop, Request, Runtime};
use rand::SeedableRng;
use rand::rngs::StdRng;
use serde_json::json;

use crate::Bench;
use crate::crowd::reissued;
use crate::inputs::basic;
use crate::line::Line;
use crate::load::at_rate;
use crate::report::{Cell, Table};
use crate::setup::{packed, with_references};

pub(crate) async fn run(bench: &Bench) -> Result<Vec<Table>> {
    let trace = &bench.inputs.trace;
    let plain_bytes = Hop::plain().traffic(&trace.requests).await?.request_bytes;
    let plain_bits_per_second = plain_bytes as f64 / trace.requests.len() as f64 * 8.0 * PER_SECOND;
    let hops = [
        Hop::plain(),
        Hop::compressing(&basic(json!({"format": "parts"}))),
        packed(Runtime::Wasm, &trace.dictionary),
        with_references(Runtime::Native, &trace.dictionary),
    ];
    let mut lines = Vec::new();
    for hop in &hops {
        lines.push(Line::start(hop, true, &trace.requests).await?);
    }

    let columns = ["plain, ms", "Wasm, parts", "Wasm", "native, references"];
    let mut tables = ["mean", "p50", "p99"].map(|measure| {
        let title = format!("Latency, {measure}, ÷ plain, {}", trace.name);
        Table::new(format!("latency-{measure}"), title, columns)
    });
    bench.progress.set_length(((FILLS.len() - 1) * ROUNDS + UNLIMITED_ROUNDS) as u64);
    let random = &mut StdRng::seed_from_u64(0);
    for fill in FILLS {
        let speed = plain_bits_per_second / fill;
        let mut rounds: [Vec<_>; 3] = Default::default();
        let count = if speed.is_finite() { ROUNDS } else { UNLIMITED_ROUNDS };
        for (seed, requests) in
            (0..count as u64).zip(trace.requests.chunks_exact(ROUND_REQUESTS).cycle())
        {
            let requests = &with_new_tokens(requests, random)?;
            let mut results = Vec::new();
            for line in &lines {
                line.link.iter().for_each(|link| link.set_speed(speed));
                let send = async |request: &_| line.client.send_ok(request).await;
                let latencies = at_rate(send, requests, PER_SECOND, seed).await?;
                results.push([
                    latencies.mean_ms(),
                    latencies.percentile_ms(50),
                    latencies.percentile_ms(99),
                ]);
            }
            for (measure, rounds) in rounds.iter_mut().enumerate() {
                let [plain, parts, wasm, native] = [0, 1, 2, 3].map(|line| results[line][measure]);
                rounds.push([plain, parts / plain, wasm / plain, native / plain]);
            }
            bench.progress.inc(1);
        }
        let name = match speed.is_finite() {
            true => format!("{:.0} Mbit/s, {:.0}% full", speed / 1e6, fill * 100.0),
            false => "unlimited".into(),
        };
        tables
            .iter_mut()
            .zip(&rounds)
            .for_each(|(table, rounds)| table.row(&name, Cell::of_columns(rounds)));
    }
    Ok(tables.into())
}

/// Otherwise the receiver would hold every token from the round before.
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
const FILLS: [f64; 5] = [0.9, 0.7, 0.5, 0.15, 0.0];
const ROUNDS: usize = 5;
/// The differences are smallest there.
const UNLIMITED_ROUNDS: usize = 11;
const ROUND_REQUESTS: usize = 1200;
