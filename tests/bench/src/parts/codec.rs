//! The core's native speed under Criterion, beside zstd doing the same job.

use std::{array, fs, hint::black_box, slice, time::Duration};

use anyhow::{Context, Result, ensure};
use criterion::Criterion;
use jwt_split_core::{Dictionary, packed, parts};
use jwt_split_harness::{Algorithm, Issuer};
use serde_json::Value;
use tempfile::TempDir;

use super::issuers;
use crate::{
    Bench,
    inputs::{TRAINING_TOKENS, claims_of_size, distinct_tokens, train},
    report::{Cell, Table},
    zstd_codec::Zstd,
};

pub(crate) fn run(bench: &Bench) -> Result<Vec<Table>> {
    let issuer = Issuer::new(Algorithm::RS256)?;
    let trace = &bench.inputs.trace;
    let mut sets = vec![Set::new(trace.name.into(), distinct_tokens(&trace.requests, TOKENS)?)?];
    for kilobytes in KILOBYTES {
        let tokens =
            (0..TOKENS as u64).map(|user| issuer.mint(&claims_of_size(user, kilobytes * 1000)));
        sets.push(Set::new(format!("{kilobytes} KB"), tokens.collect::<Result<_>>()?)?);
    }
    let issuers = issuers::read(bench)?.into_iter().map(|(name, tokens)| Set::new(name, tokens));
    let mut issuers = issuers.collect::<Result<Vec<_>>>()?;
    bench.progress.set_length(ROUNDS as u64);
    for _ in 0..ROUNDS {
        sets.iter_mut().chain(&mut issuers).try_for_each(Set::time_round)?;
        bench.progress.inc(1);
    }

    let mut times = Table::new("codec", "Microseconds a token, native", JOBS);
    for set in &sets {
        times.row(&set.name, set.fastest.map(Cell::exact));
    }
    let mut tables = vec![times];
    if !issuers.is_empty() {
        let mut table =
            Table::new("codec-issuers", "Time of packed ÷ zstd", ["compress", "restore"]);
        for set in &issuers {
            table.row(&set.name, set.against_zstd());
        }
        tables.push(table);
    }
    Ok(tables)
}

/// Tokens of one size, and both codecs trained on others like them.
struct Set {
    name: String,
    tokens: Vec<String>,
    dictionary: Dictionary,
    zstd: Zstd,
    /// Each job's best round, as a shared machine only ever slows one down.
    fastest: [f64; JOBS.len()],
}

impl Set {
    fn new(name: String, mut samples: Vec<String>) -> Result<Self> {
        let tokens = samples.split_off(TRAINING_TOKENS);
        let (dictionary, zstd) = (train(&samples)?, Zstd::train(&samples)?);
        Ok(Self { name, tokens, dictionary, zstd, fastest: [f64::INFINITY; JOBS.len()] })
    }

    fn against_zstd(&self) -> [Cell; 2] {
        let [.., split, zstd_split, join, zstd_join] = self.fastest;
        [split / zstd_split, join / zstd_join].map(Cell::exact)
    }

    /// Each job cycles through the tokens, so that the branch predictor cannot learn one.
    fn time_round(&mut self) -> Result<()> {
        let Self { tokens, dictionary, zstd, fastest, .. } = self;
        let unpack = |wire: &Vec<u8>| packed::unpack(wire, slice::from_ref(dictionary), 1 << 20);

        let (mut split, mut packed, mut compressed) = (Vec::new(), Vec::new(), Vec::new());
        for token in &*tokens {
            let (wire, zstd_wire) =
                (packed::pack(token.as_bytes(), dictionary)?, zstd.pack(token)?);
            ensure!(unpack(&wire)? == token.as_bytes());
            // The zstd codec is excused from restoring an issuer's base64 padding.
            ensure!(zstd.unpack(&zstd_wire, token.len())? == token.replace('=', ""));
            // `parts` cannot carry padding. Only an issuer has any, and its table omits `parts`.
            split.extend(parts::split(token.as_bytes()).ok());
            packed.push(wire);
            compressed.push((zstd_wire, token.len()));
        }
        let times = [
            time(JOBS[0], tokens, |token| {
                parts::split(token.as_bytes()).map(|parts| parts.payload)
            })?,
            time(JOBS[1], &split, |split| {
                parts::join(split.header, &split.payload, split.signature)
            })?,
            time(JOBS[2], tokens, |token| packed::pack(token.as_bytes(), dictionary))?,
            time(JOBS[3], tokens, |token| zstd.pack(token))?,
            time(JOBS[4], &packed, unpack)?,
            time(JOBS[5], &compressed, |(wire, len)| zstd.unpack(wire, *len))?,
        ];
        *fastest = array::from_fn(|job| fastest[job].min(times[job]));
        Ok(())
    }
}

/// Criterion's median, in microseconds.
fn time<I, O>(name: &str, inputs: &[I], mut job: impl FnMut(&I) -> O) -> Result<f64> {
    let folder = TempDir::new()?;
    Criterion::default()
        .output_directory(folder.path())
        .warm_up_time(Duration::from_millis(30))
        .measurement_time(Duration::from_millis(120))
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

const JOBS: [&str; 6] = [
    "parts, compress",
    "parts, restore",
    "packed, compress",
    "zstd, compress",
    "packed, restore",
    "zstd, restore",
];
const KILOBYTES: [usize; 5] = [1, 6, 8, 10, 60];
const TOKENS: usize = 2 * TRAINING_TOKENS;
const ROUNDS: usize = 5;
