//! Sums by name in bounded memory, and withholds the names that could identify someone.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;

pub(super) struct Tally<T> {
    min_subjects: usize,
    public_names: &'static [&'static str],
    named: BTreeMap<String, Entry<T>>,
    /// Those that there was no room for.
    unnamed: Option<T>,
    is_full: bool,
}

#[derive(Default)]
struct Entry<T> {
    sum: T,
    /// Up to `min_subjects` of them.
    subjects: BTreeSet<u64>,
}

impl<T: Default + for<'a> AddAssign<&'a T>> Tally<T> {
    pub(super) fn new(min_subjects: usize, public_names: &'static [&'static str]) -> Self {
        Self { min_subjects, public_names, named: BTreeMap::new(), unnamed: None, is_full: false }
    }

    /// The sum for a name that these subjects have used.
    pub(super) fn entry(&mut self, name: &str, subjects: &[u64]) -> &mut T {
        if !self.named.contains_key(name) && name.len() <= MAX_NAME_BYTES && self.make_room() {
            self.named.insert(name.to_owned(), Entry::default());
        }
        let Some(entry) = self.named.get_mut(name) else {
            return self.unnamed.get_or_insert_default();
        };
        for &subject in subjects {
            if entry.subjects.len() < self.min_subjects {
                entry.subjects.insert(subject);
            }
        }
        &mut entry.sum
    }

    pub(super) fn unnamed(&mut self) -> &mut T {
        self.unnamed.get_or_insert_default()
    }

    /// A row with no name gathers all that are withheld, and those that `is_partial`.
    pub(super) fn into_rows(mut self, is_partial: fn(&T) -> bool) -> Vec<(Option<String>, T)> {
        self.withhold(is_partial);
        let named = self.named.into_iter().map(|(name, entry)| (Some(name), entry.sum));
        named.chain(self.unnamed.map(|sum| (None, sum))).collect()
    }

    /// A name for each user must not crowd out the shared ones that come later.
    fn make_room(&mut self) -> bool {
        if self.named.len() == MAX_NAMES && !self.is_full {
            self.withhold(|_| false);
            self.is_full = self.named.len() > MAX_NAMES * 3 / 4;
        }
        self.named.len() < MAX_NAMES
    }

    fn withhold(&mut self, is_partial: fn(&T) -> bool) {
        self.named.retain(|name, entry| {
            let is_shared =
                entry.subjects.len() >= self.min_subjects || self.public_names.contains(&&**name);
            let is_shown = is_shared && !is_partial(&entry.sum);
            if !is_shown {
                *self.unnamed.get_or_insert_default() += &entry.sum;
            }
            is_shown
        });
    }
}

const MAX_NAMES: usize = 4096;
const MAX_NAME_BYTES: usize = 256;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_name_is_shown_after_any_number_of_private_ones() {
        let mut tally = Tally::<u64>::new(3, &[]);
        (0..10_000).for_each(|user| *tally.entry(&format!("user-{user}"), &[user]) += 1);
        (0..3).for_each(|user| *tally.entry("cart", &[user]) += 1);
        assert_eq!(tally.into_rows(|_| false), [(Some("cart".to_owned()), 3), (None, 10_000)]);
    }

    #[test]
    fn names_past_the_limit_are_summed_without_their_names() {
        let mut tally = Tally::<u64>::new(1, &[]);
        (0..10_000).for_each(|name| *tally.entry(&name.to_string(), &[0]) += 1);
        let rows = tally.into_rows(|_| false);
        assert_eq!(rows[MAX_NAMES..], [(None, 10_000 - MAX_NAMES as u64)]);
    }
}
