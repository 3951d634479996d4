//! Counts how often things are seen, and for how many subjects.

use core::hash::Hash;

use hashbrown::HashMap;

#[derive(Clone, Copy, Default)]
pub(super) struct Seen {
    times: u32,
    subjects: u32,
    last_subject: u64,
}

impl Seen {
    /// All samples of one subject must be counted in a row.
    pub(super) fn add(&mut self, subject: u64) {
        self.subjects += u32::from(self.times == 0 || self.last_subject != subject);
        (self.times, self.last_subject) = (self.times + 1, subject);
    }

    pub(super) fn times(self) -> usize {
        self.times as usize
    }

    pub(super) fn subjects(self) -> usize {
        self.subjects as usize
    }
}

pub(super) struct Tally<K>(HashMap<K, Seen>);

impl<K: Eq + Hash> Tally<K> {
    pub(super) fn new() -> Self {
        Self(HashMap::new())
    }

    pub(super) fn add(&mut self, key: K, subject: u64) {
        self.0.entry(key).or_default().add(subject);
    }

    /// With `max_keys` of them, only those go on being counted.
    pub(super) fn add_within(&mut self, max_keys: usize, key: K, subject: u64) {
        match self.0.len() < max_keys {
            true => self.add(key, subject),
            false => self.0.get_mut(&key).into_iter().for_each(|seen| seen.add(subject)),
        }
    }

    pub(super) fn seen(&self, key: &K) -> Seen {
        self.0.get(key).copied().unwrap_or_default()
    }

    /// In an order that differs from run to run.
    pub(super) fn iter(&self) -> impl Iterator<Item = (&K, Seen)> {
        self.0.iter().map(|(key, &seen)| (key, seen))
    }
}
