//! The caller's decisions.

mod cache;
mod destinations;
mod endpoints;
mod indexing;
mod negotiation;
mod response;
mod rewrite;

use alloc::{vec, vec::Vec};
use core::time::Duration;

use xxhash_rust::xxh64::xxh64;

pub use self::response::{Response, Returning, Ticket};
use self::{
    cache::Cache,
    destinations::Destinations,
    indexing::{Hop, Sightings},
    negotiation::Stance,
    rewrite::Rewrite,
};
use crate::{
    Config, Dictionary, Edit, EgressOutcome, Header, Index, TokenBytes, answer::Support, wire,
};

/// Splits tokens for the destinations that can rejoin them.
///
/// It learns from responses, so use one for each set of connections: one a worker, in Envoy.
pub struct Egress {
    config: Config,
    dictionaries: Vec<Dictionary>,
    cache: Cache,
    destinations: Destinations,
    sightings: Sightings,
    last_answer: Option<(Vec<u8>, Support)>,
}

/// Where and when a request goes. Each is asked for only when needed, as it may cost a host call.
pub trait Route {
    /// The name of the upstream cluster, or the host where there are no clusters.
    fn cluster(&self) -> Option<Vec<u8>>;
    /// The time since any fixed moment.
    fn now(&self) -> Duration;
}

/// What to do with a request that leaves.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outbound {
    /// The changes to its headers.
    pub edits: Vec<Edit>,
    /// If present, it goes to [`Egress::on_response`] with the response.
    pub ticket: Option<Ticket>,
    /// What to count.
    pub outcome: EgressOutcome,
    /// The length of the tokens that were rewritten or observed.
    pub bytes: TokenBytes,
}

impl Egress {
    /// Uses the egress keys of `config`.
    pub fn new(config: Config) -> Self {
        Self {
            dictionaries: config.all_dictionaries(),
            config,
            cache: Cache::new(),
            destinations: Destinations::default(),
            sightings: Sightings::new(),
            last_answer: None,
        }
    }

    /// Decides on a request from all its headers.
    pub fn on_request(&mut self, headers: &[Header<'_>], route: &impl Route) -> Outbound {
        self.decide(headers, route).unwrap_or_else(Outbound::untouched)
    }

    fn decide(
        &mut self,
        headers: &[Header<'_>],
        route: &impl Route,
    ) -> Result<Outbound, EgressOutcome> {
        let Self { config, dictionaries, cache, sightings, .. } = self;
        let tokens = rewrite::find_tokens(headers, config)?;
        let cluster = route.cluster().filter(|cluster| destinations::is_in_scope(cluster, config));
        let key = xxh64(&cluster.ok_or(EgressOutcome::OtherDestination)?, 0);
        let destination = self.destinations.entry(key);
        let header_bytes = headers.iter().map(|(name, value)| name.len() + value.len()).sum();
        let has_room = wire::has_room(headers.len(), header_bytes);

        let (offer, support) = match config.negotiate && !config.observe_only {
            false => (None, Support::ALL),
            // Without the offer, a route that removes the marker would look like a missing filter.
            true if !has_room => return Err(EgressOutcome::NoRoom),
            true => match destination.negotiation.on_request(|| route.now()) {
                Stance::Wait => return Err(EgressOutcome::BackingOff),
                Stance::Probe(offer) => {
                    return Ok(Outbound {
                        edits: vec![Edit::set(wire::OFFER, wire::PLAIN_OFFER)],
                        ticket: Some(Ticket {
                            destination: key,
                            offer: Some(offer),
                            rewritten: false,
                        }),
                        ..Outbound::untouched(EgressOutcome::Negotiating)
                    });
                }
                Stance::Rewrite(offer, support) => (Some(offer), support),
            },
        };

        let hop = Hop {
            destination: key,
            table_size: config.hpack_table_size,
            connections: destination.endpoints.count(),
        };
        let should_index = |data: &[u8]| match config.index {
            Index::Auto => destination.estimate.pays(data, headers, &hop, sightings),
            Index::Always => true,
            Index::Never => false,
        };
        let (edits, bytes) = (Vec::with_capacity(3), TokenBytes::default());
        let mut rewrite = Rewrite {
            config,
            dictionaries,
            cache,
            headers,
            support,
            has_room,
            should_index,
            edits,
            bytes,
        };
        let outcome = rewrite.all(&tokens);
        let Rewrite { mut edits, bytes, .. } = rewrite;

        let rewritten = !edits.is_empty();
        if rewritten && config.observe_only {
            return Ok(Outbound { bytes, ..Outbound::untouched(EgressOutcome::Observed) });
        }
        let has_parts = edits.iter().any(|edit| edit.name == wire::PARTS[0]);
        if has_parts || offer.is_some() {
            let offer = if has_parts { wire::PARTS_OFFER } else { wire::PLAIN_OFFER };
            edits.push(Edit::set(wire::OFFER, offer));
        }
        let ticket = (!edits.is_empty()).then_some(Ticket { destination: key, offer, rewritten });
        Ok(Outbound { edits, ticket, outcome, bytes })
    }
}

impl Outbound {
    fn untouched(outcome: EgressOutcome) -> Self {
        Self { edits: Vec::new(), ticket: None, outcome, bytes: TokenBytes::default() }
    }
}
