//! The compact JWS form: three base64url segments.

use core::iter;

use base64::Engine;

use crate::SplitError;

/// No configuration splits or rejoins a longer token.
pub(crate) const MAX_TOKEN_LEN: usize = 1 << 20;

pub(crate) struct Segments<'a> {
    pub(crate) header: &'a [u8],
    pub(crate) payload: &'a [u8],
    pub(crate) signature: &'a [u8],
}

impl<'a> Segments<'a> {
    /// Looks at the shape only. Other secrets must stay where HPACK never indexes them.
    pub(crate) fn parse(token: &'a [u8]) -> Result<Self, SplitError> {
        if token.len() > MAX_TOKEN_LEN {
            return Err(SplitError::TooLarge);
        }
        let segments = || {
            let mut dots = memchr::memchr_iter(b'.', token);
            let (Some(first), Some(second), None) = (dots.next(), dots.next(), dots.next()) else {
                return None;
            };
            Some(Self {
                header: token.get(..first)?,
                payload: token.get(first + 1..second)?,
                signature: token.get(second + 1..)?,
            })
        };
        starts_object(token).then(segments).flatten().ok_or(SplitError::NotJwt)
    }
}

/// The ways that base64 spells `{` followed by white space or a quote.
pub(crate) fn starts_object(segment: &[u8]) -> bool {
    matches!(segment, [b'e', b'w' | b'y', ..])
}

/// The strings in the first member of this name in a token's text: its value, or those of its list.
pub(crate) fn strings_of<'a>(text: &'a [u8], name: &[u8; 3]) -> impl Iterator<Item = &'a [u8]> {
    let [a, b, c] = *name;
    let value = text.windows(5).enumerate().find_map(|(start, window)| {
        let rest = (*window == [b'"', a, b, c, b'"']).then(|| text.get(start + 5..))??;
        rest.trim_ascii_start().strip_prefix(b":").map(<[u8]>::trim_ascii_start)
    });
    let list = value.and_then(|value| value.strip_prefix(b"["));
    let mut next = list.or(value);
    iter::from_fn(move || {
        let inside = next?.trim_ascii_start().strip_prefix(b"\"")?;
        let (string, rest) = inside.split_at_checked(memchr::memchr(b'"', inside)?)?;
        next = list.and(rest.get(1..)?.trim_ascii_start().strip_prefix(b","));
        Some(string)
    })
}

/// Decodes only what [`encode`] gives back exactly: no stray bits, and full padding or none.
pub(crate) fn decode(segment: &[u8], out: &mut [u8]) -> Result<usize, SplitError> {
    engine(segment.ends_with(b"=")).decode_slice(segment, out).map_err(|_| SplitError::Inexact)
}

/// `out` must have room for [`encoded_len`] bytes, which is the number returned.
pub(crate) fn encode(bytes: &[u8], padded: bool, out: &mut [u8]) -> usize {
    engine(padded).encode_slice(bytes, out).unwrap_or_default()
}

pub(crate) fn encoded_len(bytes: &[u8], padded: bool) -> usize {
    if padded { bytes.len().div_ceil(3) * 4 } else { (bytes.len() * 4).div_ceil(3) }
}

#[cfg(all(feature = "simd", any(target_arch = "x86_64", target_arch = "aarch64")))]
fn engine(padded: bool) -> &'static impl Engine {
    extern crate std;
    use std::sync::LazyLock;

    use base64::engine::{
        Simd,
        general_purpose::{NO_PAD, PAD},
    };

    static ENGINES: LazyLock<[Simd; 2]> = LazyLock::new(|| [PAD, NO_PAD].map(Simd::url_safe));
    let [with_padding, without] = &*ENGINES;
    if padded { with_padding } else { without }
}

#[cfg(not(all(feature = "simd", any(target_arch = "x86_64", target_arch = "aarch64"))))]
fn engine(padded: bool) -> &'static impl Engine {
    use base64::engine::general_purpose::{URL_SAFE, URL_SAFE_NO_PAD};

    if padded { &URL_SAFE } else { &URL_SAFE_NO_PAD }
}
