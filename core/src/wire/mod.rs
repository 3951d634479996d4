//! What crosses the hop: the markers that take a token's place, offers and answers.

pub(crate) mod answer;
pub(crate) mod ends;
pub(crate) mod header;
pub(crate) mod list;
pub(crate) mod marker;
pub(crate) mod name;
pub(crate) mod offer;
pub(crate) mod search;
pub(crate) mod span;
pub(crate) mod swap;
pub(crate) mod terms;
