//! The instructions that Envoy runs for a request, as callgrind counts them. Unlike a time, that
//! hardly depends on what else the machine is doing.

use std::os::unix::fs::PermissionsExt;
use std::{fs, time::Instant};

use anyhow::{Context, Result};
use jwt_split_harness::Runtime::{Native, Wasm};
use jwt_split_harness::{Envoy, Hop, Options, binary};
use jwt_split_tests::release;
use tempfile::TempDir;

use crate::line::Line;
use crate::report::{Cell, Table};
use crate::secured::Secured;
use crate::setup::{guarded, in_runtime, recommended};
use crate::{Bench, tool};

pub(crate) async fn run(bench: &Bench) -> Result<Vec<Table>> {
    let mut rows = vec![
        ("native", recommended(Native)),
        ("Wasm", recommended(Wasm)),
        ("Wasm, with the guard", guarded(recommended(Wasm))),
    ];
    if bench.has_last_release {
        rows.push(("native, last release", release::hop(&in_runtime(Native))?));
        rows.push(("Wasm, last release", release::hop(&in_runtime(Wasm))?));
    }
    bench.progress.set_length(rows.len() as u64);
    let (secured, folder) = (Secured::new()?, TempDir::new()?);
    let wrapper = folder.path().join("envoy");
    fs::write(&wrapper, format!("#!/bin/sh\nexec {CALLGRIND} {:?} \"$@\"\n", binary::find()?))?;
    fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755))?;

    let count = async |hop: Hop| {
        let options = Options { binary: Some(wrapper.clone()), ..hop.egress.options.clone() };
        per_request(&secured, hop.with_options(&options)).await
    };
    let title = "Thousands of instructions a request, on the secured hop";
    let columns = ["caller", "receiver", "added to both"];
    let (mut table, plain) =
        (Table::new("instructions", title, columns), count(Hop::plain()).await?);
    let cells = |[caller, receiver]: [f64; 2]| {
        [caller, receiver, caller + receiver - plain[0] - plain[1]].map(|it| Cell::exact(it / 1e3))
    };
    table.row("no filter", cells(plain));
    for (name, hop) in rows {
        table.row(name, cells(count(hop).await?));
        bench.progress.inc(1);
    }
    Ok(vec![table])
}

/// In the caller's Envoy and in the receiver's. One call at a time, so that none shares a wake-up.
async fn per_request(secured: &Secured, hop: Hop) -> Result<[f64; 2]> {
    let mut crowd = secured.crowd();
    let line = Line::start(&secured.hop(hop)?, false, &crowd.calls(WARM_UP_CALLS)?).await?;
    let envoys = [&line.egress, &line.ingress];
    envoys.iter().try_for_each(|envoy| control(envoy, "--instr=on"))?;
    let (requests, start) = (crowd.calls(CALLS)?, Instant::now());
    for request in requests {
        line.client.send_ok(&request).await?;
    }
    let elapsed = start.elapsed();
    envoys.iter().try_for_each(|envoy| control(envoy, "--dump"))?;
    // Timers go by the clock, so under callgrind there is a tick to every few calls.
    tokio::time::sleep(elapsed).await;
    envoys.iter().try_for_each(|envoy| control(envoy, "--dump"))?;
    let per_call = |envoy| anyhow::Ok((total(envoy, 1)? - total(envoy, 2)?) / CALLS as f64);
    Ok([per_call(&line.egress)?, per_call(&line.ingress)?])
}

fn control(envoy: &Envoy, order: &str) -> Result<()> {
    tool::run(envoy.folder(), "callgrind_control", &[order, &envoy.pid().to_string()]).map(drop)
}

fn total(envoy: &Envoy, dump: usize) -> Result<f64> {
    let dump = fs::read_to_string(envoy.folder().join(format!("counts.{dump}")))?;
    let total = dump.lines().find_map(|line| line.strip_prefix("totals: "));
    Ok(total.context("callgrind's dump has no total")?.parse()?)
}

/// Wasm is compiled as Envoy starts, so callgrind must watch for code that is written.
const CALLGRIND: &str = "valgrind --quiet --tool=callgrind --instr-atstart=no \
    --smc-check=all-non-file --callgrind-out-file=counts";
/// Enough for learning to be over.
const WARM_UP_CALLS: usize = 3000;
const CALLS: usize = 1000;
