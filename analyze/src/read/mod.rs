//! What the traffic is like today. Each request's [`tokens`] go into the [`census`].

pub(crate) mod census;
pub(crate) mod jwt;
pub(crate) mod sums;
pub(crate) mod tally;
pub(crate) mod tokens;
pub(crate) mod words;
