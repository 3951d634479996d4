//! What an ingress filter holds for one configuration.

use alloc::string::{String, ToString};
use alloc::{sync::Arc, vec::Vec};
use core::sync::atomic::{AtomicUsize, Ordering};
use core::time::Duration;

use crate::config::{Config, ConfigError};
use crate::{dictionary::Dictionary, memory::Store};
use crate::{metrics::IngressOutcome, time::Throttle, wire::terms::Terms};

/// Restores compressed tokens and answers offers. Requests go through it by an
/// [`IngressExchange`](crate::IngressExchange), on any number of threads.
pub struct Ingress {
    pub(super) config: Config,
    pub(super) own: Readable,
    /// The same and what earlier configurations have promised, until callers have heard of this one.
    grace: Option<(Readable, Duration)>,
    /// The words of its terms, by whether its host has the means to keep and to learn.
    offered: [[String; 2]; 2],
    /// What all its stores hold. Its successors share it.
    store_bytes: Arc<AtomicUsize>,
    /// One for each outcome, so that a flood of one kind of refusal hides no other.
    pub(super) warnings: [Throttle<1>; IngressOutcome::ALL.len()],
}

/// A receiver's terms, and the dictionaries that it keeps them with.
#[derive(Clone)]
pub(super) struct Readable {
    pub(super) terms: Terms,
    /// With the retired ones and the built-in one, which its terms do not list.
    pub(super) dictionaries: Vec<Dictionary>,
}

impl Ingress {
    /// Uses the ingress keys of `config`, and the default for any whose value is not
    /// [valid](Config::validated).
    pub fn new(config: Config) -> Self {
        let config = config.validated().unwrap_or_else(ConfigError::into_valid_part);
        let listed = config.dictionaries.iter().chain(&config.retired_dictionaries).cloned();
        let dictionaries = listed.chain([Dictionary::built_in()]).collect();
        let own = Readable { terms: config.terms(), dictionaries };
        let words = |keeps, learns| Terms { keeps, learns, ..own.terms.clone() }.to_string();
        let offered = [false, true].map(|keeps| [false, true].map(|learns| words(keeps, learns)));
        let (store_bytes, warnings) = Default::default();
        Self { config, own, grace: None, offered, store_bytes, warnings }
    }

    /// One that takes over from those of earlier configurations, and from their [`Store`]s.
    ///
    /// Callers go by the old terms until their next response. So for ten minutes from `now`, it
    /// also restores with the dictionaries, headers and size limit that `config` drops.
    pub fn succeeding(earlier: &[&Self], config: Config, now: Duration) -> Self {
        let new = Self::new(config);
        let (mut readable, mut end) = (new.own.clone(), now);
        for old in earlier {
            let inherited = old.grace.as_ref().map(|(readable, until)| (readable, *until));
            let promises = [(&old.own, now.saturating_add(GRACE))].into_iter().chain(inherited);
            for (promised, until) in promises.filter(|&(_, until)| now < until) {
                if readable.widen(promised) {
                    end = end.max(until);
                }
            }
        }
        let store_bytes = Arc::clone(&earlier.first().copied().unwrap_or(&new).store_bytes);
        Self { grace: (now < end).then_some((readable, end)), store_bytes, ..new }
    }

    /// A store for one worker, or `None` unless `references` is on. `seed` should differ from that
    /// of any earlier store.
    ///
    /// Go on using it with each [successor](Self::succeeding), even one that has `references` off,
    /// or callers' references will miss.
    pub fn new_store(&self, seed: u64) -> Option<Store> {
        self.config.references.then(|| Store::new(Arc::clone(&self.store_bytes), seed))
    }

    /// The memory that the tokens in all its [`Store`]s take.
    pub fn store_bytes(&self) -> usize {
        self.store_bytes.load(Ordering::Relaxed)
    }

    pub(super) fn readable(&self, now: impl FnOnce() -> Duration) -> &Readable {
        let grace = self.grace.as_ref().filter(|(_, until)| now() < *until);
        grace.map_or(&self.own, |(readable, _)| readable)
    }

    pub(super) fn offered(&self, keeps: bool, learns: bool) -> &str {
        let [without, with] = &self.offered;
        let [no, yes] = if keeps { with } else { without };
        if learns { yes } else { no }
    }
}

impl Readable {
    /// Takes in what the `other` reads. Tells whether that added anything.
    fn widen(&mut self, other: &Self) -> bool {
        let before = (self.terms.clone(), self.dictionaries.len());
        self.terms.lists |= other.terms.lists;
        self.terms.max_token_len = self.terms.max_token_len.max(other.terms.max_token_len);
        self.terms.headers = union(&self.terms.headers, &other.terms.headers).into();
        self.dictionaries = union(&self.dictionaries, &other.dictionaries);
        before != (self.terms.clone(), self.dictionaries.len())
    }
}

fn union<T: Clone + PartialEq>(ours: &[T], theirs: &[T]) -> Vec<T> {
    ours.iter().chain(theirs.iter().filter(|it| !ours.contains(it))).take(MOST).cloned().collect()
}

/// Of headers and of dictionaries: more than two full configurations have.
const MOST: usize = 129;
/// A caller hears of new terms with its next response, so only an idle one needs this long.
const GRACE: Duration = Duration::from_secs(600);
