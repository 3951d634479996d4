//! What a receiver can rejoin. Its terms are a promise, so a reload narrows this only later.

use alloc::{string::String, vec::Vec};
use core::time::Duration;

use crate::{Config, dictionary::Shelf};

#[derive(Clone)]
pub(super) struct Reach {
    pub(super) headers: Vec<String>,
    /// All that it reads, which is more than its terms offer.
    pub(super) shelf: Shelf,
    pub(super) max_token_len: usize,
    pub(super) lists: bool,
}

/// A reach that takes in those of earlier configurations, while callers may still rely on them.
pub(super) struct Grace {
    pub(super) reach: Reach,
    pub(super) until: Duration,
}

impl Reach {
    pub(super) fn of(config: &Config, lists: bool) -> Self {
        Self {
            lists,
            headers: config.headers.clone(),
            shelf: Shelf::new(config.dictionaries.iter().chain(&config.retired_dictionaries)),
            max_token_len: config.max_token_bytes as usize,
        }
    }

    /// Tells whether that added anything.
    fn widen(&mut self, other: &Self) -> bool {
        let mut has_grown = other.max_token_len > self.max_token_len || other.lists && !self.lists;
        self.lists |= other.lists;
        self.max_token_len = self.max_token_len.max(other.max_token_len);
        for dictionary in other.shelf.trained() {
            has_grown |= self.shelf.add(dictionary);
        }
        for header in &other.headers {
            if self.headers.len() < MAX_HEADERS && !self.headers.contains(header) {
                self.headers.push(header.clone());
                has_grown = true;
            }
        }
        has_grown
    }
}

impl Grace {
    /// `None` if `reach` takes in all that the `earlier` ones still promise.
    pub(super) fn new<'a>(
        reach: &Reach,
        earlier: impl IntoIterator<Item = (&'a Reach, Option<&'a Self>)>,
        now: Duration,
    ) -> Option<Self> {
        let mut grace = Self { reach: reach.clone(), until: now };
        for (reach, inherited) in earlier {
            let inherited = inherited.map(|it| (&it.reach, it.until));
            for (reach, until) in [(reach, now.saturating_add(LENGTH))].into_iter().chain(inherited)
            {
                if now < until && grace.reach.widen(reach) {
                    grace.until = grace.until.max(until);
                }
            }
        }
        (now < grace.until).then_some(grace)
    }
}

/// A caller hears of new terms with its next response, so only an idle one needs this long.
const LENGTH: Duration = Duration::from_secs(600);
/// Far more than two full configurations.
const MAX_HEADERS: usize = 128;
