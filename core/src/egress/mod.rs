//! The caller's decisions.

mod cache;
mod exchange;
mod indexing;
mod inherited;
mod listing;
mod note;
mod peer;
mod references;
mod refusal;
mod reliance;
mod request;
mod response;
mod retries;
mod rewrite;
mod scope;
mod stock;
mod teaching;
mod tokens;
mod warnings;

use alloc::vec::Vec;

use subtle::ConstantTimeEq;
use xxhash_rust::xxh64::xxh64;

pub use self::exchange::EgressExchange;
use self::{
    cache::Cache, indexing::Sightings, peer::Peers, references::References, rewrite::Packer,
    warnings::Warnings,
};
use crate::{
    Config,
    clock::SteadyClock,
    dictionary::Shelf,
    wire::{Answer, Search},
};

/// Splits tokens for the destinations that can rejoin them. Requests go through it by an
/// [`EgressExchange`].
///
/// It learns from responses, so use one for each set of connections: one a worker, in Envoy.
pub struct Egress {
    config: Config,
    search: Search,
    packer: Packer,
    peers: Peers,
    references: References,
    warnings: Warnings,
    clock: SteadyClock,
    /// A mesh has few distinct answers, so remembering one saves most of the parsing.
    last_answer: Option<(Vec<u8>, Answer)>,
}

impl Egress {
    /// Uses the egress keys of `config`, and the default for any whose value is not
    /// [valid](Config::validated).
    pub fn new(config: Config) -> Self {
        let mut config = config.validated().unwrap_or_else(|error| error.into_valid_part());
        let shelf = Shelf::new(&config.dictionaries);
        Self {
            search: Search::take_from(&mut config.headers),
            config,
            packer: Packer { shelf, cache: Cache::new(), sightings: Sightings::new() },
            peers: Peers::new(),
            references: References::new(),
            warnings: Warnings::new(),
            clock: SteadyClock::default(),
            last_answer: None,
        }
    }

    /// One that splits nothing, for a proxy whose configuration is wrong: the wrong key might be
    /// the one that excludes a destination. It still passes on no one else's offer.
    pub fn idle() -> Self {
        Self::new(Config { destinations: Vec::new(), ..Config::default() })
    }
}

/// A quick hash of the end of a token or of its packed data, where the signature is. It finds
/// things and proves nothing.
fn fingerprint(text: &[u8], seed: u64) -> u64 {
    xxh64(text.last_chunk::<24>().map_or(text, |end| end), seed)
}

/// Compares two tokens, and does not tell by its speed where they differ. A word at a time, since
/// each step is opaque to the compiler.
fn is_same(a: &[u8], b: &[u8]) -> bool {
    let ((a_words, a_rest), (b_words, b_rest)) = (a.as_chunks(), b.as_chunks());
    let words = a_words.iter().zip(b_words);
    // Most pairs are one place twice, or have other signatures.
    core::ptr::eq(a, b)
        || (a.len(), fingerprint(a, 0)) == (b.len(), fingerprint(b, 0))
            && bool::from(words.fold(a_rest.ct_eq(b_rest), |same, (&a, &b)| {
                same & u64::from_ne_bytes(a).ct_eq(&u64::from_ne_bytes(b))
            }))
}
