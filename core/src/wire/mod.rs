//! What crosses the hop: header names, the markers that take a token's place, offers and answers.

mod answer;
mod ends;
mod lesson;
pub(crate) mod listing;
mod location;
mod marker;
mod name;
mod offer;
mod search;
pub(crate) mod status;
mod support;

use alloc::{borrow::Cow, vec::Vec};
use core::fmt;

pub(crate) use self::{
    answer::{Abilities, Answer, Keeping, Receipt, Terms},
    ends::{CallersView, hash_address},
    lesson::{Lesson, Piece, Progress},
    location::{AUTHORIZATION, Location, is_never_indexed},
    marker::{BARE_MARKER, INLINE_PREFIX, NAMED_PREFIX},
    name::Name,
    offer::Offer,
    search::{EVERY_HEADER, Embedded, Search},
    support::Support,
};
pub use self::{
    ends::{Ends, Identities},
    marker::Marker,
    search::tokens_in,
};

pub(crate) const PACKED: &str = "x-jwt-packed";
pub(crate) const PARTS: [&str; 3] = ["x-jwt-header", "x-jwt-payload", "x-jwt-sig"];
pub(crate) const OFFER: &str = "x-jwt-split-offer";
pub(crate) const ANSWER: &str = "x-jwt-split-answer";
pub(crate) const ERROR: &str = "x-jwt-split-error";

/// Envoy sets it on a request that it has redirected internally.
pub(crate) const REDIRECTED: &str = "x-envoy-original-url";

/// Whether a few more headers are sure to pass Envoy's default limits of 100 headers and 60 KiB,
/// even after later filters have added theirs.
pub(crate) fn has_room(header_count: usize, header_bytes: usize) -> bool {
    header_count <= 88 && header_bytes <= 59 * 1024
}

/// A name, in lower case, and a value.
pub type Header<'a> = (&'a [u8], &'a [u8]);

/// One change to a header list. Apply edits in the order given.
#[derive(Clone, Eq, PartialEq)]
pub struct Edit {
    /// The header's name, in lower case.
    pub name: Cow<'static, str>,
    /// The value that replaces all present ones, or `None` to remove them. For a host that
    /// [repeats headers](crate::host::Host::repeats_headers), a name's later edits in one list add
    /// their values instead.
    pub value: Option<Vec<u8>>,
}

impl Edit {
    /// Each edit, and whether its value is to be added to the header's others.
    pub fn steps(edits: &[Self]) -> impl Iterator<Item = (&Self, bool)> {
        edits.iter().enumerate().map(|(position, edit)| {
            (edit, edits.iter().take(position).any(|earlier| earlier.name == edit.name))
        })
    }

    pub(crate) fn set(name: impl Into<Cow<'static, str>>, value: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), value: Some(value.into()) }
    }

    pub(crate) fn remove(name: &'static str) -> Self {
        Self { name: name.into(), value: None }
    }
}

impl fmt::Debug for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Some(value) => write!(f, "set {} to {} bytes", self.name, value.len()),
            None => write!(f, "remove {}", self.name),
        }
    }
}

/// The values of the headers called `name`.
pub(crate) fn values<'a>(headers: &[Header<'a>], name: &str) -> impl Iterator<Item = &'a [u8]> {
    headers.iter().filter(move |(other, _)| *other == name.as_bytes()).map(|&(_, value)| value)
}

pub(crate) fn has(headers: &[Header<'_>], name: &str) -> bool {
    values(headers, name).next().is_some()
}
