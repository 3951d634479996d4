//! Running sums, and the means that the report gives of them.

use std::ops::AddAssign;

use serde::Serialize;

#[derive(Clone, Copy, Serialize)]
pub(crate) struct Hpack {
    pub(crate) token_bytes: f64,
    pub(crate) hit_rate: f64,
    pub(crate) churn_bytes: f64,
}

/// Running sums for an [`Hpack`].
#[derive(Clone, Copy, Default)]
pub(crate) struct Totals {
    pub(crate) bytes: u64,
    pub(crate) evicted_bytes: u64,
    pub(crate) hits: u64,
}

impl Totals {
    /// Means over the requests with a token, after taking `baseline_bytes` off.
    pub(crate) fn means(self, baseline_bytes: u64, tokens: u64) -> Hpack {
        Hpack {
            token_bytes: mean(self.bytes.saturating_sub(baseline_bytes), tokens),
            hit_rate: mean(self.hits, tokens),
            churn_bytes: mean(self.evicted_bytes, tokens),
        }
    }
}

/// A header or an issuer with its tokens, or a claim with its part of them.
#[derive(Serialize)]
pub(crate) struct Share {
    /// `None` gathers all whose names are withheld.
    pub(crate) name: Option<String>,
    pub(crate) requests: u64,
    pub(crate) mean_length: f64,
}

/// Running sums for a [`Share`].
#[derive(Default)]
pub(crate) struct Weight {
    pub(crate) count: u64,
    pub(crate) length: u64,
}

impl Weight {
    pub(crate) fn add(&mut self, length: usize) {
        *self += &Self { count: 1, length: length as u64 };
    }

    pub(crate) fn mean_length(&self) -> f64 {
        mean(self.length, self.count)
    }

    pub(crate) fn share(&self, name: Option<String>) -> Share {
        Share { name, requests: self.count, mean_length: self.mean_length() }
    }
}

impl AddAssign<&Self> for Weight {
    fn add_assign(&mut self, other: &Self) {
        self.count += other.count;
        self.length += other.length;
    }
}

pub(crate) fn mean(sum: u64, count: u64) -> f64 {
    rounded(sum as f64 / count.max(1) as f64)
}

/// To four decimals.
pub(crate) fn rounded(number: f64) -> f64 {
    (number * 1e4).round() / 1e4
}
