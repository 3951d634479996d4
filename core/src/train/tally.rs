//! Counts how often things are seen, and for how many subjects.

use alloc::collections::BTreeMap;

#[derive(Clone, Copy, Default)]
pub(super) struct Seen {
    pub(super) times: usize,
    pub(super) subjects: usize,
    last_subject: Option<u64>,
}

/// All samples of one subject must be counted in a row.
pub(super) struct Tally<K>(BTreeMap<K, Seen>);

impl<K: Ord> Tally<K> {
    pub(super) fn new() -> Self {
        Self(BTreeMap::new())
    }

    pub(super) fn add(&mut self, key: K, subject: u64) {
        let seen = self.0.entry(key).or_default();
        seen.times += 1;
        seen.subjects += usize::from(seen.last_subject.replace(subject) != Some(subject));
    }

    pub(super) fn seen(&self, key: &K) -> Seen {
        self.0.get(key).copied().unwrap_or_default()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&K, Seen)> {
        self.0.iter().map(|(key, &seen)| (key, seen))
    }
}
