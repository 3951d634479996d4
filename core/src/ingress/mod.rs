//! The receiver's decisions.

mod archive;
mod exchange;
mod listing;
mod log;
mod reach;
mod rejection;
mod rejoin;
mod store;
mod taught;

use alloc::sync::Arc;
use core::{
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use self::reach::{Grace, Reach};
pub use self::{
    archive::SharedData, exchange::IngressExchange, rejection::Rejection, store::Store,
    taught::Taught,
};
use crate::{
    Config, IngressOutcome,
    host::Throttle,
    wire::{Abilities, Search, Terms},
};

/// Rejoins split tokens and answers offers. Requests go through it by an [`IngressExchange`], on
/// any number of threads.
pub struct Ingress {
    config: Config,
    reach: Reach,
    grace: Option<Grace>,
    /// Whether `headers` has it take tokens anywhere.
    lists: bool,
    /// By each of the [`Abilities`] in turn.
    terms: [[[Terms; 2]; 2]; 2],
    /// What all its stores hold. Its successors share it.
    store_bytes: Arc<AtomicUsize>,
    /// One for each outcome, so that a flood of one kind of refusal hides no other.
    warnings: [Throttle<1>; IngressOutcome::ALL.len()],
}

impl Ingress {
    /// Uses the ingress keys of `config`, and the default for any whose value is not
    /// [valid](Config::validated).
    pub fn new(config: Config) -> Self {
        let mut config = config.validated().unwrap_or_else(|error| error.into_valid_part());
        let lists = Search::take_from(&mut config.headers).is_on();
        let terms = |keeps, learns| {
            [false, true].map(|lists| Terms::new(&config, Abilities { keeps, learns, lists }))
        };
        Self {
            lists,
            reach: Reach::of(&config, lists),
            grace: None,
            terms: [false, true].map(|keeps| [false, true].map(|learns| terms(keeps, learns))),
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

    /// The memory that the tokens in all its [`Store`]s take.
    pub fn store_bytes(&self) -> usize {
        self.store_bytes.load(Ordering::Relaxed)
    }

    fn reach(&self, now: impl FnOnce() -> Duration) -> &Reach {
        let grace = self.grace.as_ref().filter(|grace| now() < grace.until);
        grace.map_or(&self.reach, |grace| &grace.reach)
    }

    fn terms(&self, Abilities { keeps, learns, lists }: Abilities) -> &Terms {
        fn by<T>(choice: bool, [no, yes]: &[T; 2]) -> &T {
            if choice { yes } else { no }
        }
        by(lists, by(learns, by(keeps, &self.terms)))
    }
}
