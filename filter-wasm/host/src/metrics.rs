//! Counters in Envoy's stats.

use std::{cell::Cell, time::Duration};

use proxy_wasm::{hostcalls, types::MetricType};

/// Counts in the VM and tells Envoy on a timer, which takes host calls off the request path.
///
/// The timer runs only while there is traffic.
pub struct Counters {
    counters: Vec<Counter>,
    is_ticking: Cell<bool>,
}

struct Counter {
    id: Option<u32>,
    unreported: Cell<i64>,
}

impl Counters {
    /// Defines `jwt_split_<role>_<name>_total` for each name; [`Self::add`] takes its position.
    pub fn new(role: &str, names: impl IntoIterator<Item = &'static str>) -> Self {
        let counter = |name| Counter {
            id: define(MetricType::Counter, role, &format!("{name}_total")),
            unreported: Cell::new(0),
        };
        Self { counters: names.into_iter().map(counter).collect(), is_ticking: Cell::new(false) }
    }

    pub fn add(&self, position: usize, amount: usize) {
        if let Some(counter) = self.counters.get(position) {
            counter.unreported.update(|unreported| unreported.saturating_add(amount as i64));
        }
        if !self.is_ticking.replace(true) {
            let _ = hostcalls::set_tick_period(REPORT_EVERY);
        }
    }

    pub fn on_tick(&self) {
        if !self.report() && self.is_ticking.take() {
            let _ = hostcalls::set_tick_period(Duration::ZERO);
        }
    }

    /// Tells whether there was anything to report.
    fn report(&self) -> bool {
        let mut has_reported = false;
        for counter in &self.counters {
            if let (Some(id), amount @ 1..) = (counter.id, counter.unreported.take()) {
                let _ = hostcalls::increment_metric(id, amount);
                has_reported = true;
            }
        }
        has_reported
    }
}

/// A new configuration replaces the plugin between two ticks.
impl Drop for Counters {
    fn drop(&mut self) {
        self.report();
    }
}

/// Names use underscores only, since Istio's tag rules cut dotted segments out of stats.
pub(crate) fn define(kind: MetricType, role: &str, name: &str) -> Option<u32> {
    hostcalls::define_metric(kind, &format!("jwt_split_{role}_{name}")).ok()
}

const REPORT_EVERY: Duration = Duration::from_millis(50);
