//! What the traffic is like today. Each request's [`tokens`] go into the [`census`].

pub(super) mod census;
pub(super) mod tally;
pub(super) mod tokens;
