//! Where in a request a token is, or the marker that has taken its place.

use alloc::{borrow::Cow, string::String, vec::Vec};

use super::{Edit, Header, NAMED_PREFIX, values};

pub(crate) const AUTHORIZATION: &str = "authorization";

/// A header, and a range in its value.
#[derive(Clone, Copy)]
pub(crate) struct Location<'a> {
    pub(crate) header: &'a str,
    before: &'a [u8],
    text: &'a [u8],
    after: &'a [u8],
}

impl<'a> Location<'a> {
    /// For a token that came with no credential header.
    pub(crate) const NEW_BEARER: Self =
        Self { header: AUTHORIZATION, before: b"Bearer ", text: &[], after: &[] };

    /// All of a value but its scheme, if it has one.
    pub(crate) fn credential(header: &'a str, value: &'a [u8]) -> Self {
        let word = value
            .iter()
            .take(LONGEST_SCHEME)
            .take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'-')
            .count();
        let spaces = value.iter().skip(word).take_while(|&&byte| byte == b' ').count();
        let (before, text) =
            value.split_at_checked(word + spaces).filter(|_| spaces > 0).unwrap_or((&[], value));
        Self { header, before, text, after: &[] }
    }

    /// One for each copy of the header.
    pub(crate) fn all_in(request: &[Header<'a>], header: &'a str) -> impl Iterator<Item = Self> {
        values(request, header).map(move |value| Self::credential(header, value))
    }

    pub(crate) fn credentials(
        request: &[Header<'a>],
        headers: &'a [String],
    ) -> impl Iterator<Item = Self> {
        headers.iter().flat_map(|header| Self::all_in(request, header))
    }

    pub(crate) fn in_authorization(request: &[Header<'a>]) -> impl Iterator<Item = Self> {
        Self::all_in(request, AUTHORIZATION)
    }

    pub(crate) fn text(self) -> &'a [u8] {
        self.text
    }

    /// Whether its token may travel in side headers, or as a name alone.
    pub(crate) fn takes_names(self) -> bool {
        is_never_indexed(self.header.as_bytes())
    }

    /// Looser than the ingress filter's reading, since HTTP/1.1 trims a value on the way there.
    pub(crate) fn may_hold_name(self) -> bool {
        let trimmed = Self::credential(self.header, self.text.trim_ascii_start());
        trimmed.text.starts_with(NAMED_PREFIX)
    }

    /// The edit that puts what `write` appends in this place, and the length of that.
    pub(crate) fn replace<E>(
        self,
        write: impl FnOnce(&mut Vec<u8>) -> Result<(), E>,
    ) -> Result<(Edit, usize), E> {
        let mut value = Vec::with_capacity(self.before.len() + USUAL_MARKER_LEN);
        value.extend_from_slice(self.before);
        write(&mut value)?;
        let len = value.len() - self.before.len();
        value.extend_from_slice(self.after);
        let name = match self.header {
            AUTHORIZATION => Cow::Borrowed(AUTHORIZATION),
            other => Cow::Owned(other.into()),
        };
        Ok((Edit::set(name, value), len))
    }
}

/// HPACK encoders keep this header out of their table. Any other needs no side header to get in.
pub(crate) fn is_never_indexed(header: &[u8]) -> bool {
    header == AUTHORIZATION.as_bytes()
}

const LONGEST_SCHEME: usize = 32;
const USUAL_MARKER_LEN: usize = 24;
