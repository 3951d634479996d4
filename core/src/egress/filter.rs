//! What an egress filter holds from one request to the next.

use alloc::vec::Vec;

use super::{compress::Compressor, peers::Peers, warnings::Warnings};
use crate::config::{Config, ConfigError};
use crate::time::SteadyClock;
use crate::wire::{answer::Answer, terms::Terms};

/// Compresses tokens for the destinations that can restore them. Requests go through it by an
/// [`EgressExchange`](crate::EgressExchange).
///
/// It learns from responses, so use one for each set of connections: one a worker, in Envoy.
pub struct Egress {
    pub(super) config: Config,
    /// The most that it would use, if a receiver allowed everything.
    pub(super) terms: Terms,
    pub(super) peers: Peers,
    pub(super) compressor: Compressor,
    pub(super) warnings: Warnings,
    pub(super) clock: SteadyClock,
    /// A mesh has few distinct answers, so remembering one saves most of the parsing.
    pub(super) last_answer: Option<(Vec<u8>, Answer)>,
}

impl Egress {
    /// Uses the egress keys of `config`, and the default for any whose value is not
    /// [valid](Config::validated).
    pub fn new(config: Config) -> Self {
        let config = config.validated().unwrap_or_else(ConfigError::into_valid_part);
        Self {
            terms: config.terms(),
            peers: Peers::new(),
            compressor: Compressor::new(&config),
            warnings: Warnings::new(),
            clock: SteadyClock::default(),
            last_answer: None,
            config,
        }
    }

    /// One that compresses nothing, for a proxy whose configuration is wrong: the wrong key might be
    /// the one that excludes a destination. It still passes on no one else's offer.
    pub fn idle() -> Self {
        Self::new(Config { destinations: Vec::new(), ..Config::default() })
    }
}
