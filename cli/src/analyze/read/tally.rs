//! Sums by name in bounded memory, and withholds the names that could identify someone.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;

pub(crate) struct Tally<T> {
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
    is_shown: bool,
}

impl<T: Copy + Default + AddAssign> Tally<T> {
    pub(crate) fn new(min_subjects: usize, public_names: &'static [&'static str]) -> Self {
        Self { min_subjects, public_names, named: BTreeMap::new(), unnamed: None, is_full: false }
    }

    /// The sum for a name that these subjects have used.
    pub(crate) fn entry(&mut self, name: &str, subjects: &[u64]) -> &mut T {
        if !self.named.contains_key(name) && name.len() <= MAX_NAME_BYTES && self.make_room() {
            self.named.insert(name.to_owned(), Entry::default());
        }
        let Some(entry) = self.named.get_mut(name) else {
            return self.unnamed.get_or_insert_default();
        };
        for &subject in subjects {
            entry.subjects.extend((entry.subjects.len() < self.min_subjects).then_some(subject));
        }
        let is_shared = entry.subjects.len() >= self.min_subjects;
        entry.is_shown = is_shared || self.public_names.contains(&name);
        &mut entry.sum
    }

    pub(crate) fn unnamed(&mut self) -> &mut T {
        self.unnamed.get_or_insert_default()
    }

    /// Adds the sums that are not whole to the unnamed one.
    pub(crate) fn forget(&mut self, is_partial: fn(&T) -> bool) {
        self.merge(|entry| is_partial(&entry.sum));
    }

    /// Adds the sums of the withheld names to it too.
    pub(crate) fn merge_withheld(&mut self) {
        self.merge(|entry| !entry.is_shown);
    }

    /// Those that are withheld have no name.
    pub(crate) fn into_rows(self) -> Vec<(Option<String>, T)> {
        let named = self.named.into_iter().map(|(name, it)| (it.is_shown.then_some(name), it.sum));
        named.chain(self.unnamed.map(|sum| (None, sum))).collect()
    }

    /// A name for each user must not crowd out the shared ones that come later.
    fn make_room(&mut self) -> bool {
        if self.named.len() == MAX_NAMES && !self.is_full {
            self.merge_withheld();
            self.is_full = self.named.len() > MAX_NAMES * 3 / 4;
        }
        self.named.len() < MAX_NAMES
    }

    fn merge(&mut self, goes: impl Fn(&Entry<T>) -> bool) {
        for entry in self.named.values().filter(|entry| goes(entry)) {
            *self.unnamed.get_or_insert_default() += entry.sum;
        }
        self.named.retain(|_, entry| !goes(entry));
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
        tally.merge_withheld();
        assert_eq!(tally.into_rows(), [(Some("cart".to_owned()), 3), (None, 10_000)]);
    }

    #[test]
    fn names_past_the_limit_are_summed_without_their_names() {
        let mut tally = Tally::<u64>::new(1, &[]);
        (0..10_000).for_each(|name| *tally.entry(&name.to_string(), &[0]) += 1);
        let rows = tally.into_rows();
        assert_eq!(rows[MAX_NAMES..], [(None, 10_000 - MAX_NAMES as u64)]);
    }
}
