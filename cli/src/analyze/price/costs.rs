//! The CPU and memory that the filters cost, read from the published benchmarks.

use serde_json::Value;

use crate::analyze::simulate::usage::Runtime;

pub(super) struct Costs {
    /// The microseconds that both proxies add to a request whose tokens they compress.
    pub(super) compressing: f64,
    /// The same for any other request.
    pub(super) passing: f64,
    /// What a proxy grows by.
    pub(super) megabytes: f64,
}

impl Costs {
    pub(super) fn of(runtime: Runtime) -> Self {
        let [compressing, passing, loaded] = match runtime {
            Runtime::Wasm => ["Wasm, recommended", "floor Wasm filter", "recommended install"],
            Runtime::Native => {
                ["native, recommended", "native, nothing to compress", "recommended, native"]
            }
        };
        let [cpu, mesh] = [CPU, MESH].map(|json| json.parse().expect("every test reads these"));
        let time = |row| added(&cpu, row, "caller, µs") + added(&cpu, row, "receiver, µs");
        let megabytes = added(&mesh, loaded, "memory, MB");
        Self { compressing: time(compressing), passing: time(passing), megabytes }
    }
}

/// A figure of a benchmark's table, less that of no filter.
fn added(table: &Value, row: &str, column: &str) -> f64 {
    let figure = |row: &str| {
        let column = table["columns"].as_array()?.iter().position(|name| name == column)?;
        let row = table["rows"].as_array()?.iter().find(|it| it["name"] == row)?;
        row["cells"][column]["value"].as_f64()
    };
    let (with, without) = figure(row).zip(figure("no filter")).expect("every test reads these");
    with - without
}

const CPU: &str = include_str!("../../../../docs/results/secured.json");
const MESH: &str = include_str!("../../../../docs/results/mesh-10000.json");
