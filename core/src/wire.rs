//! Header names, and the markers that take a token's place.

use alloc::{borrow::Cow, vec::Vec};
use core::fmt;

pub(crate) const AUTHORIZATION: &str = "authorization";
pub(crate) const PACKED: &str = "x-jwt-packed";
pub(crate) const PARTS: [&str; 3] = ["x-jwt-header", "x-jwt-payload", "x-jwt-sig"];
pub(crate) const OFFER: &str = "x-jwt-split-offer";
pub(crate) const ANSWER: &str = "x-jwt-split-answer";
pub(crate) const ERROR: &str = "x-jwt-split-error";

pub(crate) const VERSION: &str = "split1";
pub(crate) const INLINE_PREFIX: &[u8] = b"split1.";
pub(crate) const PLAIN_OFFER: &[u8] = b"1";
/// Says that the [`PARTS`] headers are the filter's, should a route drop or replace the marker.
pub(crate) const PARTS_OFFER: &[u8] = b"parts";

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
    /// The value that replaces all present ones, or `None` to remove them.
    pub value: Option<Vec<u8>>,
}

impl Edit {
    pub(crate) fn set(name: impl Into<Cow<'static, str>>, value: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), value: Some(value.into()) }
    }

    pub(crate) fn remove(name: &'static str) -> Self {
        Self { name: name.into(), value: None }
    }

    /// Sets a configured header, without copying the name in the usual case.
    pub(crate) fn set_credential(name: &str, value: Vec<u8>) -> Self {
        match name {
            AUTHORIZATION => Self::set(AUTHORIZATION, value),
            _ => Self::set(Cow::Owned(name.into()), value),
        }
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

/// The value of a credential header.
#[derive(Clone, Copy)]
pub(crate) struct Credential<'a> {
    /// The scheme and the spaces after it; empty for a bare token.
    pub(crate) scheme: &'a [u8],
    pub(crate) token: &'a [u8],
}

impl<'a> Credential<'a> {
    pub(crate) fn parse(value: &'a [u8]) -> Self {
        let word = value
            .iter()
            .take(LONGEST_SCHEME)
            .take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'-')
            .count();
        let spaces = value.iter().skip(word).take_while(|&&byte| byte == b' ').count();
        match value.split_at_checked(word + spaces) {
            Some((scheme, token)) if spaces > 0 => Self { scheme, token },
            _ => Self { scheme: &[], token: value },
        }
    }
}

/// What stands where a token was.
pub(crate) enum Marker<'a> {
    /// `split1`: the token is in side headers.
    Bare,
    /// `split1.<data>`.
    Inline(&'a [u8]),
    /// `split2` and so on, with or without data.
    OtherVersion,
}

impl<'a> Marker<'a> {
    pub(crate) fn parse(token: &'a [u8]) -> Option<Self> {
        let rest = token.strip_prefix(b"split")?;
        match rest.split_at_checked(rest.iter().take_while(|byte| byte.is_ascii_digit()).count())? {
            (b"1", []) => Some(Self::Bare),
            (b"1", [b'.', data @ ..]) => Some(Self::Inline(data)),
            ([_, ..], [] | [b'.', ..]) => Some(Self::OtherVersion),
            _ => None,
        }
    }
}

const LONGEST_SCHEME: usize = 32;
