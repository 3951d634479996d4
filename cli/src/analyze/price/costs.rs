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
        let [compressing, passing] = match runtime {
            Runtime::Wasm => ["Wasm", "Wasm, token left whole"],
            Runtime::Native => ["native", "native, token left whole"],
        };
        let [cpu, mesh] = [CPU, MESH].map(|json| json.parse().expect("every test reads these"));
        let time = |row| added(&cpu, row, "caller, µs") + added(&cpu, row, "receiver, µs");
        let megabytes = added(&mesh, compressing, "memory, MB");
        Self { compressing: time(compressing), passing: time(passing), megabytes }
    }
}

/// A figure of a benchmark's table, less that of its first row, which has no filter.
fn added(table: &Value, row: &str, column: &str) -> f64 {
    let added = || {
        let column = table["columns"].as_array()?.iter().position(|name| name == column)?;
        let rows = table["rows"].as_array()?;
        let figure = |row: &Value| row["cells"][column]["value"].as_f64();
        Some(figure(rows.iter().find(|it| it["name"] == row)?)? - figure(rows.first()?)?)
    };
    added().expect("every test reads these")
}

const CPU: &str = include_str!("../../../../docs/results/secured.json");
const MESH: &str = include_str!("../../../../docs/results/mesh-10000.json");
