//! The CPU and memory that the filters cost, from the benchmarks in `docs/performance.md`.

use serde::Serialize;

/// One build of the filters.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Runtime {
    Wasm,
    Native,
}

/// Microseconds a request in both Envoys, with tokens of 1 KB and of 10 KB.
type Times = [f64; 2];

struct Measured {
    /// No token repeats.
    split: Times,
    /// [`MEASURED_REFERENCES`] of the requests are references.
    references: Times,
    /// A request that it leaves alone, measured at 1 KB.
    idle: f64,
    /// What an Envoy grows by when it loads the filters.
    megabytes: f64,
}

const BARE: Times = [270.4, 551.9];
const WASM: Measured =
    Measured { split: [426.0, 704.0], references: [409.3, 665.9], idle: 348.8, megabytes: 41.0 };
const NATIVE: Measured =
    Measured { split: [328.9, 575.2], references: [299.8, 504.1], idle: 293.3, megabytes: 1.0 };
/// Each token made 20 calls.
const MEASURED_REFERENCES: f64 = 0.95;

impl Runtime {
    /// The microseconds that it adds to a request with a token, where that share are references.
    pub(super) fn compressing(self, token_length: f64, references: f64) -> f64 {
        let measured = self.measured();
        let size = ((token_length - 1000.0) / 9000.0).clamp(0.0, 1.0);
        let added = |times: Times| between(times[0] - BARE[0], times[1] - BARE[1], size);
        between(added(measured.split), added(measured.references), references / MEASURED_REFERENCES)
    }

    /// The microseconds that it adds to any other request.
    pub(super) fn passing(self) -> f64 {
        self.measured().idle - BARE[0]
    }

    /// What it adds to each proxy, beside the tokens that are cached for references.
    pub(super) fn memory_bytes(self) -> f64 {
        self.measured().megabytes * 1e6
    }

    fn measured(self) -> Measured {
        match self {
            Self::Wasm => WASM,
            Self::Native => NATIVE,
        }
    }
}

fn between(from: f64, to: f64, share: f64) -> f64 {
    from + (to - from) * share
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn any_reuse_costs_what_was_measured_to_within_the_quartiles() {
        let table = include_str!("../../../docs/results/reuse.json");
        let table: Value = serde_json::from_str(table).unwrap();
        let rows = table["rows"].as_array().unwrap();
        assert!(rows.len() > 2);
        for row in rows {
            let calls: f64 = row["name"].as_str().unwrap().parse().unwrap();
            for (runtime, column) in [(Runtime::Native, 2), (Runtime::Wasm, 3)] {
                let ratio = 1.0 + runtime.compressing(1000.0, 1.0 - 1.0 / calls) / BARE[0];
                let [low, high] =
                    [0, 1].map(|end| row["cells"][column]["spread"][end].as_f64().unwrap());
                assert!((low..high).contains(&ratio), "{calls} calls a token: {ratio:.2}");
            }
        }
    }
}
