//! Asks the egress filter itself which destinations it would send compressed tokens to.

use std::borrow::Cow;
use std::cell::Cell;
use std::time::Duration;

use jwt_split_core::host::{Counter, EgressExchange, EgressHost, Host};
use jwt_split_core::{Config, Egress, EgressOutcome};

pub(super) struct Scope {
    patterns: Vec<String>,
    egress: Egress,
}

impl Scope {
    pub(super) fn of(config: &Config) -> Self {
        let mut only_scope = Config::default();
        only_scope.destinations.clone_from(&config.destinations);
        only_scope.exclude_destinations.clone_from(&config.exclude_destinations);
        Self { patterns: config.destinations.clone(), egress: Egress::new(only_scope) }
    }

    /// The part of it that is not in `covered_destinations`.
    pub(super) fn uncovered(config: &Config) -> Self {
        let mut config = config.clone();
        config.exclude_destinations.append(&mut config.covered_destinations);
        Self::of(&config)
    }

    /// `destination` is a cluster, or a host, whose leading `*` stands for any labels.
    pub(super) fn meets(&mut self, destination: &str) -> bool {
        let mut examples = vec![destination.to_owned()];
        if let Some(suffix) = destination.strip_prefix('*') {
            for pattern in &self.patterns {
                let ends = pattern.match_indices('.').map(|(at, _)| at).chain([pattern.len()]);
                examples.extend(ends.map(|end| format!("{}{suffix}", &pattern[..end])));
            }
        }
        examples.iter().any(|cluster| self.includes(cluster))
    }

    fn includes(&mut self, cluster: &str) -> bool {
        let call = Call { cluster, is_left_alone: Cell::new(false) };
        let headers = [(&b"authorization"[..], ANY_TOKEN)];
        EgressExchange::default().on_request(&mut self.egress, &headers, &call);
        !call.is_left_alone.get()
    }
}

struct Call<'a> {
    cluster: &'a str,
    is_left_alone: Cell<bool>,
}

impl Host for Call<'_> {
    fn now(&self) -> Duration {
        Duration::ZERO
    }

    fn count(&self, counter: Counter, _: u64) {
        if counter == Counter::Egress(EgressOutcome::OtherDestination) {
            self.is_left_alone.set(true);
        }
    }
}

impl EgressHost for Call<'_> {
    fn cluster(&self) -> Option<Cow<'_, [u8]>> {
        Some(self.cluster.as_bytes().into())
    }

    fn response_header(&self, _: &str) -> Option<Cow<'_, [u8]>> {
        None
    }
}

const ANY_TOKEN: &[u8] = b"Bearer eyJhIjoxfQ.e30.c2ln";
