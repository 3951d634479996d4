//! The CPU and memory that the filters cost, read from the published benchmarks.

use std::sync::LazyLock;

use serde::Serialize;
use serde_json::Value;

/// One build of the filters.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Runtime {
    Wasm,
    Native,
}

pub(super) struct Costs {
    /// The microseconds that both proxies add to a request whose tokens they compress.
    pub(super) compressing: f64,
    /// The same for any other request.
    pub(super) passing: f64,
    /// What a proxy grows by.
    pub(super) megabytes: f64,
}

impl Runtime {
    pub(super) fn costs(self) -> Costs {
        let [compressing, passing, loaded] = match self {
            Self::Wasm => ["Wasm, recommended", "floor Wasm filter", "recommended install"],
            Self::Native => {
                ["native, recommended", "native, nothing to compress", "recommended, native"]
            }
        };
        let time = |row| added(&CPU, row, "caller, µs") + added(&CPU, row, "receiver, µs");
        let megabytes = added(&MESH, loaded, "memory, MB");
        Costs { compressing: time(compressing), passing: time(passing), megabytes }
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

fn parse(table: &str) -> Value {
    serde_json::from_str(table).expect("every test reads these")
}

static CPU: LazyLock<Value> =
    LazyLock::new(|| parse(include_str!("../../../docs/results/secured.json")));
static MESH: LazyLock<Value> =
    LazyLock::new(|| parse(include_str!("../../../docs/results/mesh-10000.json")));
