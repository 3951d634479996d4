//! Sums lengths by name, and withholds the names that could identify someone.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::report::{Share, mean};

pub(super) struct Tally {
    min_subjects: usize,
    public_names: &'static [&'static str],
    named: BTreeMap<String, Entry>,
    /// Names past the limits on their number and length.
    overflow: Entry,
}

#[derive(Default)]
struct Entry {
    requests: u64,
    length: u64,
    /// Up to `min_subjects` of them.
    subjects: BTreeSet<u64>,
}

impl Tally {
    pub(super) fn new(min_subjects: usize, public_names: &'static [&'static str]) -> Self {
        Self { min_subjects, public_names, named: BTreeMap::new(), overflow: Entry::default() }
    }

    pub(super) fn add(&mut self, name: &str, length: usize, subject: u64) {
        let has_room = self.named.len() < MAX_NAMES && name.len() <= MAX_NAME_BYTES;
        let entry = match self.named.get_mut(name) {
            Some(entry) => entry,
            None if has_room => self.named.entry(name.to_owned()).or_default(),
            None => &mut self.overflow,
        };
        entry.requests += 1;
        entry.length += length as u64;
        if entry.subjects.len() < self.min_subjects {
            entry.subjects.insert(subject);
        }
    }

    /// The `count` names with the most bytes in all.
    pub(super) fn heaviest(&self, count: usize) -> Vec<Share> {
        let mut rows = Vec::new();
        let mut withheld = (None, self.overflow.requests, self.overflow.length);
        for (name, entry) in &self.named {
            if entry.subjects.len() >= self.min_subjects || self.public_names.contains(&&**name) {
                rows.push((Some(name.clone()), entry.requests, entry.length));
            } else {
                withheld.1 += entry.requests;
                withheld.2 += entry.length;
            }
        }
        rows.extend((withheld.1 > 0).then_some(withheld));
        rows.sort_by_key(|&(_, _, length)| Reverse(length));
        let share = |(name, requests, length)| Share {
            name,
            requests,
            mean_length: mean(length, requests),
        };
        rows.into_iter().take(count).map(share).collect()
    }
}

const MAX_NAMES: usize = 4096;
const MAX_NAME_BYTES: usize = 256;
