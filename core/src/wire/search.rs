//! Finds signed JWTs anywhere in header values, in one pass.

use alloc::vec::Vec;
use core::iter;

use super::header::{AUTHORIZATION, Header};
use super::{list, span::Span};
use crate::jws::{Segments, is_base64url, starts_object};

/// Every copy of every token that a list could carry, in the headers that are searched.
///
/// None if the only one is all of `authorization`, which has smaller forms of its own.
pub(crate) fn anywhere<'a>(
    request: &[Header<'a>],
    is_searched: impl Fn(&[u8]) -> bool,
) -> Vec<Span<'a>> {
    let search = |in_authorization: bool| {
        let values = Span::values(request)
            .filter(move |value| value.is_in(AUTHORIZATION) == in_authorization)
            .filter(|value| list::may_hold_markers(value.name) && is_searched(value.name));
        let found = values.flat_map(|value| {
            tokens_in(value.text).map(move |(start, text)| Span { start, text, ..value })
        });
        found.filter(|token| list::may_stand_in(token.name, token.text))
    };
    let elsewhere: Vec<_> = search(false).take(MAX_PLACES).collect();
    let mut credentials = Span::credentials(request, AUTHORIZATION);
    let is_usual = credentials.next().is_none_or(|it| Segments::parse(it.text).is_ok());
    if elsewhere.is_empty() && is_usual && credentials.next().is_none() {
        return elsewhere;
    }
    // The credential comes first, so that no look-alikes can crowd it out.
    search(true).chain(elsewhere).take(MAX_PLACES).collect()
}

/// The signed JWTs that the filters find in a header's value, each with its start.
pub fn tokens_in(value: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    // A dot ends a segment, so no byte is read more than a few times.
    let searched = if value.len() < SHORTEST_TOKEN { &[] } else { value };
    let (mut dots, mut taken) = (memchr::memchr_iter(b'.', searched), 0);
    iter::from_fn(move || {
        dots.find_map(|dot| {
            let rest = value.get(dot + 1..).filter(|rest| starts_object(rest))?;
            let start = taken + header_start(value.get(taken..dot)?)?;
            let signature = rest.get(segment_len(rest)..)?.strip_prefix(b".")?;
            let signature_len = Some(segment_len(signature)).filter(|&len| len > 0)?;
            let end = value.len() - signature.len() + signature_len;
            let token = value.get(start..end).filter(|token| token.len() >= SHORTEST_TOKEN)?;
            taken = end;
            Some((start, token))
        })
    })
}

/// Where the JOSE header that ends `text` starts.
fn header_start(text: &[u8]) -> Option<usize> {
    let unpadded = text.strip_suffix(b"==").or_else(|| text.strip_suffix(b"=")).unwrap_or(text);
    let start = match unpadded.iter().rposition(|&byte| !is_base64url(byte)) {
        // The digits of an escape, as in `Bearer%20`.
        Some(percent) if unpadded.get(percent) == Some(&b'%') => percent + 3,
        other => other.map_or(0, |before| before + 1),
    };
    starts_object(unpadded.get(start..)?).then_some(start)
}

/// With its padding, if it has just what it needs.
fn segment_len(text: &[u8]) -> usize {
    let len = text.iter().take_while(|&&byte| is_base64url(byte)).count();
    let padding = text.get(len..len.next_multiple_of(4)).filter(|it| it.iter().all(|&b| b == b'='));
    len + padding.map_or(0, <[u8]>::len)
}

/// No shorter one repays its name.
const SHORTEST_TOKEN: usize = 96;
const MAX_PLACES: usize = 32;
