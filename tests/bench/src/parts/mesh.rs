//! Bytes, CPU, latency and memory in a whole mesh, for each way to set it up.

use anyhow::{Context, Result};
use indicatif::HumanCount;
use jwt_split_harness::Options;
use jwt_split_harness::Runtime::{Native, Wasm};
use jwt_split_tests::mesh::{Mesh, RunningMesh, Traffic};
use rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};
use serde_json::{Value, json};

use crate::{
    Bench,
    load::at_rate,
    report::{Cell, Table, median},
};

pub(crate) async fn run(bench: &Bench) -> Result<Vec<Table>> {
    let rows = rows();
    bench.progress.set_length((bench.users.len() * (rows.len() + ROUNDS)) as u64);
    let mut tables = Vec::new();
    for users in &bench.users {
        let title = format!("{} users", HumanCount(users.get() as u64));
        let mut table = Table::new(format!("mesh-{users}"), title, COLUMNS);
        let entrants = contest(&rows, users.get(), bench).await?;
        let mut unfiltered = &entrants[0];
        for ((name, mesh), entrant) in rows.iter().zip(&entrants) {
            if !mesh.has_filters {
                unfiltered = entrant;
            }
            table.row(*name, entrant.cells(&entrants[0], mesh.has_filters.then_some(unfiltered))?);
        }
        tables.push(table);
    }
    Ok(tables)
}

/// Each row with the filters follows the same mesh without them.
fn rows() -> [(&'static str, Mesh); 8] {
    [
        ("no change", Mesh::plain()),
        ("Wasm", Mesh::compressing(&json!({}), Wasm)),
        ("native", Mesh::compressing(&json!({}), Native)),
        ("HTTP/2", Mesh::plain().upgraded()),
        ("HTTP/2, Wasm", Mesh::compressing(&json!({}), Wasm).upgraded()),
        ("HTTP/2, native", Mesh::compressing(&json!({}), Native).upgraded()),
        ("tuned, hash", Mesh::plain().tuned().hashing()),
        ("tuned, hash, native", Mesh::compressing(&large_table(), Native).tuned().hashing()),
    ]
}

fn large_table() -> Value {
    json!({"hpack_table_size": Options::tuned().hpack_table_size})
}

/// A mesh, and what it has shown since it warmed up.
struct Entrant {
    mesh: RunningMesh,
    rounds: Vec<Round>,
}

struct Round {
    hop_bytes: f64,
    cpu_microseconds: f64,
    /// The tail would tell of the shared machine's stalls, and not of the mesh.
    median_ms: f64,
}

/// They take turns at the same requests, so that the machine's changes of speed hit them alike.
async fn contest(rows: &[(&str, Mesh)], users: usize, bench: &Bench) -> Result<Vec<Entrant>> {
    let traffic = Traffic::new(users, WARM_UP_REQUESTS + ROUNDS * ROUND_REQUESTS)?;
    let (warm_up, counted) = traffic.requests.split_at(WARM_UP_REQUESTS);
    let mut entrants = Vec::new();
    for (name, mesh) in rows {
        let mesh = mesh.start(&traffic).await.context(name.to_string())?;
        mesh.send_all(warm_up).await.context(name.to_string())?;
        mesh.take_hop_bytes();
        entrants.push(Entrant { mesh, rounds: Vec::new() });
        bench.progress.inc(1);
    }

    let (mut order, mut random) = (Vec::from_iter(0..rows.len()), StdRng::seed_from_u64(0));
    for (requests, seed) in counted.chunks(ROUND_REQUESTS).zip(0..) {
        order.shuffle(&mut random);
        for &position in &order {
            let Entrant { mesh, rounds } = &mut entrants[position];
            let before = mesh.hop_cpu_time()?;
            let send = async |request: &_| mesh.send(request).await;
            let median_ms = at_rate(send, requests, PER_SECOND, seed).await?.median_ms();
            let cpu_microseconds = (mesh.hop_cpu_time()? - before).as_secs_f64() * 1e6;
            rounds.push(Round { hop_bytes: mesh.take_hop_bytes(), cpu_microseconds, median_ms });
        }
        bench.progress.inc(1);
    }
    Ok(entrants)
}

impl Entrant {
    /// `unfiltered` is the same mesh without the filters, if this one has them.
    fn cells(&self, unchanged: &Self, unfiltered: Option<&Self>) -> Result<[Cell; 8]> {
        let saved = |other: &Self| Cell::exact(100.0 * (1.0 - self.bytes() / other.bytes()));
        let cpu = |other| self.ratio(other, |round| round.cpu_microseconds);
        Ok([
            Cell::exact(self.bytes()),
            saved(unchanged),
            cpu(unchanged),
            unfiltered.map_or(Cell::NONE, saved),
            unfiltered.map_or(Cell::NONE, cpu),
            unfiltered.map_or(Cell::NONE, |other| self.break_even(other)),
            self.ratio(unchanged, |round| round.median_ms),
            Cell::exact(self.mesh.sidecar_bytes()? as f64 / 1e6),
        ])
    }

    fn bytes(&self) -> f64 {
        let total: f64 = self.rounds.iter().map(|round| round.hop_bytes).sum();
        total / (ROUNDS * ROUND_REQUESTS) as f64
    }

    /// The percentage of calls that must cross zones for the bytes saved to pay for the CPU added.
    fn break_even(&self, other: &Self) -> Cell {
        let rounds = self.rounds.iter().zip(&other.rounds);
        let added =
            median(rounds.map(|(own, other)| own.cpu_microseconds - other.cpu_microseconds));
        let spent = added / ROUND_REQUESTS as f64 * DOLLARS_A_CORE_HOUR / 3600e6;
        Cell::exact(100.0 * spent / ((other.bytes() - self.bytes()) * DOLLARS_A_GB / 1e9))
    }

    fn ratio(&self, other: &Self, of: fn(&Round) -> f64) -> Cell {
        let rounds = self.rounds.iter().zip(&other.rounds);
        Cell::of_columns(&Vec::from_iter(rounds.map(|(own, other)| [of(own) / of(other)])))[0]
    }
}

const COLUMNS: [&str; 8] = [
    "bytes a call",
    "saved, %",
    "CPU",
    "filters alone: saved, %",
    "filters alone: CPU",
    "break-even, %",
    "median latency",
    "memory, MB",
];
/// The default prices of `jwt-split analyze`.
const DOLLARS_A_GB: f64 = 0.02;
const DOLLARS_A_CORE_HOUR: f64 = 0.04;
const WARM_UP_REQUESTS: usize = 5000;
const ROUNDS: usize = 61;
const ROUND_REQUESTS: usize = 100;
const PER_SECOND: f64 = 200.0;
