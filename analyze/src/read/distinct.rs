//! Counts distinct values in bounded memory.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

/// Exact up to a limit. Past it, keeps a random share of the hashes and scales their count.
#[derive(Default)]
pub(crate) struct Distinct {
    hashes: HashSet<u64>,
    /// Only hashes that end in this many zero bits are kept.
    zero_bits: u32,
}

impl Distinct {
    pub(crate) fn add(&mut self, value: impl Hash) {
        let hash = hash(value);
        if hash.trailing_zeros() >= self.zero_bits {
            self.hashes.insert(hash);
        }
        if self.hashes.len() > EXACT_UP_TO {
            self.zero_bits += 1;
            self.hashes.retain(|hash| hash.trailing_zeros() >= self.zero_bits);
        }
    }

    pub(crate) fn count(&self) -> u64 {
        (self.hashes.len() as u64) << self.zero_bits
    }

    pub(crate) fn is_exact(&self) -> bool {
        self.zero_bits == 0
    }
}

/// The same on every run, so that results repeat.
pub(crate) fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

const EXACT_UP_TO: usize = 500_000;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_exact_up_to_the_limit_and_within_one_percent_past_it() {
        let mut distinct = Distinct::default();
        (0..1000).chain(0..1000).for_each(|value| distinct.add(value));
        assert_eq!((distinct.count(), distinct.is_exact()), (1000, true));

        (0..1_200_000).for_each(|value| distinct.add(value));
        assert!(!distinct.is_exact() && distinct.hashes.len() <= EXACT_UP_TO);
        assert!(distinct.count().abs_diff(1_200_000) < 12_000);
    }
}
