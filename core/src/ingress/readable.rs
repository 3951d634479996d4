//! A receiver's terms, and the dictionaries that it keeps them with.

use alloc::vec::Vec;

use crate::{config::Config, dictionary::Dictionary, wire::terms::Terms};

#[derive(Clone)]
pub(super) struct Readable {
    pub(super) terms: Terms,
    /// With the retired ones and the built-in one, which its terms do not list.
    pub(super) dictionaries: Vec<Dictionary>,
}

impl Readable {
    pub(super) fn of(config: &Config) -> Self {
        let all =
            [&config.dictionaries, &config.retired_dictionaries, &[Dictionary::built_in()][..]];
        Self { terms: config.terms(), dictionaries: all.concat() }
    }

    /// Takes in what the `other` reads. Tells whether that added anything.
    pub(super) fn widen(&mut self, other: &Self) -> bool {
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
