//! The receiver's decisions.

mod exchange;
mod rejoin;
mod store;

use alloc::{format, string::String, sync::Arc, vec::Vec};
use core::sync::atomic::{AtomicUsize, Ordering};

use self::rejoin::Rejoined;
pub use self::{exchange::IngressExchange, store::Store};
use crate::{
    Config, Dictionary, Edit, Header, IngressOutcome, JoinError, TokenBytes,
    host::Throttle,
    wire::{self, Terms},
};

/// Rejoins split tokens and answers offers. One can serve any number of threads.
pub struct Ingress {
    config: Config,
    /// All that it reads, which is more than its terms offer.
    dictionaries: Vec<Dictionary>,
    terms: Terms,
    /// The same, for requests that have a [`Store`] behind them.
    keeping_terms: Terms,
    /// What all its stores hold.
    store_bytes: Arc<AtomicUsize>,
    /// One for each outcome, so that a flood of one kind of refusal hides no other.
    warnings: [Throttle<1>; IngressOutcome::ALL.len()],
}

/// What to do with a request that arrives.
#[derive(Debug)]
#[non_exhaustive]
pub struct Inbound {
    /// The changes to its headers, or the reply to send in its place.
    pub action: Result<Vec<Edit>, Rejection>,
    /// Whether the response, a rejection too, is to carry [`Ingress::answer`].
    pub wants_answer: bool,
    /// What to count.
    pub outcome: IngressOutcome,
    /// The length of the rejoined tokens.
    pub bytes: TokenBytes,
}

/// The reply to a request whose token cannot be rebuilt.
#[derive(Debug)]
#[non_exhaustive]
pub struct Rejection {
    /// 401 (gRPC `UNAUTHENTICATED`), or 503 (`UNAVAILABLE`) if trying again may help.
    pub status: u16,
    /// The cause, for the caller.
    pub message: String,
    /// The cause, for the proxy's access log: `jwt_split_` and the outcome's label.
    pub code_details: String,
    /// The reply's headers, from an [`IngressExchange`].
    pub headers: Vec<(&'static str, String)>,
}

impl Ingress {
    /// Uses the ingress keys of `config`, and the default for any whose value is not
    /// [valid](Config::validated).
    pub fn new(config: Config) -> Self {
        let config = config.validated().unwrap_or_else(|error| error.into_valid_part());
        Self {
            dictionaries: [config.active_dictionaries(), config.retired_dictionaries.clone()]
                .concat(),
            terms: Terms::new(&config, false),
            keeping_terms: Terms::new(&config, true),
            store_bytes: Arc::default(),
            warnings: Default::default(),
            config,
        }
    }

    /// Decides on a request from all its headers.
    pub fn on_request(&self, headers: &[Header<'_>]) -> Inbound {
        let rejoined = Rejoined::new(self, headers, |_, _| Err(JoinError::UnknownName));
        Inbound {
            wants_answer: rejoined.has_marker || rejoined.offer.is_some(),
            outcome: rejoined.outcome(),
            bytes: rejoined.bytes,
            action: rejoined.edits.map_err(Rejection::new),
        }
    }

    /// The name and value to set on a response that has this many headers, with this many bytes
    /// of names and values. `None` if one more might pass the caller's limits.
    pub fn answer(&self, header_count: usize, header_bytes: usize) -> Option<(&'static str, &str)> {
        wire::has_room(header_count, header_bytes).then_some((wire::ANSWER, &self.terms.full))
    }

    /// The memory that the tokens in all its [`Store`]s take.
    pub fn store_bytes(&self) -> usize {
        self.store_bytes.load(Ordering::Relaxed)
    }

    fn terms(&self, keeps: bool) -> &Terms {
        if keeps { &self.keeping_terms } else { &self.terms }
    }
}

impl Rejection {
    fn new(error: JoinError) -> Self {
        Self {
            status: if error.is_retryable() { 503 } else { 401 },
            message: format!("jwt-split: {error}"),
            code_details: format!("jwt_split_{}", IngressOutcome::from(error).label()),
            headers: Vec::new(),
        }
    }
}
