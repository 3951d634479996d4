//! The compact JWS form: three base64url segments.

use alloc::vec::Vec;
use core::iter;

use base64_simd::{Base64, URL_SAFE, URL_SAFE_NO_PAD};
use memchr::{memchr, memchr_iter};
use subtle::ConstantTimeEq;
use xxhash_rust::xxh64::xxh64;

use crate::codec::{class::Class, word};
use crate::error::{CompressError, RestoreError};

/// No configuration compresses or restores a longer token.
pub(crate) const MAX_TOKEN_LEN: usize = 1 << 20;

pub(crate) struct Segments<'a> {
    pub(crate) header: &'a [u8],
    pub(crate) payload: &'a [u8],
    pub(crate) signature: &'a [u8],
}

impl<'a> Segments<'a> {
    /// Looks at the shape only. Other secrets must stay where HPACK never indexes them.
    pub(crate) fn parse(token: &'a [u8]) -> Result<Self, CompressError> {
        let has_no_more = |it: &Self| !word::contains(it.payload, b'.');
        Some(Self::by_outer_dots(token)?).filter(has_no_more).ok_or(CompressError::NotJwt)
    }

    /// The same without reading the payload, for a caller that will decode it.
    pub(crate) fn by_outer_dots(token: &'a [u8]) -> Result<Self, CompressError> {
        if token.len() > MAX_TOKEN_LEN {
            return Err(CompressError::TooLarge);
        }
        let mut dots = memchr_iter(b'.', if starts_object(token) { token } else { &[] });
        let (first, last) = dots.next().zip(dots.next_back()).ok_or(CompressError::NotJwt)?;
        let ranges = [0..first, first + 1..last, last + 1..token.len()];
        let [header, payload, signature] = ranges.map(|it| token.get(it).unwrap_or_default());
        Ok(Self { header, payload, signature })
    }
}

/// A quick hash of the end of a token or of its packed data, where the signature is. It finds
/// things and proves nothing.
pub(crate) fn fingerprint(text: &[u8], seed: u64) -> u64 {
    xxh64(text.last_chunk::<24>().map_or(text, |end| end), seed)
}

/// Compares two tokens, and does not tell by its speed where they differ. A word at a time, since
/// each step is opaque to the compiler.
pub(crate) fn is_same(a: &[u8], b: &[u8]) -> bool {
    let ((a_words, a_rest), (b_words, b_rest)) = (a.as_chunks(), b.as_chunks());
    let words = a_words.iter().zip(b_words);
    // Most pairs are one place twice, or have other signatures.
    core::ptr::eq(a, b)
        || (a.len(), fingerprint(a, 0)) == (b.len(), fingerprint(b, 0))
            && bool::from(words.fold(a_rest.ct_eq(b_rest), |same, (&a, &b)| {
                same & u64::from_ne_bytes(a).ct_eq(&u64::from_ne_bytes(b))
            }))
}

/// The ways that base64 spells `{` followed by white space or a quote.
pub(crate) fn starts_object(segment: &[u8]) -> bool {
    matches!(segment, [b'e', b'w' | b'y', ..])
}

pub(crate) fn is_base64url(byte: u8) -> bool {
    Class::of(byte).is(Class::BASE64_URL)
}

/// The strings in the first member of this name in a token's text: its value, or those of its list.
pub(crate) fn strings_of<'a>(text: &'a [u8], name: &[u8; 3]) -> impl Iterator<Item = &'a [u8]> {
    let [a, b, c] = *name;
    let value = word::places_of([b'"', a], text).find_map(|place| {
        let rest = text.get(place..)?.strip_prefix(&[b'"', a, b, c, b'"'])?;
        rest.trim_ascii_start().strip_prefix(b":").map(<[u8]>::trim_ascii_start)
    });
    let list = value.and_then(|value| value.strip_prefix(b"["));
    let mut next = list.or(value);
    iter::from_fn(move || {
        let inside = next?.trim_ascii_start().strip_prefix(b"\"")?;
        let (string, rest) = inside.split_at_checked(memchr(b'"', inside)?)?;
        next = list.and(rest.get(1..)?.trim_ascii_start().strip_prefix(b","));
        Some(string)
    })
}

/// Appends only what [`assemble`] gives back exactly: no stray bits, and full padding or none.
pub(crate) fn decode(segment: &[u8], out: &mut Vec<u8>) -> Result<(), CompressError> {
    engine(segment.ends_with(b"=")).decode_append(segment, out).map_err(|_| CompressError::Inexact)
}

/// One of the three segments of a token that is being restored.
pub(crate) enum Segment<'a> {
    Encoded(&'a [u8]),
    Decoded { bytes: &'a [u8], is_padded: bool },
}

/// The token, unless it would be longer than `max_len`.
pub(crate) fn assemble(
    segments: &[Segment<'_>; 3],
    max_len: usize,
) -> Result<Vec<u8>, RestoreError> {
    let len_of = |segment: &Segment<'_>| match *segment {
        Segment::Encoded(text) => text.len(),
        Segment::Decoded { bytes, is_padded } => engine(is_padded).encoded_length(bytes.len()),
    };
    let len = segments.iter().map(len_of).sum::<usize>() + 2;
    let mut token =
        (len <= max_len).then(|| Vec::with_capacity(len)).ok_or(RestoreError::TooLarge)?;
    for (position, segment) in segments.iter().enumerate() {
        token.extend((position > 0).then_some(b'.'));
        match *segment {
            Segment::Encoded(text) => token.extend_from_slice(text),
            Segment::Decoded { bytes, is_padded } => {
                engine(is_padded).encode_append(bytes, &mut token)
            }
        }
    }
    Ok(token)
}

fn engine(is_padded: bool) -> &'static Base64 {
    if is_padded { &URL_SAFE } else { &URL_SAFE_NO_PAD }
}
