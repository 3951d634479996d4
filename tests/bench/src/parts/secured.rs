//! The CPU of one hop as Istio secures it.

use anyhow::Result;
use jwt_split_harness::Hop;
use jwt_split_harness::Runtime::{Native, Wasm};
use serde_json::json;

use super::cpu;
use crate::Bench;
use crate::inputs::train;
use crate::line::Contest;
use crate::report::Table;
use crate::secured::Secured;
use crate::setup::{guarded, in_runtime, packed, recommended};

pub(crate) async fn run(bench: &Bench) -> Result<Vec<Table>> {
    bench.progress.set_length(cpu::ROUNDS as u64);
    let secured = Secured::new()?;
    let dictionary = train(secured.samples())?;
    let idle = Hop::compressing(&json!({"headers": ["x-absent"]}));
    let rows = [
        ("no filter", Hop::plain()),
        ("Wasm, recommended", recommended(Wasm)),
        ("Wasm, with the guard", guarded(recommended(Wasm))),
        ("Wasm, trained", packed(Wasm, &dictionary)),
        ("floor Wasm filter", cpu::reference(bench, "floor")),
        ("native, recommended", recommended(Native)),
        ("native, trained", packed(Native, &dictionary)),
        ("native, nothing to compress", idle.with_options(&in_runtime(Native))),
    ];
    let mut contest = Contest::default();
    for (_, hop) in rows.clone() {
        contest.enter(&secured.hop(hop)?, secured.crowd()).await?;
    }
    let title = "Envoy CPU a request, with mutual TLS and RS256";
    let results = contest.run(cpu::ROUNDS, &bench.progress).await?;
    Ok(vec![cpu::table("secured", title, rows.map(|(name, _)| name), &results)])
}
