//! The CPU of one hop as Istio secures it.

use anyhow::Result;
use jwt_split_harness::Hop;
use jwt_split_harness::Runtime::{Native, Wasm};
use serde_json::json;

use crate::Bench;
use crate::line::Contest;
use crate::report::{Cell, Table};
use crate::secured::Secured;
use crate::setup::{guarded, in_runtime, recommended};

pub(crate) async fn run(bench: &Bench) -> Result<Vec<Table>> {
    bench.progress.set_length(ROUNDS as u64);
    let secured = Secured::new()?;
    let idle = |runtime| {
        Hop::compressing(&json!({"exclude_destinations": ["*"]})).with_options(&in_runtime(runtime))
    };
    let rows = [
        ("no filter", Hop::plain()),
        ("Wasm", guarded(recommended(Wasm))),
        ("Wasm, token left whole", guarded(idle(Wasm))),
        ("native", recommended(Native)),
        ("native, token left whole", idle(Native)),
    ];
    let mut contest = Contest::default();
    for (_, hop) in rows.clone() {
        contest.enter(&secured.hop(hop)?, secured.crowd()).await?;
    }
    let columns = ["both ÷ no filter", "caller, µs", "receiver, µs"];
    let mut table = Table::new("secured", "Envoy's CPU a request", columns);
    for ((name, _), rounds) in rows.iter().zip(contest.run(ROUNDS, &bench.progress).await?) {
        let [ratio, caller, receiver] = Cell::of_columns(&rounds);
        table.row(*name, [ratio, caller.without_spread(), receiver.without_spread()]);
    }
    Ok(vec![table])
}

const ROUNDS: usize = 121;
