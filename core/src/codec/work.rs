//! Counts the work of packing, in tests and under the fuzzer. Elsewhere it compiles to nothing.
//!
//! A unit is a byte scanned, a word compared, or a node or slot visited.

#[cfg(all(test, not(target_arch = "wasm32")))]
pub(crate) use self::counted::so_far;
#[cfg(any(test, fuzzing))]
pub(crate) use self::counted::{Limit, count};

#[cfg(not(any(test, fuzzing)))]
#[inline(always)]
pub(crate) fn count(_units: usize) {}

#[cfg(any(test, fuzzing))]
mod counted {
    extern crate std;

    use core::cell::Cell;

    std::thread_local!(static UNITS: Cell<usize> = const { Cell::new(0) });

    pub(crate) fn count(units: usize) {
        UNITS.set(so_far() + units);
    }

    pub(crate) fn so_far() -> usize {
        UNITS.get()
    }

    /// Panics when dropped, if more was done in its lifetime than one token may take.
    pub(crate) struct Limit {
        start: usize,
        allowed: usize,
    }

    impl Limit {
        pub(crate) fn new(token_len: usize, dictionaries: usize) -> Self {
            Self { start: so_far(), allowed: token_len * A_BYTE + dictionaries * A_DICTIONARY }
        }
    }

    impl Drop for Limit {
        fn drop(&mut self) {
            let (done, allowed) = (so_far() - self.start, self.allowed);
            assert!(done <= allowed, "packing took {done} units of work, over {allowed}");
        }
    }

    const A_BYTE: usize = 40;
    const A_DICTIONARY: usize = 8192;
}
