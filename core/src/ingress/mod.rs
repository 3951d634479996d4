//! The receiver's decisions.

mod exchange;
mod log;
mod reach;
mod rejoin;
mod store;

use alloc::{format, string::String, sync::Arc, vec::Vec};
use core::{
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

pub use self::{exchange::IngressExchange, store::Store};
use self::{
    reach::{Grace, Reach},
    rejoin::Rejoined,
};
use crate::{
    Config, Edit, Header, IngressOutcome, JoinError, TokenBytes,
    host::Throttle,
    wire::{self, Terms},
};

/// Rejoins split tokens and answers offers. One can serve any number of threads.
pub struct Ingress {
    config: Config,
    reach: Reach,
    grace: Option<Grace>,
    terms: Terms,
    /// The same, for requests that have a [`Store`] behind them.
    keeping_terms: Terms,
    /// What all its stores hold. Its successors share it.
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
    /// 401 (gRPC `UNAUTHENTICATED`). If trying again may help it is 421 from an
    /// [`IngressExchange`], and otherwise 503 (`UNAVAILABLE`).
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
            reach: Reach::of(&config),
            grace: None,
            terms: Terms::new(&config, false),
            keeping_terms: Terms::new(&config, true),
            store_bytes: Arc::default(),
            warnings: Default::default(),
            config,
        }
    }

    /// One that takes over from those of earlier configurations, and from their [`Store`]s.
    ///
    /// Callers go by the old terms until their next response. So for ten minutes from `now`, it
    /// also rejoins with the dictionaries, headers and size limit that `config` drops.
    pub fn succeeding(earlier: &[&Self], config: Config, now: Duration) -> Self {
        let new = Self::new(config);
        let promises = earlier.iter().map(|old| (&old.reach, old.grace.as_ref()));
        Self {
            grace: Grace::new(&new.reach, promises, now),
            store_bytes: Arc::clone(&earlier.first().copied().unwrap_or(&new).store_bytes),
            ..new
        }
    }

    /// Decides on a request from all its headers.
    pub fn on_request(&self, headers: &[Header<'_>]) -> Inbound {
        let rejoined =
            Rejoined::new(self, &self.reach, headers, |_, _| Err(JoinError::UnknownName));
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

    fn reach(&self, now: impl FnOnce() -> Duration) -> &Reach {
        let grace = self.grace.as_ref().filter(|grace| now() < grace.until);
        grace.map_or(&self.reach, |grace| &grace.reach)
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
