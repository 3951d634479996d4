//! Streams requests over the hop. The first ones are held, for the filters to learn from.

use std::collections::BTreeSet;

use jwt_split_traffic::{HopBytes, Request, Summary};

use super::clock::Rate;
use super::hop::Hop;
use super::outgoing::{Forwarder, Outgoing};
use super::service;
use super::usage::Usage;
use crate::analyze::options::Mesh;
use crate::analyze::read::tally::Tally;
use crate::analyze::read::tokens::Found;

pub(crate) struct Simulation {
    forwarder: Forwarder,
    held: Vec<Outgoing>,
    held_bytes: usize,
    hop: Option<Hop>,
    hosts: Tally<Usage>,
}

pub(crate) struct Prediction {
    /// Those that are withheld have no name.
    pub(crate) hosts: Vec<(Option<String>, Usage)>,
    pub(crate) all: Usage,
    /// The cluster domains that the hosts name.
    pub(crate) domains: BTreeSet<String>,
    pub(crate) rate: Rate,
    pub(crate) callers: u64,
    pub(crate) notes: Vec<String>,
}

impl Simulation {
    pub(crate) fn new(mesh: Mesh, min_subjects: usize) -> Self {
        let (forwarder, hosts) = (Forwarder::new(mesh), Tally::new(min_subjects, &[""]));
        Self { forwarder, held: Vec::new(), held_bytes: 0, hop: None, hosts }
    }

    pub(crate) fn add(&mut self, request: &Request, found: &Found<'_>) {
        let outgoing = self.forwarder.forward(request, found);
        self.held_bytes = self.held_bytes.saturating_add(outgoing.memory());
        self.held.push(outgoing);
        if self.held_bytes > MAX_HELD_BYTES {
            self.send_held();
        }
    }

    pub(crate) fn finish(mut self, summary: &Summary) -> Prediction {
        self.send_held();
        let Self { forwarder, mut hosts, .. } = self;
        let both_ways = |bytes: &HopBytes| (bytes.sent + bytes.received) as f64;
        for (name, bytes) in &summary.destinations {
            hosts.entry(&service::host(name), &[]).captured_bytes += both_ways(bytes);
        }
        hosts.unnamed().captured_bytes += both_ways(&summary.other_destinations);
        hosts.forget(Usage::is_uncounted);
        let mut hosts = hosts.into_rows();
        hosts.retain(|(_, usage)| usage.requests + usage.captured_bytes > 0.0);
        Prediction {
            all: hosts.iter().map(|&(_, usage)| usage).sum(),
            hosts,
            rate: forwarder.clock.rate(),
            callers: forwarder.callers.estimate() as u64,
            notes: forwarder.notes(),
            domains: forwarder.domains,
        }
    }

    fn send_held(&mut self) {
        let most_passes = MAX_HELD_BYTES.div_ceil(self.held_bytes.max(1));
        let hop = self.hop.get_or_insert_with(|| Hop::rehearsed(&self.held, most_passes));
        for request in self.held.drain(..) {
            *self.hosts.entry(&request.host, &request.subjects) += hop.send(&request);
        }
    }
}

const MAX_HELD_BYTES: usize = 32 << 20;
