//! A hash table of small values, with a bound on every search.

use alloc::{vec, vec::Vec};

use super::{heap_bytes, work};

/// The default value marks a free slot. A value holds its own key, so a search reads one cache line.
pub(super) struct Table<T>(Vec<T>);

impl<T: Copy + Default + PartialEq> Table<T> {
    pub(super) fn with_room_for(count: usize) -> Self {
        Self(vec![T::default(); count * 3 / 2 + MAX_PROBES])
    }

    /// Keys can be chosen to collide, so one that finds no slot nearby is left out.
    pub(super) fn insert(&mut self, hash: u64, value: T) {
        let first = self.first_slot(hash);
        let mut nearby = self.0.iter_mut().skip(first).take(MAX_PROBES);
        nearby.find(|slot| **slot == T::default()).into_iter().for_each(|slot| *slot = value);
    }

    #[inline(always)]
    pub(super) fn find(&self, hash: u64, is_it: impl Fn(T) -> bool) -> Option<T> {
        let nearby: &[T; MAX_PROBES] = self.0.get(self.first_slot(hash)..)?.first_chunk()?;
        let taken = nearby.iter().copied().take_while(|&value| value != T::default());
        taken.inspect(|_| work::count(1)).find(|&value| is_it(value))
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.0)
    }

    #[inline(always)]
    fn first_slot(&self, hash: u64) -> usize {
        (((hash >> 32) * (self.0.len() - MAX_PROBES) as u64) >> 32) as usize
    }
}

/// Fibonacci hashing, under which consecutive keys seldom collide. The high bits are the best.
#[inline(always)]
pub(crate) fn hash(key: u64) -> u64 {
    key.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

const MAX_PROBES: usize = 24;
