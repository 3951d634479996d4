//! Envoy's CPU a request and its memory, with no filter, the reference filters and ours.

use anyhow::Result;
use jwt_split_harness::{Hop, Protocol, filter};
use serde_json::json;

use crate::{
    Bench,
    inputs::{calls, config},
    line::Line,
    report::{Cell, Table},
};

pub(crate) async fn run(bench: &Bench) -> Result<Vec<Table>> {
    let reference = |mode| {
        let filter = [filter::wasm("reference", &bench.reference, &json!(mode))];
        Hop::with_filters(filter.clone(), filter)
    };
    let trained = Hop::split(&config(&bench.inputs.dictionary));
    let hops = [
        ("no filter", Hop::plain()),
        ("empty filter", reference("empty")),
        ("floor filter", reference("floor")),
        ("parts", Hop::split(&json!({"format": "parts"}))),
        ("packed, built-in", Hop::split(&json!({}))),
        ("packed, trained", trained.clone()),
        ("packed, trained, 50 users", trained),
    ];
    let requests = calls(Protocol::Grpc, &bench.inputs.tokens)?;
    let repeated =
        calls(Protocol::Grpc, bench.inputs.tokens[..50].iter().cycle().take(ROUND_REQUESTS))?;
    let mut lines = Vec::new();
    for (_, hop) in &hops {
        lines.push(Line::start(hop, false, &requests[..2000]).await?);
    }

    bench.progress.set_length(ROUNDS as u64);
    let mut rounds = vec![Vec::new(); lines.len()];
    for requests in requests.chunks(ROUND_REQUESTS).cycle().take(ROUNDS) {
        let mut times = Vec::new();
        for (position, line) in lines.iter().enumerate() {
            let requests = if position == REPEATED { &repeated } else { requests };
            times.push(line.cpu_per_request(requests).await?);
        }
        let floor = times[FLOOR];
        for (rounds, [egress, ingress]) in rounds.iter_mut().zip(times) {
            rounds.push([egress, ingress, egress / floor[0], ingress / floor[1]]);
        }
        bench.progress.inc(1);
    }

    let columns = ["caller, µs", "receiver, µs", "caller ÷ floor", "receiver ÷ floor"];
    let mut cpu = Table::new("cpu", "Envoy CPU a request, distinct 1 KB tokens", columns);
    let columns = ["caller, resident", "receiver, resident", "caller, Wasm", "receiver, Wasm"];
    let mut memory = Table::new("memory", "Megabytes after that load, one worker", columns);
    for (((name, hop), line), rounds) in hops.iter().zip(&lines).zip(&rounds) {
        cpu.row(*name, Cell::of_columns(rounds));
        let has_wasm = !hop.egress.filters.is_empty();
        let wasm =
            if has_wasm { [line.egress.wasm_bytes()?, line.ingress.wasm_bytes()?] } else { [0; 2] };
        let bytes =
            [line.egress.resident_bytes()?, line.ingress.resident_bytes()?, wasm[0], wasm[1]];
        memory.row(*name, bytes.map(|bytes| Cell::exact(bytes as f64 / 1e6)));
    }
    Ok(vec![cpu, memory])
}

const FLOOR: usize = 2;
const REPEATED: usize = 6;
const ROUNDS: usize = 161;
/// Short, so that a shared machine's changes of speed hit every line of a round alike.
const ROUND_REQUESTS: usize = 250;
