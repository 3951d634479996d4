//! Counters and gauges in Envoy's stats.

use std::cell::Cell;

use jwt_split_core::{Counter, Counters, Side};
use proxy_wasm::{hostcalls, types::MetricType};

/// Counts in the VM and tells Envoy on a timer, which takes host calls off the request path.
pub(crate) struct Metrics(Counters<Unreported>);

struct Unreported {
    id: Option<u32>,
    amount: Cell<i64>,
}

impl Metrics {
    pub(crate) fn new(side: Side) -> Self {
        let define = |name: &str| Unreported {
            id: hostcalls::define_metric(MetricType::Counter, name).ok(),
            amount: Cell::new(0),
        };
        Self(Counters::new(side, define))
    }

    pub(crate) fn add(&self, counter: Counter, amount: u64) {
        if let Some(counter) = self.0.get(counter) {
            counter.amount.update(|unreported| unreported.saturating_add_unsigned(amount));
        }
    }

    /// Tells whether there was anything to report.
    pub(crate) fn report(&self) -> bool {
        let mut has_reported = false;
        for counter in self.0.iter() {
            if let (Some(id), amount @ 1..) = (counter.id, counter.amount.take()) {
                let _ = hostcalls::increment_metric(id, amount);
                has_reported = true;
            }
        }
        has_reported
    }
}

/// A new configuration replaces the plugin between two ticks.
impl Drop for Metrics {
    fn drop(&mut self) {
        self.report();
    }
}

/// This worker's part of a gauge that all workers add to.
pub struct Gauge {
    id: Option<u32>,
    part: Cell<i64>,
}

impl Gauge {
    pub fn new(name: &str) -> Self {
        Self { id: hostcalls::define_metric(MetricType::Gauge, name).ok(), part: Cell::new(0) }
    }

    pub fn set(&self, part: usize) {
        let change = part as i64 - self.part.replace(part as i64);
        if let Some(id) = self.id.filter(|_| change != 0) {
            let _ = hostcalls::increment_metric(id, change);
        }
    }
}

impl Drop for Gauge {
    fn drop(&mut self) {
        self.set(0);
    }
}
