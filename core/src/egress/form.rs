//! The forms that a compressed token takes on the wire.

use alloc::{vec, vec::Vec};

use crate::wire::header::{Edit, Header, PACKED, PARTS};
use crate::wire::marker::{BARE_MARKER, INLINE_PREFIX, NAMED_PREFIX};
use crate::wire::{list, name::Name};
use crate::{metrics::EgressOutcome as Outcome, parts};

pub(super) struct Form {
    pub(super) outcome: Outcome,
    /// What takes the place of each copy of the token.
    pub(super) marker: Vec<u8>,
    /// What goes in side headers. In a list, that is its entry.
    side: Vec<(&'static str, Vec<u8>)>,
}

impl Form {
    pub(super) const NAMED_LEN: usize = NAMED_PREFIX.len() + Name::TEXT_LEN;

    pub(super) fn inline(data: &[u8]) -> Self {
        Self { outcome: Outcome::Inline, marker: [INLINE_PREFIX, data].concat(), side: vec![] }
    }

    pub(super) fn indexed(name: Name, data: &[u8]) -> Self {
        let side = vec![(PACKED, data.into())];
        Self { outcome: Outcome::Indexed, marker: name.after(NAMED_PREFIX), side }
    }

    pub(super) fn listed(name: Name, data: &[u8], is_to_keep: bool) -> Self {
        let sign = if is_to_keep { list::TO_KEEP } else { &[] };
        let side = vec![(PACKED, [b" ", sign, data].concat())];
        Self { outcome: Outcome::Indexed, marker: name.after(list::MARKER_PREFIX), side }
    }

    pub(super) fn reference(name: Name, is_listed: bool) -> Self {
        let prefix = if is_listed { list::MARKER_PREFIX } else { NAMED_PREFIX };
        let entry = is_listed.then(|| (PACKED, [b" ", list::KEPT, &name.text()].concat()));
        let side = entry.into_iter().collect();
        Self { outcome: Outcome::Reference, marker: name.after(prefix), side }
    }

    /// With no name, it is the wire that the thesis's receivers read.
    pub(super) fn parts(token: &[u8], is_named: bool) -> Result<Self, Outcome> {
        let parts::Parts { header, payload, signature } = parts::split(token)?;
        let marker =
            if is_named { Name::of(token).after(NAMED_PREFIX) } else { BARE_MARKER.into() };
        let side = PARTS.into_iter().zip([header.into(), payload, signature.into()]).collect();
        let form = Self { outcome: Outcome::Parts, marker, side };
        let names: usize = PARTS.iter().map(|name| name.len()).sum();
        if form.len(1) + names < token.len() { Ok(form) } else { Err(Outcome::NotSmaller) }
    }

    /// Without the names of its side headers.
    pub(super) fn len(&self, copies: usize) -> usize {
        copies * self.marker.len() + self.side.iter().map(|(_, value)| value.len()).sum::<usize>()
    }

    pub(super) fn side_headers<'a>(
        forms: impl Iterator<Item = &'a Self>,
        is_list: bool,
    ) -> Vec<Edit> {
        let sides = forms.flat_map(|form| &form.side);
        if !is_list {
            return sides.map(|(name, value)| Edit::set(name, value.clone())).collect();
        }
        let entries = sides.map(|(_, entry)| &entry[..]);
        vec![Edit::set(PACKED, Vec::from_iter([list::START].into_iter().chain(entries)).concat())]
    }
}

/// What more a request's list can take.
pub(super) struct ListRoom<'a> {
    bytes: usize,
    /// The markers that the request has already, which must stay as they are.
    look_alikes: Vec<&'a [u8]>,
}

impl<'a> ListRoom<'a> {
    pub(super) fn new(request: &[Header<'a>]) -> Self {
        // A proxy that limits each header's length must pass the list if it passes the others.
        let longest = request.iter().fold(SAFE_LEN, |most, (_, value)| most.max(value.len()));
        let look_alikes = list::markers(request).map(|(span, _)| span.text).collect();
        Self { bytes: longest - list::START.len(), look_alikes }
    }

    /// Takes the entry, if that is safe and saves some of the `whole` copies' bytes.
    pub(super) fn admits(&mut self, form: &Form, copies: usize, whole: usize) -> bool {
        let pays = form.len(copies) + PACKED.len() < whole;
        let is_free = pays && !self.look_alikes.contains(&&form.marker[..]);
        let left = self.bytes.checked_sub(form.len(0)).filter(|_| is_free);
        left.inspect(|&left| self.bytes = left).is_some()
    }
}

/// Half of what nginx and Apache allow a header.
const SAFE_LEN: usize = 4000;
