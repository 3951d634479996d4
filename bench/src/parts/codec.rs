//! The core's native speed under Criterion, beside zstd doing the same job.

use std::{fs, hint::black_box, slice, time::Duration};

use anyhow::{Context, Result, ensure};
use criterion::Criterion;
use jwt_split_core::{packed, parts};
use jwt_split_harness::{Algorithm, Issuer, workload};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::Value;
use tempfile::TempDir;

use crate::{
    Bench,
    inputs::{TRAINING_TOKENS, train},
    report::{Cell, Table},
    zstd_codec::Zstd,
};

pub(crate) fn run(bench: &Bench) -> Result<Vec<Table>> {
    let issuer = Issuer::new(Algorithm::RS256)?;
    let mut sets = vec![(bench.inputs.trace.name.to_owned(), distinct_tokens(bench)?)];
    for kilobytes in [1, 6, 8, 10, 60] {
        let tokens =
            (0..TOKENS as u64).map(|user| issuer.mint(&claims_of_size(user, kilobytes * 1000)));
        sets.push((format!("{kilobytes} KB"), tokens.collect::<Result<_>>()?));
    }

    let jobs = [
        "parts, split",
        "parts, join",
        "packed, split",
        "zstd, split",
        "packed, join",
        "zstd, join",
    ];
    let mut table = Table::new("codec", "Microseconds a token, native", jobs);
    bench.progress.set_length((sets.len() * ROUNDS) as u64);
    for (name, tokens) in &sets {
        let rounds = (0..ROUNDS).map(|_| time_jobs(tokens).inspect(|_| bench.progress.inc(1)));
        table.row(name, Cell::of_columns(&rounds.collect::<Result<Vec<_>>>()?));
    }
    Ok(vec![table])
}

/// Each job cycles through unseen tokens, so that the branch predictor cannot learn one.
fn time_jobs(tokens: &[String]) -> Result<[f64; 6]> {
    let (samples, unseen) = tokens.split_at(TRAINING_TOKENS);
    let (dictionary, mut zstd) = (train(samples)?, Zstd::train(samples)?);
    let unpack = |wire: &Vec<u8>| packed::unpack(wire, slice::from_ref(&dictionary), 1 << 20);

    let (mut split, mut packed, mut compressed) = (Vec::new(), Vec::new(), Vec::new());
    for token in unseen {
        let (wire, zstd_wire) = (packed::pack(token.as_bytes(), &dictionary)?, zstd.pack(token)?);
        ensure!(
            unpack(&wire)? == token.as_bytes() && zstd.unpack(&zstd_wire, token.len())? == *token
        );
        split.push(parts::split(token.as_bytes())?);
        packed.push(wire);
        compressed.push((zstd_wire, token.len()));
    }
    Ok([
        time("parts, split", unseen, |token| {
            parts::split(token.as_bytes()).map(|parts| parts.payload)
        })?,
        time("parts, join", &split, |split| {
            parts::join(split.header, &split.payload, split.signature)
        })?,
        time("packed, split", unseen, |token| packed::pack(token.as_bytes(), &dictionary))?,
        time("zstd, split", unseen, |token| zstd.pack(token))?,
        time("packed, join", &packed, unpack)?,
        time("zstd, join", &compressed, |(wire, len)| zstd.unpack(wire, *len))?,
    ])
}

/// Criterion's median, in microseconds.
fn time<I, O>(name: &str, inputs: &[I], mut job: impl FnMut(&I) -> O) -> Result<f64> {
    let folder = TempDir::new()?;
    Criterion::default()
        .output_directory(folder.path())
        .warm_up_time(Duration::from_millis(50))
        .measurement_time(Duration::from_millis(200))
        .sample_size(20)
        .nresamples(1001)
        .without_plots()
        .bench_function(name, |bencher| {
            let mut inputs = inputs.iter().cycle();
            bencher.iter(|| inputs.next().map(|input| job(black_box(input))));
        });
    let estimates: Value =
        serde_json::from_slice(&fs::read(folder.path().join(name).join("new/estimates.json"))?)?;
    Ok(estimates["median"]["point_estimate"].as_f64().context("Criterion gave no median")? / 1e3)
}

fn distinct_tokens(bench: &Bench) -> Result<Vec<String>> {
    let mut tokens = Vec::new();
    for request in &bench.inputs.trace.requests {
        let token =
            request.headers["authorization"].to_str()?.trim_start_matches("Bearer ").to_owned();
        if tokens.len() < TOKENS && !tokens.contains(&token) {
            tokens.push(token);
        }
    }
    Ok(tokens)
}

/// Tokens grow as real ones do: by group ids and permissions from the tenant's pools.
fn claims_of_size(user: u64, token_len: usize) -> Value {
    let random = &mut StdRng::seed_from_u64(user);
    let mut claims = workload::claims(user);
    let count = token_len.saturating_sub(1000) / 85;
    if count > 0 {
        let mut pick = || random.random_range(0..count as u64 * 3);
        claims["groups"] =
            (0..count).map(|_| workload::claims(pick() + (1 << 32))["sub"].take()).collect();
        let verbs = ["read", "write", "delete", "approve"];
        claims["permissions"] = (0..count)
            .map(|_| pick())
            .map(|n| format!("{}:warehouse-{:05}", verbs[n as usize % 4], n / 4))
            .collect();
    }
    claims
}

const TOKENS: usize = 2 * TRAINING_TOKENS;
const ROUNDS: usize = 3;
