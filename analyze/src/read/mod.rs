//! What the traffic is like today. Each request's [`tokens`] go into the [`census`], and the headers
//! that they came in into the [`carriers`].

pub(crate) mod carriers;
pub(crate) mod census;
pub(crate) mod distinct;
pub(crate) mod jwt;
pub(crate) mod sums;
pub(crate) mod tally;
pub(crate) mod tokens;
pub(crate) mod words;
