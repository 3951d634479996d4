//! What an attempt leaves for the next one, which gets the headers as this one left them.
//!
//! The note lives and dies with the request, so the filter holds no token for it, and nothing that
//! a client sends can be mistaken for the filter's own work.

use alloc::{borrow::Cow, vec::Vec};

use xxhash_rust::xxh64::xxh64;

use crate::{
    Edit, Header,
    host::Place,
    wire::{Name, OFFER, PACKED, has, listing, values},
};

/// The place and the attempt, then for each header that `edits` set: its name, a hash of its new
/// value, and its old value.
pub(super) fn write(place: Place, attempt: u64, headers: &[Header<'_>], edits: &[Edit]) -> Vec<u8> {
    let old_value = |edit: &Edit| values(headers, &edit.name).next().unwrap_or_default();
    let len: usize = edits.iter().map(|edit| edit.name.len() + old_value(edit).len() + 16).sum();
    let mut note = Vec::with_capacity(9 + len);
    note.push(code(place));
    note.extend(attempt.to_le_bytes());
    for edit in edits {
        let Some(new_value) = &edit.value else { continue };
        put(&mut note, edit.name.as_bytes());
        note.extend(xxh64(new_value, 0).to_le_bytes());
        put(&mut note, old_value(edit));
    }
    note
}

/// The same for a request with a list: an empty name, and then each token's name and text.
pub(super) fn write_listed(place: Place, attempt: u64, tokens: &[(Name, &[u8])]) -> Vec<u8> {
    let mut note = write(place, attempt, &[], &[]);
    note.reserve(tokens.iter().map(|(_, token)| token.len() + 32).sum());
    put(&mut note, b"");
    for (name, token) in tokens {
        put(&mut note, &name.text());
        put(&mut note, token);
    }
    note
}

pub(super) fn is_from(place: Place, note: &[u8]) -> bool {
    note.first() == Some(&code(place))
}

pub(super) fn attempt(note: &[u8]) -> Option<u64> {
    Some(u64::from_le_bytes(*note.get(1..)?.first_chunk()?))
}

/// Puts back each header that still has the value that was written: a route may have removed or
/// replaced one since. Any offer goes too.
pub(super) fn undo(note: &[u8], headers: &[Header<'_>]) -> Option<Vec<Edit>> {
    let rest = note.get(9..)?;
    let mut edits = match rest.strip_prefix(&[0; 4]) {
        Some(tokens) => undo_list(tokens, headers)?,
        None => undo_edits(rest, headers)?,
    };
    edits.extend(has(headers, OFFER).then(|| Edit::remove(OFFER)));
    Some(edits)
}

fn undo_list(mut rest: &[u8], headers: &[Header<'_>]) -> Option<Vec<Edit>> {
    let mut tokens = Vec::new();
    while !rest.is_empty() {
        tokens.push((Name::parse(take(&mut rest)?)?, take(&mut rest)?));
    }
    let mut edits =
        listing::edits(headers, &listing::restoring(headers, &tokens, usize::MAX).ok()?);
    edits.extend(has(headers, PACKED).then(|| Edit::remove(PACKED)));
    Some(edits)
}

fn undo_edits(mut rest: &[u8], headers: &[Header<'_>]) -> Option<Vec<Edit>> {
    let mut edits = Vec::new();
    while !rest.is_empty() {
        let name = str::from_utf8(take(&mut rest)?).ok()?;
        let written = u64::from_le_bytes(*rest.split_off(..8)?.first_chunk()?);
        let old_value = Some(take(&mut rest)?).filter(|value| !value.is_empty());
        if values(headers, name).any(|value| xxh64(value, 0) == written) {
            edits.push(Edit { name: Cow::Owned(name.into()), value: old_value.map(Vec::from) });
        }
    }
    // The credential was written last and is restored first, so it never points at nothing.
    edits.reverse();
    Some(edits)
}

fn code(place: Place) -> u8 {
    match place {
        Place::AheadOfRouter => 1,
        Place::Upstream { .. } => 2,
    }
}

fn put(note: &mut Vec<u8>, field: &[u8]) {
    note.extend((field.len() as u32).to_le_bytes());
    note.extend_from_slice(field);
}

fn take<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = u32::from_le_bytes(*rest.split_off(..4)?.first_chunk()?);
    rest.split_off(..len as usize)
}
