//! A hash table of small values, with a bound on every search.

use alloc::{vec, vec::Vec};

use super::{heap_bytes, prefetch, work};

/// The default value marks a free slot. A value holds its key, or enough of it to skip most others.
pub(super) struct Table<T> {
    slots: Vec<T>,
    /// The most that any value has needed.
    probes: usize,
}

impl<T: Copy + Default + PartialEq + Into<u64>> Table<T> {
    pub(super) fn with_room_for(count: usize) -> Self {
        Self { slots: vec![T::default(); count * 2 + MAX_PROBES], probes: 0 }
    }

    /// Keys can be chosen to collide, so one that finds no slot nearby is left out.
    pub(super) fn insert(&mut self, hash: u64, value: T) {
        let first = self.first_slot(hash);
        let mut nearby = self.slots.iter_mut().skip(first).zip(1..=MAX_PROBES);
        if let Some((slot, probes)) = nearby.find(|(slot, _)| **slot == T::default()) {
            (*slot, self.probes) = (value, self.probes.max(probes));
        }
    }

    #[inline(always)]
    pub(super) fn find<R>(&self, hash: u64, if_it: impl FnMut(T) -> Option<R>) -> Option<R> {
        let nearby = self.slots.get(self.first_slot(hash)..)?.get(..self.probes)?;
        let taken = nearby.iter().copied().take_while(|&value| value != T::default());
        taken.inspect(|_| work::count(1)).find_map(if_it)
    }

    pub(super) fn prefetch(&self) {
        prefetch(&self.slots, |&value| value);
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.slots)
    }

    #[inline(always)]
    fn first_slot(&self, hash: u64) -> usize {
        (((hash >> 32) * (self.slots.len() - MAX_PROBES) as u64) >> 32) as usize
    }
}

/// Fibonacci hashing, under which consecutive keys seldom collide. The high bits are the best.
#[inline(always)]
pub(crate) fn hash(key: u64) -> u64 {
    key.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

const MAX_PROBES: usize = 24;
