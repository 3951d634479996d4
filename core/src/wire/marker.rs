//! The markers that take a token's place.

use super::name::Name;

pub(crate) const BARE_MARKER: &[u8] = b"split1";
pub(crate) const INLINE_PREFIX: &[u8] = b"split1.";
pub(crate) const NAMED_PREFIX: &[u8] = b"split2.";

/// What stands where a token was.
#[derive(Clone, Copy)]
pub enum Marker<'a> {
    /// `split1`: the token is in side headers. Every token looks alike in this form.
    Bare,
    /// `split1.<data>`.
    Inline(&'a [u8]),
    /// `split2.<name>`: the token is in side headers, or the receiver holds it.
    Named(&'a [u8]),
    /// `split3` and so on, with or without data.
    OtherVersion,
}

impl<'a> Marker<'a> {
    /// `None` unless all of `token` is one.
    pub fn parse(token: &'a [u8]) -> Option<Self> {
        let rest = token.strip_prefix(b"split")?;
        match rest.split_at_checked(rest.iter().take_while(|byte| byte.is_ascii_digit()).count())? {
            (b"1", []) => Some(Self::Bare),
            (b"1", [b'.', data @ ..]) => Some(Self::Inline(data)),
            (b"2", [b'.', name @ ..]) => Some(Self::Named(name)),
            ([_, ..], [] | [b'.', ..]) => Some(Self::OtherVersion),
            _ => None,
        }
    }

    /// Whether it begins with the name of this token.
    pub fn names(self, token: &[u8]) -> bool {
        matches!(self, Self::Named(name) if name.starts_with(&Name::of(token).text()))
    }
}
