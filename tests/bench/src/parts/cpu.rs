//! Envoy's CPU a request, with no filter, the reference filters and ours.

use anyhow::Result;
use jwt_split_core::Dictionary;
use jwt_split_harness::{
    Hop, Options,
    Runtime::{Native, Wasm},
    filter,
};
use serde_json::json;

use crate::{
    Bench,
    crowd::Crowd,
    inputs::sized_tokens,
    line::Contest,
    report::{Cell, Table},
    setup::{ahead_of_the_router, packed, with_references},
};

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
        let columns = ["both ÷ no filter", "caller, µs", "receiver, µs"];
        let mut table = Table::new(format!("cpu-{kilobytes}"), title, columns);
        for ((name, ..), rounds) in rows.iter().zip(contest.run(ROUNDS, &bench.progress).await?) {
            let [ratio, caller, receiver] = Cell::of_columns(&rounds);
            table.row(*name, [ratio, caller.without_spread(), receiver.without_spread()]);
        }
        tables.push(table);
    }
    Ok(tables)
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
    let reference = |mode| {
        let filter = [filter::wasm("reference", &bench.reference, &json!(mode))];
        Hop::with_filters(filter.clone(), filter)
    };
    let native = Options { runtime: Native, ..Options::default() };
    [
        ("Wasm, ahead of the router", ahead_of_the_router(packed(Wasm, dictionary)), 1),
        ("Wasm, built-in dictionary", Hop::split(&json!({})), 1),
        ("Wasm, parts", Hop::split(&json!({"format": "parts"})), 1),
        (
            "native, nothing to split",
            Hop::split(&json!({"headers": ["x-absent"]})).with_options(&native),
            1,
        ),
        ("empty Wasm filter", reference("empty"), 1),
        ("floor Wasm filter", reference("floor"), 1),
    ]
}

const SIZES: [(usize, bool); 2] = [(1, true), (10, false)];
const USERS: usize = 500;
const CALLS_A_TOKEN: usize = 20;
const ROUNDS: usize = 61;
