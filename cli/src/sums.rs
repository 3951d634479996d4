//! Counts and means that come out the same on every run.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use datasketches::theta::{ThetaSketch, ThetaSketchBuilder};

/// Counts distinct values exactly up to 65,536, and to within 1% past that.
pub(crate) fn distinct() -> ThetaSketch {
    ThetaSketchBuilder::default().lg_k(16).build().expect("a size that it allows")
}

/// The same on every run.
pub(crate) fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

pub(crate) fn mean(sum: u64, count: u64) -> f64 {
    rounded(sum as f64 / count.max(1) as f64)
}

/// To four decimals.
pub(crate) fn rounded(number: f64) -> f64 {
    (number * 1e4).round() / 1e4
}
