//! The headers that the filters know, and edits to a list of headers.

use alloc::{borrow::Cow, vec::Vec};
use core::fmt;

/// HPACK encoders keep it out of their table. Any other header needs no side header to get in.
pub(crate) const AUTHORIZATION: &str = "authorization";
pub(crate) const COOKIE: &str = "cookie";
pub(crate) const PACKED: &str = "x-jwt-packed";
pub(crate) const PARTS: [&str; 3] = ["x-jwt-header", "x-jwt-payload", "x-jwt-sig"];
pub(crate) const OFFER: &str = "x-jwt-split-offer";
pub(crate) const ANSWER: &str = "x-jwt-split-answer";
pub(crate) const ERROR: &str = "x-jwt-split-error";
/// Envoy sets it on a request that it has redirected internally.
pub(crate) const REDIRECTED: &str = "x-envoy-original-url";

/// A name, in lower case, and a value.
pub type Header<'a> = (&'a [u8], &'a [u8]);

/// One change to a header list. Apply edits in the order given, as [`Edit::steps`] has them.
#[derive(Clone, Eq, PartialEq)]
pub struct Edit {
    /// The header's name, in lower case.
    pub name: Cow<'static, str>,
    /// The value that replaces all present ones, or `None` to remove them.
    pub value: Option<Vec<u8>>,
}

impl Edit {
    /// Each edit, and whether its value is to be added to the header's others. That is so for all
    /// but the first edit of each name.
    pub fn steps(edits: &[Self]) -> impl Iterator<Item = (&Self, bool)> {
        edits.iter().enumerate().map(|(position, edit)| {
            (edit, edits.iter().take(position).any(|earlier| earlier.name == edit.name))
        })
    }

    pub(crate) fn set(name: &'static str, value: impl Into<Vec<u8>>) -> Self {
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

/// How many headers there are, and how many bytes of names and values.
pub(crate) fn size(headers: &[Header<'_>]) -> (usize, usize) {
    (headers.len(), headers.iter().map(|(name, value)| name.len() + value.len()).sum())
}

/// Whether a few more headers are sure to pass Envoy's default limits of 100 headers and 60 KiB,
/// even after later filters have added theirs.
pub(crate) fn has_room((count, bytes): (usize, usize)) -> bool {
    count <= 88 && bytes <= 59 * 1024
}
