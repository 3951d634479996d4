//! Counts the work of packing, in tests and under the fuzzer. Elsewhere it compiles to nothing.
//!
//! A unit is a byte scanned, a word compared, or a node or slot visited.

#[cfg(any(test, fuzzing))]
pub(crate) use self::counted::*;

#[cfg(not(any(test, fuzzing)))]
#[inline(always)]
pub(crate) fn count(_units: usize) {}

#[cfg(not(any(test, fuzzing)))]
pub(crate) fn limit(_token_len: usize, _dictionaries: usize) -> impl Sized {}

#[cfg(any(test, fuzzing))]
mod counted {
    extern crate std;

    use core::cell::Cell;

    std::thread_local!(pub(crate) static UNITS: Cell<usize> = const { Cell::new(0) });

    pub(crate) fn count(units: usize) {
        UNITS.set(UNITS.get() + units);
    }

    /// Panics when dropped, if more was done in its lifetime than one token may take.
    pub(crate) fn limit(token_len: usize, dictionaries: usize) -> impl Sized {
        Limit(UNITS.get() + token_len * A_BYTE + dictionaries * A_DICTIONARY)
    }

    struct Limit(usize);

    impl Drop for Limit {
        fn drop(&mut self) {
            assert!(UNITS.get() <= self.0, "packing took {} units too many", UNITS.get() - self.0);
        }
    }

    const A_BYTE: usize = 40;
    const A_DICTIONARY: usize = 8192;
}
