//! Bytes and CPU against how often a token is used on one connection.

use anyhow::Result;
use jwt_split_harness::{
    Cost, Hop,
    Runtime::{Native, Wasm},
};

use crate::{
    Bench,
    crowd::Crowd,
    inputs::sized_tokens,
    line::Contest,
    report::{Cell, Table},
    setup::{packed, with_references},
};

pub(crate) async fn run(bench: &Bench) -> Result<Vec<Table>> {
    let (tokens, dictionary) = sized_tokens(1000, USERS)?;
    let crowds = || CALLS_A_TOKEN.map(|calls| Crowd::new(&tokens, calls));
    bench.progress.set_length((CALLS_A_TOKEN.len() + ROUNDS) as u64);

    let baseline = Hop::plain().baseline(&Crowd::new(&tokens, 1).calls(COUNTED_CALLS)?).await?;
    let mut bytes = Vec::new();
    for mut crowd in crowds() {
        let (warm_up, counted) = (crowd.calls(WARM_UP_CALLS)?, crowd.calls(COUNTED_CALLS)?);
        let cost = async |hop: Hop| {
            let hop = hop.start().await?;
            hop.replay(&warm_up).await?;
            let cost = Cost::new(hop.replay(&counted).await?, baseline, COUNTED_CALLS);
            anyhow::Ok(Cell::exact(cost.token_bytes))
        };
        let hops = [packed(Native, &dictionary), with_references(Native, &dictionary)];
        bytes.push(futures_util::future::try_join_all(hops.map(cost)).await?);
        bench.progress.inc(1);
    }

    let mut contest = Contest::default();
    contest.enter(&Hop::plain(), Crowd::new(&tokens, 1)).await?;
    for (native, wasm) in crowds().into_iter().zip(crowds()) {
        contest.enter(&with_references(Native, &dictionary), native).await?;
        contest.enter(&with_references(Wasm, &dictionary), wasm).await?;
    }
    let cpu = contest.run(ROUNDS, &bench.progress).await?;

    let columns = ["bytes, no references", "bytes", "CPU, native", "CPU, Wasm"];
    let mut table = Table::new("reuse", "Calls a token makes on a connection", columns);
    for ((calls, bytes), cpu) in CALLS_A_TOKEN.iter().zip(bytes).zip(cpu[1..].chunks(2)) {
        let ratios = cpu.iter().map(|rounds| Cell::of_columns(rounds)[0]);
        table.row(calls.to_string(), bytes.into_iter().chain(ratios));
    }
    Ok(vec![table])
}

const CALLS_A_TOKEN: [usize; 4] = [1, 2, 5, 20];
const USERS: usize = 100;
const WARM_UP_CALLS: usize = 600;
const COUNTED_CALLS: usize = 2000;
const ROUNDS: usize = 41;
