//! The counters, gauges and first log line of each filter, under the same names in every host.

mod outcome;

use alloc::{format, string::String, vec, vec::Vec};

pub use self::outcome::{EgressOutcome, IngressOutcome, Total};
use crate::config::{Config, ConfigError};
use crate::labelled::labelled;

labelled! {
    /// One of the two filters.
    pub enum Side {
        /// The caller's.
        Egress = "egress",
        /// The receiver's.
        Ingress = "ingress",
    }
}

impl Side {
    /// The line to log once the configuration is read.
    pub fn describe(self, config: &Result<Config, ConfigError>) -> String {
        let filter = format!("jwt-split {} {}", self.label(), env!("CARGO_PKG_VERSION"));
        match config {
            Ok(config) if config.retired_dictionaries.is_empty() => {
                format!("{filter} holds {:?}", config.dictionaries)
            }
            Ok(Config { dictionaries, retired_dictionaries: retired, .. }) => {
                format!("{filter} holds {dictionaries:?}, and has retired {retired:?}")
            }
            Err(error) => format!("{filter} has a wrong configuration: {error}"),
        }
    }

    /// The names and values of the gauges to set once the configuration is read.
    pub fn gauges(self, config: &Result<Config, ConfigError>) -> Vec<(String, u64)> {
        let mut gauges = vec![(self.metric("config_error"), config.is_err().into())];
        if self == Self::Egress {
            let trained = config.as_ref().map_or(0, |config| config.dictionaries.len());
            gauges.push((self.metric("dictionaries"), trained as u64));
        }
        gauges
    }

    /// A receiver's gauges: the bytes of kept tokens, the taught dictionaries, and their bytes.
    pub fn memory_gauges() -> [String; 3] {
        ["store_bytes", "taught_dictionaries", "taught_bytes"].map(|it| Self::Ingress.metric(it))
    }

    /// Underscores only, since Istio's tag rules cut dotted segments out of stats.
    fn metric(self, name: &str) -> String {
        format!("jwt_split_{}_{name}", self.label())
    }

    fn has(self, total: Total) -> bool {
        match total {
            Total::BytesBefore | Total::BytesAfter | Total::PassedBack | Total::Taught => true,
            Total::Kept | Total::NotKept | Total::Declined => self == Self::Ingress,
            _ => self == Self::Egress,
        }
    }
}

/// Something that an exchange counts.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum Counter {
    /// Requests that left with this outcome.
    Egress(EgressOutcome),
    /// Requests that arrived with this outcome.
    Ingress(IngressOutcome),
    /// Anything else.
    Total(Total),
}

impl From<Total> for Counter {
    fn from(total: Total) -> Self {
        Self::Total(total)
    }
}

/// Whatever a host keeps for each counter of one side, such as its id.
pub struct Counters<T> {
    outcomes: Vec<T>,
    totals: Vec<Option<T>>,
}

impl<T> Counters<T> {
    /// Calls `define` with each counter's full name.
    pub fn new(side: Side, mut define: impl FnMut(&str) -> T) -> Self {
        let mut define = |label: &str| define(&side.metric(&format!("{label}_total")));
        let outcomes = match side {
            Side::Egress => EgressOutcome::ALL.iter().map(|one| define(one.label())).collect(),
            Side::Ingress => IngressOutcome::ALL.iter().map(|one| define(one.label())).collect(),
        };
        let totals = Total::ALL.iter().map(|&one| side.has(one).then(|| define(one.label())));
        Self { outcomes, totals: totals.collect() }
    }

    /// What `define` gave for one of this side's counters.
    pub fn get(&self, counter: Counter) -> Option<&T> {
        match counter {
            Counter::Egress(outcome) => self.outcomes.get(outcome as usize),
            Counter::Ingress(outcome) => self.outcomes.get(outcome as usize),
            Counter::Total(total) => self.totals.get(total as usize)?.as_ref(),
        }
    }

    /// All that it gave.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.outcomes.iter().chain(self.totals.iter().flatten())
    }
}
