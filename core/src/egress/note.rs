//! What an attempt leaves for the next one, which gets the headers as this one left them.
//!
//! The note lives and dies with the request, so the filter holds no token for it, and nothing that
//! a client sends can be mistaken for the filter's own work.

use alloc::vec::Vec;

use xxhash_rust::xxh64::xxh64;

use crate::host::Host;
use crate::wire::header::{Edit, Header, OFFER, PACKED, has, values};
use crate::wire::swap::{Home, Swaps};
use crate::wire::{ends::Endpoint, name::Name, span::Span};

/// Where an egress filter runs, which decides how often it sees a request.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    /// Once, unless it is redirected. The filter cannot see its connection.
    BeforeRouting = 1,
    /// For each attempt.
    AfterLoadBalancing = 2,
}

/// The place, the attempt, and what to put back. A retry during an upgrade reaches the next
/// release's module, so the layout stays as it is.
pub(super) struct Note(Vec<u8>);

impl Place {
    pub(super) fn of(endpoint: Option<Endpoint>) -> Self {
        endpoint.map_or(Self::BeforeRouting, |_| Self::AfterLoadBalancing)
    }
}

impl Note {
    pub(super) fn new(place: Place, attempt: u64) -> Self {
        Self([&[place as u8][..], &attempt.to_le_bytes()].concat())
    }

    /// For each header that `edits` set: its name, a hash of its new value, and its old value.
    pub(super) fn with_edits(mut self, edits: &[Edit], request: &[Header<'_>]) -> Self {
        for Edit { name, value } in edits {
            let old = values(request, name).next().unwrap_or_default();
            self.0.reserve(name.len() + old.len() + 16);
            self.put(name.as_bytes());
            self.0.extend(xxh64(value.as_deref().unwrap_or_default(), 0).to_le_bytes());
            self.put(old);
        }
        self
    }

    /// An empty name, and then each listed token's name and text.
    pub(super) fn with_list<'a>(mut self, tokens: impl Iterator<Item = [&'a [u8]; 2]>) -> Self {
        self.put(b"");
        tokens.flatten().for_each(|field| self.put(field));
        self
    }

    pub(super) fn leave(self, host: &impl Host) {
        host.leave_note(self.0);
    }

    pub(super) fn find(host: &impl Host) -> Option<Self> {
        Some(Self(host.note()?.into_owned()))
    }

    /// The request's note, unless a later attempt has replaced that of this one.
    pub(super) fn of(attempt: u64, host: &impl Host) -> Option<Self> {
        Self::find(host).filter(|note| note.0.get(1..9) == Some(&attempt.to_le_bytes()))
    }

    pub(super) fn is_from(&self, place: Place) -> bool {
        self.0.first() == Some(&(place as u8))
    }

    /// Puts back only what is still as it was written, since a route may have removed or replaced a
    /// header. Any offer goes too.
    pub(super) fn undo(&self, request: &[Header<'_>]) -> Option<Vec<Edit>> {
        let (mut rest, mut tokens) = (self.0.get(9..)?, Vec::new());
        let is_list = rest.strip_prefix(&[0; 4]).inspect(|list| rest = list).is_some();
        while let Some(name) = take(&mut rest) {
            let home = match is_list {
                true => Some(Home::Listed(Name::parse(name)?)),
                false => {
                    let hash = u64::from_le_bytes(*rest.split_off(..8)?.first_chunk()?);
                    let is_written = |it: &Span<'_>| it.name == name && xxh64(it.text, 0) == hash;
                    Span::values(request).find(is_written).map(Home::At)
                }
            };
            tokens.extend(home.zip(take(&mut rest)));
        }
        // The credential was written last and goes back first, so it never points at nothing.
        tokens.reverse();
        let mut edits = Swaps::homing(request, &tokens).edits(request);
        // A side header had no value before.
        for edit in edits.iter_mut().filter(|_| !is_list) {
            edit.value.take_if(|old| old.is_empty());
        }
        let ours = [PACKED, OFFER].into_iter().filter(|&name| is_list || name == OFFER);
        edits.extend(ours.filter(|name| has(request, name)).map(Edit::remove));
        Some(edits)
    }

    fn put(&mut self, field: &[u8]) {
        self.0.reserve(field.len() + 4);
        self.0.extend((field.len() as u32).to_le_bytes());
        self.0.extend_from_slice(field);
    }
}

fn take<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = u32::from_le_bytes(*rest.split_off(..4)?.first_chunk()?);
    rest.split_off(..len as usize)
}
