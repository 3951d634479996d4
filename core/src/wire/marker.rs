//! A credential header's value, and the markers that take a token's place in it.

pub(crate) const INLINE_PREFIX: &[u8] = b"split1.";
pub(crate) const NAMED_PREFIX: &[u8] = b"split2.";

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
    pub(crate) fn parse(token: &'a [u8]) -> Option<Self> {
        let rest = token.strip_prefix(b"split")?;
        match rest.split_at_checked(rest.iter().take_while(|byte| byte.is_ascii_digit()).count())? {
            (b"1", []) => Some(Self::Bare),
            (b"1", [b'.', data @ ..]) => Some(Self::Inline(data)),
            (b"2", [b'.', name @ ..]) => Some(Self::Named(name)),
            ([_, ..], [] | [b'.', ..]) => Some(Self::OtherVersion),
            _ => None,
        }
    }
}

const LONGEST_SCHEME: usize = 32;
