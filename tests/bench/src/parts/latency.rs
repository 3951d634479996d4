//! Latency at a fixed arrival rate, on links from nearly full to unlimited.

use anyhow::Result;
use jwt_split_harness::Hop;
use serde_json::json;

use crate::{
    Bench,
    inputs::config,
    line::Line,
    load::send_at_rate,
    report::{Cell, Table},
};

pub(crate) async fn run(bench: &Bench) -> Result<Vec<Table>> {
    let trace = &bench.inputs.trace;
    let plain_bytes = Hop::plain().traffic(&trace.requests).await?.request_bytes;
    let plain_bits_per_second = plain_bytes as f64 / trace.requests.len() as f64 * 8.0 * PER_SECOND;
    let hops = [
        Hop::plain(),
        Hop::split(&json!({"format": "parts"})),
        Hop::split(&config(&trace.dictionary)),
    ];
    let mut lines = Vec::new();
    for hop in &hops {
        lines.push(Line::start(hop, true, &trace.requests).await?);
    }

    let columns = ["plain", "parts", "packed, trained", "parts ÷ plain", "packed ÷ plain"];
    let mut tables = ["mean", "p50", "p99"].map(|measure| {
        let title = format!(
            "Latency, {measure}, in milliseconds at {PER_SECOND} requests a second, {}",
            trace.name
        );
        Table::new(format!("latency-{measure}"), title, columns)
    });
    bench.progress.set_length((FILLS.len() * ROUNDS) as u64);
    for fill in FILLS {
        let speed = plain_bits_per_second / fill;
        let mut rounds: [Vec<_>; 3] = Default::default();
        for (seed, requests) in
            (0..).zip(trace.requests.chunks_exact(ROUND_REQUESTS).cycle().take(ROUNDS))
        {
            let mut results = Vec::new();
            for line in &lines {
                line.link.iter().for_each(|link| link.set_speed(speed));
                let latencies = send_at_rate(&line.client, requests, PER_SECOND, seed).await?;
                results.push([
                    latencies.mean_ms(),
                    latencies.percentile_ms(50),
                    latencies.percentile_ms(99),
                ]);
            }
            for (measure, rounds) in rounds.iter_mut().enumerate() {
                let [plain, parts, packed] = [0, 1, 2].map(|line| results[line][measure]);
                rounds.push([plain, parts, packed, parts / plain, packed / plain]);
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

const PER_SECOND: f64 = 1000.0;
/// How much of the link plain traffic fills.
const FILLS: [f64; 7] = [0.9, 0.7, 0.5, 0.35, 0.15, 0.02, 0.0];
const ROUNDS: usize = 5;
const ROUND_REQUESTS: usize = 1200;
