//! `split3`: each copy of a token gives way to its name, and one header lists the tokens.
//!
//! ```text
//! cookie: theme=dark; session=split3.CJz-Y3aP7Nu6s_z_
//! x-jwt-packed: 3 <data> +<data to keep> #<name of a kept token>
//! ```
//!
//! A marker counts only if its name is that of a listed token, so an application's look-alike is
//! left alone. Places are not listed, so a proxy may move, drop or add cookies.

use alloc::{borrow::Cow, string::String, vec::Vec};
use core::ops::Range;

use super::{
    Edit, Header, Name, OFFER, PACKED,
    search::{may_hold_markers, may_stand_in},
    values,
};
use crate::JoinError;

pub(crate) const WORD: &str = "split3";
pub(crate) const START: &[u8] = b"3";
pub(crate) const TO_KEEP: u8 = b'+';
pub(crate) const KEPT: u8 = b'#';
pub(crate) const MARKER_LEN: usize = PREFIX.len() + Name::TEXT_LEN;
pub(crate) const MAX_TOKENS: usize = 8;
const PREFIX: &[u8] = b"split3.";

/// A range of one header's value, and what takes its place.
pub(crate) struct Swap<'a> {
    pub(crate) header: usize,
    pub(crate) range: Range<usize>,
    pub(crate) text: &'a [u8],
}

/// The entries, if the request has a list. No `<data>` has a space.
pub(crate) fn find<'a>(request: &[Header<'a>]) -> Option<&'a [u8]> {
    values(request, PACKED).find_map(|value| value.strip_prefix(START)?.strip_prefix(b" "))
}

pub(crate) fn marker(name: Name) -> Vec<u8> {
    [PREFIX, &name.text()].concat()
}

/// All that looks like a marker: its header's position, its range and its name.
pub(crate) fn markers(request: &[Header<'_>]) -> impl Iterator<Item = (usize, Range<usize>, Name)> {
    let headers = request.iter().enumerate().filter(|(_, (name, _))| may_hold_markers(name));
    headers.flat_map(|(header, (_, value))| {
        memchr::memchr_iter(b'.', value).filter_map(move |dot| {
            let range = (dot + 1).checked_sub(PREFIX.len())?..dot + 1 + Name::TEXT_LEN;
            let name = Name::parse(value.get(range.clone())?.strip_prefix(PREFIX)?)?;
            Some((header, range, name))
        })
    })
}

/// Puts each token where its marker is, unless they would take over `max_len` in all.
pub(crate) fn restoring<'a>(
    request: &[Header<'_>],
    tokens: &[(Name, &'a [u8])],
    max_len: usize,
) -> Result<Vec<Swap<'a>>, JoinError> {
    let (mut swaps, mut room) = (Vec::<Swap<'_>>::new(), max_len);
    for (header, range, name) in markers(request) {
        let is_free =
            swaps.last().is_none_or(|last| (last.header, last.range.end) <= (header, range.start));
        let fits = |token| request.get(header).is_some_and(|(name, _)| may_stand_in(name, token));
        let listed = tokens.iter().find(|&&(other, token)| other == name && is_free && fits(token));
        if let Some(&(_, text)) = listed {
            room = room.checked_sub(text.len()).ok_or(JoinError::TooLarge)?;
            swaps.push(Swap { header, range, text });
        }
    }
    Ok(swaps)
}

/// Envoy lets no dynamic module write an empty value, so such a header cannot be set again.
pub(crate) fn can_keep_order(request: &[Header<'_>]) -> bool {
    request.iter().all(|(_, value)| !value.is_empty())
}

/// The edits that make these swaps. Those of one header must be in order.
///
/// Envoy moves a header to the end as it sets it, and drops its other copies. So every header from
/// the first that changes is set again, and they keep their order.
pub(crate) fn edits(request: &[Header<'_>], swaps: &[Swap<'_>]) -> Vec<Edit> {
    let mut first = swaps.iter().map(|swap| swap.header).min().unwrap_or(request.len());
    for (position, (name, _)) in request.iter().enumerate().take(first).rev() {
        if request.iter().skip(first).any(|(later, _)| later == name) {
            first = position;
        }
    }
    let is_ours = |name: &[u8]| [PACKED, OFFER].iter().any(|ours| ours.as_bytes() == name);
    // If something on the way has added an empty one, it is better out of order than lost.
    let must_stay = |name: &[u8]| {
        let mut copies = request.iter().enumerate().filter(|(_, (other, _))| *other == name);
        copies.clone().any(|(_, (_, value))| value.is_empty())
            && copies.all(|(position, _)| swaps.iter().all(|swap| swap.header != position))
    };
    let has_empty = !can_keep_order(request);
    let again = request.iter().enumerate().skip(first);
    let again = again.filter(|(_, (name, _))| !(is_ours(name) || has_empty && must_stay(name)));
    let edit = |(position, &(name, old)): (usize, &Header<'_>)| {
        let swaps = swaps.iter().filter(|swap| swap.header == position);
        let added: usize = swaps.clone().map(|swap| swap.text.len()).sum();
        let (mut value, mut done) = (Vec::with_capacity(old.len() + added), 0);
        for Swap { range, text, .. } in swaps {
            value.extend_from_slice(old.get(done..range.start).unwrap_or_default());
            value.extend_from_slice(text);
            done = range.end;
        }
        value.extend_from_slice(old.get(done..).unwrap_or_default());
        Edit::set(Cow::Owned(String::from_utf8_lossy(name).into_owned()), value)
    };
    again.map(edit).collect()
}
