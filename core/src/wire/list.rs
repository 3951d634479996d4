//! `split3`: each copy of a token gives way to its name, and one header lists the tokens.
//!
//! ```text
//! cookie: theme=dark; session=split3.CJz-Y3aP7Nu6s_z_
//! x-jwt-packed: 3 <data> +<data to keep> #<name of a kept token>
//! ```
//!
//! A marker counts only if its name is that of a listed token, so an application's look-alike is
//! left alone. Places are not listed, so a proxy may move, drop or add cookies.

use super::header::{COOKIE, Header, PACKED, values};
use super::{name::Name, span::Span};

pub(crate) const START: &[u8] = b"3";
pub(crate) const TO_KEEP: &[u8] = b"+";
pub(crate) const KEPT: &[u8] = b"#";
pub(crate) const MARKER_PREFIX: &[u8] = b"split3.";
pub(crate) const MAX_TOKENS: usize = 8;

/// The entries, if the request has a list. No `<data>` has a space.
pub(crate) fn find<'a>(request: &[Header<'a>]) -> Option<&'a [u8]> {
    values(request, PACKED).find_map(|value| value.strip_prefix(START)?.strip_prefix(b" "))
}

/// All that looks like a marker, each with its name.
pub(crate) fn markers<'a>(request: &[Header<'a>]) -> impl Iterator<Item = (Span<'a>, Name)> {
    Span::values(request).filter(|value| may_hold_markers(value.name)).flat_map(|value| {
        memchr::memchr_iter(b'.', value.text).filter_map(move |dot| {
            let start = (dot + 1).checked_sub(MARKER_PREFIX.len())?;
            let text = value.text.get(start..dot + 1 + Name::TEXT_LEN)?;
            Some((Span { start, text, ..value }, Name::parse(text.strip_prefix(MARKER_PREFIX)?)?))
        })
    })
}

pub(super) fn may_hold_markers(header: &[u8]) -> bool {
    !header.starts_with(b":") && header != PACKED.as_bytes()
}

/// A token's padding could end a cookie's name, and so make another cookie of it.
pub(super) fn may_stand_in(header: &[u8], token: &[u8]) -> bool {
    header != COOKIE.as_bytes() || !token.contains(&b'=')
}
