//! Bytes, CPU, latency and memory in a whole mesh, for each way to set it up.

use anyhow::{Context, Result};
use indicatif::HumanCount;
use jwt_split_harness::Runtime::{Native, Wasm};
use jwt_split_tests::mesh::{Mesh, RunningMesh, Traffic};
use rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};
use serde_json::json;

use crate::{
    Bench,
    load::{Latencies, at_rate},
    report::{Cell, Table},
};

pub(crate) async fn run(bench: &Bench) -> Result<Vec<Table>> {
    let rows = rows();
    bench.progress.set_length((bench.users.len() * (rows.len() + ROUNDS)) as u64);
    let mut tables = Vec::new();
    for users in &bench.users {
        let columns = ["bytes a call", "saved, %", "CPU ÷ no filter", "p99, ms", "memory, MB"];
        let mut table = Table::new(
            format!("mesh-{users}"),
            format!("{} users", HumanCount(users.get() as u64)),
            columns,
        );
        let entrants = contest(&rows, users.get(), bench).await?;
        for ((name, _), entrant) in rows.iter().zip(&entrants) {
            table.row(*name, entrant.cells(&entrants[0])?);
        }
        tables.push(table);
    }
    Ok(tables)
}

fn rows() -> [(&'static str, Mesh); 7] {
    // A mesh here stands idle while the others take their turns. The whole run has as many
    // requests as would arrive in the default time.
    let referring = json!({"references": true, "reference_seconds": 600});
    [
        ("no filter", Mesh::plain()),
        ("tuned Envoy", Mesh::tuned()),
        ("tuned Envoy, hash", Mesh::tuned().hashing()),
        ("plugins-only", Mesh::plugins_only()),
        ("recommended install", Mesh::compressing(&json!({}), Wasm)),
        ("recommended, native", Mesh::compressing(&json!({}), Native)),
        ("recommended, hash, references", Mesh::compressing(&referring, Wasm).hashing()),
    ]
}

/// A mesh, and what it has shown since it warmed up.
struct Entrant {
    mesh: RunningMesh,
    hop_bytes: f64,
    /// For each round.
    cpu_seconds: Vec<f64>,
    latencies: Latencies,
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
        let (cpu_seconds, latencies) = Default::default();
        entrants.push(Entrant { mesh, hop_bytes: 0.0, cpu_seconds, latencies });
        bench.progress.inc(1);
    }

    let (mut order, mut random) = (Vec::from_iter(0..rows.len()), StdRng::seed_from_u64(0));
    for (requests, seed) in counted.chunks(ROUND_REQUESTS).zip(0..) {
        order.shuffle(&mut random);
        for &position in &order {
            let Entrant { mesh, hop_bytes, cpu_seconds, latencies } = &mut entrants[position];
            let before = mesh.cpu_time()?;
            latencies
                .merge(at_rate(async |it| mesh.send(it).await, requests, PER_SECOND, seed).await?);
            cpu_seconds.push((mesh.cpu_time()? - before).as_secs_f64());
            *hop_bytes += mesh.take_hop_bytes();
        }
        bench.progress.inc(1);
    }
    Ok(entrants)
}

impl Entrant {
    fn cells(&self, plain: &Self) -> Result<[Cell; 5]> {
        let shares = self.cpu_seconds.iter().zip(&plain.cpu_seconds).map(|(it, bare)| [it / bare]);
        let [cpu] = Cell::of_columns(&Vec::from_iter(shares));
        Ok([
            Cell::exact(self.hop_bytes / self.latencies.count() as f64),
            Cell::exact(100.0 * (1.0 - self.hop_bytes / plain.hop_bytes)),
            cpu,
            Cell::exact(self.latencies.percentile_ms(99)),
            Cell::exact(self.mesh.sidecar_bytes()? as f64 / 1e6),
        ])
    }
}

const WARM_UP_REQUESTS: usize = 5000;
const ROUNDS: usize = 31;
const ROUND_REQUESTS: usize = 100;
const PER_SECOND: f64 = 200.0;
