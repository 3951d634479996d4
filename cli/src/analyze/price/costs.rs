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
    /// They are the mesh's, whose proxies are lightly loaded, as most sidecars are. A saturated
    /// hop spends far less on a request, and tells only how the two kinds of request compare.
    pub(super) fn of(runtime: Runtime) -> Self {
        let [row, whole] = match runtime {
            Runtime::Wasm => ["Wasm", "Wasm, token left whole"],
            Runtime::Native => ["native", "native, token left whole"],
        };
        let [hop, mesh] = [HOP, MESH].map(|json| json.parse().expect("every test reads these"));
        // The table gives the time as the share of the saved bytes that pays for it.
        let saved_bytes = -added(&mesh, row, "bytes a call");
        let paying_bytes = saved_bytes * added(&mesh, row, "break-even, %") / 100.0;
        let compressing = paying_bytes * MICROSECONDS_A_BYTE;
        let time = |row| added(&hop, row, "caller, µs") + added(&hop, row, "receiver, µs");
        let passing = compressing * time(whole) / time(row);
        Self { compressing, passing, megabytes: added(&mesh, row, "memory, MB") }
    }
}

/// A figure of a benchmark's table, less any of its first row, which has no filter.
fn added(table: &Value, row: &str, column: &str) -> f64 {
    let added = || {
        let column = table["columns"].as_array()?.iter().position(|name| name == column)?;
        let rows = table["rows"].as_array()?;
        let figure = |row: &Value| row["cells"][column]["value"].as_f64();
        let unfiltered = figure(rows.first()?).unwrap_or(0.0);
        Some(figure(rows.iter().find(|it| it["name"] == row)?)? - unfiltered)
    };
    added().expect("every test reads these")
}

/// The CPU that costs as much as a byte, at the table's $0.02 a GB and $0.04 a core-hour.
const MICROSECONDS_A_BYTE: f64 = (0.02 / 1e9) / (0.04 / 3600e6);
const HOP: &str = include_str!("../../../../docs/results/secured.json");
const MESH: &str = include_str!("../../../../docs/results/mesh-10000.json");
