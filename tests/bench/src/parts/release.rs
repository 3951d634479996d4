//! The CPU that the filters add to the secured hop, beside the last release's.

use std::process::Command;

use anyhow::{Context, Result};
use jwt_split_harness::Runtime::{Native, Wasm};
use jwt_split_harness::{Envoy, Hop, Process};
use jwt_split_tests::release;

use crate::Bench;
use crate::line::{Contest, Line};
use crate::report::{Cell, Table, median};
use crate::secured::Secured;
use crate::setup::{guarded, in_runtime, recommended};
use crate::{load, tool};

pub(crate) async fn run(bench: &Bench) -> Result<Vec<Table>> {
    bench.progress.set_length((STARTS * ROUNDS) as u64);
    let secured = Secured::new()?;
    Ok(vec![added(bench, &secured).await?, own_share(&secured).await?])
}

/// Two Envoys that are set up alike differ by a percent or two for as long as they run, which is
/// much of what the native module adds. So they are started again and again.
async fn added(bench: &Bench, secured: &Secured) -> Result<Table> {
    let hops = [
        Hop::plain(),
        release::hop(&in_runtime(Native))?,
        recommended(Native),
        release::hop(&in_runtime(Wasm))?,
        recommended(Wasm),
        guarded(recommended(Wasm)),
    ];
    let mut starts = Vec::new();
    for _ in 0..STARTS {
        let mut contest = Contest::default();
        for hop in hops.clone() {
            contest.enter(&secured.hop(hop)?, secured.crowd()).await?;
        }
        let results = contest.run(ROUNDS, &bench.progress).await?;
        let percent =
            |rounds: &Vec<[f64; 3]>| median(rounds.iter().map(|it| it[0] * 100.0 - 100.0));
        starts.push(Vec::from_iter(results.iter().map(percent)));
    }

    let columns = ["last release", "this checkout", "this ÷ last"];
    let mut table = Table::new("release-cpu", "Percent of CPU added to the secured hop", columns);
    for (name, last, this) in [("native", 1, 2), ("Wasm", 3, 4), ("Wasm, with the guard", 3, 5)] {
        let figures = starts.iter().map(|it| [it[last], it[this], it[this] / it[last]]);
        table.row(name, Cell::of_columns(&Vec::from_iter(figures)));
    }
    Ok(table)
}

async fn own_share(secured: &Secured) -> Result<Table> {
    let mut lines = Vec::new();
    for hop in [release::hop(&in_runtime(Native))?, recommended(Native)] {
        let mut crowd = secured.crowd();
        let line = Line::start(&secured.hop(hop)?, false, &crowd.calls(2000)?).await?;
        let recordings = [record(&line.egress)?, record(&line.ingress)?];
        lines.push((line, crowd, recordings));
    }
    for _ in 0..SAMPLED_ROUNDS {
        for (line, crowd, _) in &mut lines {
            load::send_all(&line.client, &crowd.calls(250)?).await?;
        }
    }

    let mut shares = Vec::new();
    for (line, _, recordings) in lines {
        for recording in recordings {
            tool::interrupt(recording).await?;
        }
        shares.push([share_of_module(&line.egress)?, share_of_module(&line.ingress)?]);
    }
    let title = "Percent of an Envoy's samples that are in the native module";
    let mut table =
        Table::new("release-samples", title, ["last release", "this checkout", "this ÷ last"]);
    for (side, name) in ["caller", "receiver"].into_iter().enumerate() {
        let (last, this) = (shares[0][side], shares[1][side]);
        table.row(name, [last, this, this / last].map(Cell::exact));
    }
    Ok(table)
}

fn record(envoy: &Envoy) -> Result<Process> {
    let mut perf = Command::new("perf");
    perf.args(["record", "--quiet", "--no-buildid", "--event=cpu-clock", "--freq=10000"]);
    perf.args(["--output=perf.data", &format!("--pid={}", envoy.pid())]);
    perf.current_dir(envoy.folder());
    Process::spawn(perf)
}

fn share_of_module(envoy: &Envoy) -> Result<f64> {
    let report = tool::run(envoy.folder(), "perf", &["report", "--stdio", "--sort=dso"])?;
    let line = report.lines().find(|line| line.contains("libjwt_split"));
    let (percent, _) = line.and_then(|it| it.split_once('%')).context("perf saw no module")?;
    Ok(percent.trim().parse()?)
}

const STARTS: usize = 9;
const ROUNDS: usize = 41;
const SAMPLED_ROUNDS: usize = 200;
