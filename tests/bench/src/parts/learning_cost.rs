//! What `learn` costs: CPU once it has learned, latency while it does, and a receiver's memory.

use std::time::Instant;

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jwt_split_harness::Runtime::{self, Native, Wasm};
use jwt_split_harness::{Client, Hop};
use jwt_split_tests::fixtures::counter;
use jwt_split_tests::learning;
use jwt_split_tests::memory::Memory;
use jwt_split_tests::stats::Stats;
use serde_json::json;

use crate::Bench;
use crate::crowd::Crowd;
use crate::inputs::{basic, sized_tokens, train};
use crate::line::{Contest, Line};
use crate::load::{Latencies, at_rate};
use crate::report::{Cell, Table};
use crate::setup::{in_runtime, packed};

pub(crate) async fn run(bench: &Bench) -> Result<Vec<Table>> {
    bench.progress.set_length((CPU_ROUNDS + LATENCY_ROUNDS + 1) as u64);
    Ok(vec![cpu(bench).await?, latency(bench).await?, memory().await?])
}

fn learning(runtime: Runtime) -> Hop {
    Hop::compressing(&basic(json!({"learn": true}))).with_options(&in_runtime(runtime))
}

async fn cpu(bench: &Bench) -> Result<Table> {
    let (tokens, dictionary) = sized_tokens(1000, USERS)?;
    let rows = [
        ("no filter", Hop::plain()),
        ("Wasm, trained", packed(Wasm, &dictionary)),
        ("Wasm, learned", learning(Wasm)),
        ("native, trained", packed(Native, &dictionary)),
        ("native, learned", learning(Native)),
    ];
    let mut contest = Contest::default();
    for (_, hop) in &rows {
        contest.enter(hop, Crowd::new(&tokens, 1)).await?;
    }
    let title = "Envoy CPU a request, 1 KB tokens";
    let results = contest.run(CPU_ROUNDS, &bench.progress).await?;
    Ok(super::cpu::table("learning-cpu", title, rows.map(|(name, _)| name), &results))
}

/// Each round has fresh Envoys, and is long enough for both trainings and their lessons.
async fn latency(bench: &Bench) -> Result<Table> {
    let (tokens, dictionary) = sized_tokens(10_000, USERS)?;
    let rows = [
        ("Wasm, trained", packed(Wasm, &dictionary), false),
        ("Wasm, learning", learning(Wasm), true),
        ("native, learning", learning(Native), true),
    ];
    let mut rounds = vec![Vec::new(); rows.len()];
    for seed in 0..LATENCY_ROUNDS as u64 {
        let requests = Crowd::new(&tokens, 1).calls(LATENCY_CALLS)?;
        let (warm_up, requests) = requests.split_at(10);
        for ((_, hop, learns), rounds) in rows.iter().zip(&mut rounds) {
            // With one call always under way, none can wait less than the worker is held.
            let (line, mut waits) = (Line::start(hop, false, warm_up).await?, Vec::new());
            for request in requests {
                let start = Instant::now();
                line.client.send_ok(request).await?;
                waits.push(start.elapsed());
            }
            let learned = line.egress.stat(&counter("egress_dictionaries_learned")).await?;
            ensure!(learned >= 2 || !learns, "the round ended before the training");

            let line = Line::start(hop, false, warm_up).await?;
            let send = async |request: &_| line.client.send_ok(request).await;
            let paced = at_rate(send, requests, PER_SECOND, seed).await?;
            let [p50, p999] = [500, 999].map(|per_mille| paced.per_mille_ms(per_mille));
            rounds.push([Latencies::new(waits).longest_ms(), p50, p999]);
        }
        bench.progress.inc(1);
    }
    let columns = ["slowest of calls in a row", "p50 at 500 a second", "p99.9"];
    let mut table = Table::new("learning-latency", "Milliseconds, 10 KB tokens", columns);
    rows.iter()
        .zip(rounds)
        .for_each(|((name, ..), rounds)| table.row(*name, Cell::of_columns(&rounds)));
    Ok(table)
}

/// Each caller teaches a rough and a full dictionary for each of two issuers, which no other has.
async fn memory() -> Result<Table> {
    let issuers = [sized_tokens(1000, 2 * CALLERS)?.0, sized_tokens(2000, 2 * CALLERS)?.0];
    let mut lines = Vec::new();
    for caller in 0..CALLERS {
        for (tokens, subjects) in issuers.iter().flat_map(|tokens| [(tokens, 24), (tokens, 112)]) {
            // One value of its own, as callers sample different users.
            let mut samples = tokens[caller..][..subjects].to_vec();
            samples.extend(own_tokens(caller));
            lines.push(train(&samples)?.to_string());
        }
    }
    let columns = ["dictionaries held", "declined", "resident megabytes gained"];
    let mut table = Table::new("learning-memory", "A receiver that 200 callers teach", columns);
    for (name, runtime) in [("Wasm", Wasm), ("native", Native)] {
        let line = Line::start(&learning(runtime), false, &[]).await?;
        let (client, mut held) = (Client::new(line.ingress.address()), 0);
        learning::teach(&client, &lines[0]).await?;
        let before = line.ingress.resident_bytes()?;
        for dictionary in &lines {
            held += usize::from(learning::teach(&client, dictionary).await? != "declined");
        }
        let gained = (line.ingress.resident_bytes()? - before) as f64 / 1e6;
        table.row(name, [held as f64, (lines.len() - held) as f64, gained].map(Cell::exact));
    }
    Ok(table)
}

fn own_tokens(caller: usize) -> impl Iterator<Item = String> {
    (0..3).map(move |user| {
        let claims = json!({"sub": user, "branch": format!("office-of-caller-{caller}")});
        format!("eyJhbGciOiJub25lIn0.{}.", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()))
    })
}

const USERS: usize = 500;
const CPU_ROUNDS: usize = 121;
const LATENCY_ROUNDS: usize = 7;
const LATENCY_CALLS: usize = 1510;
const PER_SECOND: f64 = 500.0;
const CALLERS: usize = 200;
