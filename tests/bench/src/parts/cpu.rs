//! Envoy's CPU a request, with no filter, the reference filters and ours.

use anyhow::Result;
use jwt_split_core::Dictionary;
use jwt_split_harness::Hop;
use jwt_split_harness::Runtime::{Native, Wasm};
use jwt_split_tests::fixtures::wasm_filter;
use serde_json::json;

use crate::Bench;
use crate::crowd::Crowd;
use crate::inputs::{basic, sized_tokens};
use crate::line::Contest;
use crate::report::{Cell, Table};
use crate::setup::{ahead_of_the_router, in_runtime, packed, with_references};

pub(crate) async fn run(bench: &Bench) -> Result<Vec<Table>> {
    bench.progress.set_length((SIZES.len() * ROUNDS) as u64);
    let mut tables = Vec::new();
    for (kilobytes, has_all_rows) in SIZES {
        let (tokens, dictionary) = sized_tokens(kilobytes * 1000, USERS)?;
        let mut rows = rows(&dictionary);
        if has_all_rows {
            rows.extend(minor_rows(bench, &dictionary));
        }
        let mut contest = Contest::default();
        for (_, hop, calls_a_token) in &rows {
            contest.enter(hop, Crowd::new(&tokens, *calls_a_token)).await?;
        }
        let title = format!("Envoy CPU a request, {kilobytes} KB tokens");
        let results = contest.run(ROUNDS, &bench.progress).await?;
        tables.push(table(
            &format!("cpu-{kilobytes}"),
            &title,
            rows.iter().map(|it| it.0),
            &results,
        ));
    }
    Ok(tables)
}

/// The results of a [`Contest`], under the names of its hops.
pub(super) fn table<'a>(
    name: &str,
    title: &str,
    rows: impl IntoIterator<Item = &'a str>,
    results: &[Vec<[f64; 3]>],
) -> Table {
    let mut table = Table::new(name, title, ["both ÷ no filter", "caller, µs", "receiver, µs"]);
    for (row, rounds) in rows.into_iter().zip(results) {
        let [ratio, caller, receiver] = Cell::of_columns(rounds);
        table.row(row, [ratio, caller.without_spread(), receiver.without_spread()]);
    }
    table
}

/// A name, a hop, and how many calls each token makes.
type Row = (&'static str, Hop, usize);

fn rows(dictionary: &Dictionary) -> Vec<Row> {
    vec![
        ("no filter", Hop::plain(), 1),
        ("native, references", with_references(Native, dictionary), CALLS_A_TOKEN),
        ("native, references, no repeats", with_references(Native, dictionary), 1),
        ("native", packed(Native, dictionary), 1),
        ("Wasm, references", with_references(Wasm, dictionary), CALLS_A_TOKEN),
        ("Wasm", packed(Wasm, dictionary), 1),
    ]
}

fn minor_rows(bench: &Bench, dictionary: &Dictionary) -> [Row; 6] {
    let native = in_runtime(Native);
    [
        ("Wasm, before routing", ahead_of_the_router(packed(Wasm, dictionary)), 1),
        ("Wasm, built-in dictionary", Hop::compressing(&basic(json!({}))), 1),
        ("Wasm, parts", Hop::compressing(&basic(json!({"format": "parts"}))), 1),
        (
            "native, nothing to compress",
            Hop::compressing(&json!({"headers": ["x-absent"]})).with_options(&native),
            1,
        ),
        ("empty Wasm filter", reference(bench, "empty"), 1),
        ("floor Wasm filter", reference(bench, "floor"), 1),
    ]
}

/// The reference filter in both Envoys.
pub(super) fn reference(bench: &Bench, mode: &str) -> Hop {
    let filter = [wasm_filter("reference", &bench.reference, &json!(mode))];
    Hop::with_filters(filter.clone(), filter)
}

const SIZES: [(usize, bool); 2] = [(1, true), (10, false)];
const USERS: usize = 500;
const CALLS_A_TOKEN: usize = 20;
pub(super) const ROUNDS: usize = 61;
