//! Envoy's resident memory: with one dictionary, with many, and with a full store.

use anyhow::{Result, ensure};
use jwt_split_core::Config;
use jwt_split_harness::Runtime::{Native, Wasm};
use jwt_split_harness::{Client, Hop, Options};
use jwt_split_tests::fixtures::counter;
use jwt_split_tests::memory::Memory;
use jwt_split_tests::stats::Stats;
use serde_json::json;

use crate::Bench;
use crate::crowd::Crowd;
use crate::inputs::{TRAINING_TOKENS, basic, sized_tokens, train};
use crate::line::Line;
use crate::load::send_all;
use crate::report::{Cell, Table};
use crate::setup::{packed, with_references};

pub(crate) async fn run(bench: &Bench) -> Result<Vec<Table>> {
    let (tokens, dictionary) = sized_tokens(1000, USERS)?;
    let large = sized_tokens(20_000, TRAINING_TOKENS + DICTIONARIES)?.0;
    let many = large.windows(TRAINING_TOKENS).take(DICTIONARIES).map(train);
    let many = basic(json!({"dictionaries": many.collect::<Result<Vec<_>>>()?}));
    let crowded = |hop: Hop, runtime| {
        hop.with_options(&Options { runtime, workers: WORKERS, ..Options::default() })
    };
    let rows = [
        ("no filter", Hop::plain(), false),
        ("native", packed(Native, &dictionary), false),
        ("native, store full", with_references(Native, &dictionary), true),
        ("Wasm", packed(Wasm, &dictionary), false),
        ("Wasm, store full", with_references(Wasm, &dictionary), true),
        ("8 workers: no filter", crowded(Hop::plain(), Native), false),
        (
            "8 workers, 20 large dictionaries: native",
            crowded(Hop::compressing(&many), Native),
            false,
        ),
        ("8 workers, 20 large dictionaries: Wasm", crowded(Hop::compressing(&many), Wasm), false),
    ];

    let mut table = Table::new("memory", "Resident megabytes", ["caller", "receiver"]);
    bench.progress.set_length(rows.len() as u64);
    for (name, hop, fills_the_store) in rows {
        let (line, mut crowd) = (Line::start(&hop, false, &[]).await?, Crowd::new(&tokens, 2));
        // A connection each, so that every worker has had work.
        for _ in 0..WORKERS {
            send_all(&Client::new(line.egress.address()), &crowd.calls(500)?).await?;
        }
        if fills_the_store {
            let tokens_that_fit =
                Config::default().reference_store_bytes as usize / tokens[0].len();
            send_all(&line.client, &crowd.calls(2 * tokens_that_fit)?).await?;
            ensure!(line.ingress.stat(&counter("ingress_tokens_not_kept")).await? > 0);
        }
        let bytes = [line.egress.resident_bytes()?, line.ingress.resident_bytes()?];
        table.row(name, bytes.map(|bytes| Cell::exact(bytes as f64 / 1e6)));
        bench.progress.inc(1);
    }
    Ok(vec![table])
}

const USERS: usize = 100;
const WORKERS: usize = 8;
const DICTIONARIES: usize = 20;
