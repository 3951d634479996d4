//! Chooses a wire form for each token of a request, and writes the edits.

use alloc::vec::Vec;
use core::time::Duration;

use super::{
    cache::Cache,
    indexing::Sightings,
    peer::Peer,
    references::{References, Use},
    stock::{Packing, Stock},
    tokens::Found,
};
use crate::{
    Config, Edit, EgressOutcome, Format, Header, Index, TokenBytes,
    dictionary::Shelf,
    parts,
    wire::{self, BARE_MARKER, INLINE_PREFIX, NAMED_PREFIX, Name, Offer, Support, has},
};

/// What packs tokens, from one request to the next.
pub(super) struct Packer {
    pub(super) shelf: Shelf,
    pub(super) cache: Cache,
    pub(super) sightings: Sightings,
}

/// All that bears on the forms of one request's tokens.
pub(super) struct Rewrite<'a> {
    pub(super) config: &'a Config,
    pub(super) packer: &'a mut Packer,
    pub(super) headers: &'a [Header<'a>],
    pub(super) has_room: bool,
    pub(super) support: &'a Support,
    /// Missing while a connection is being opened.
    pub(super) peer: Option<&'a mut Peer>,
    /// With the time, if this request may use them.
    pub(super) references: Option<(&'a mut References, Duration)>,
    /// The time, if it takes part in learning.
    pub(super) learning: Option<Duration>,
}

pub(super) struct Rewritten<'t> {
    pub(super) edits: Vec<Edit>,
    /// That of the first token that was rewritten, or else of the first that was not.
    pub(super) outcome: EgressOutcome,
    pub(super) bytes: TokenBytes,
    /// A bit for each configured header that was rewritten, by position.
    pub(super) headers: u32,
    /// The tokens in its list, if it has one.
    pub(super) listed: Vec<(Name, &'t [u8])>,
    /// An offer that a form needs.
    pub(super) offer: Option<Offer>,
    pub(super) store_uses: Vec<Use>,
    /// The tokens that were packed, if the request takes part in learning.
    pub(super) packings: Vec<(&'t [u8], Packing)>,
}

/// How one token travels, besides its marker.
struct Form {
    outcome: EgressOutcome,
    side_headers: Vec<Edit>,
    offer: Option<Offer>,
    store_use: Option<Use>,
    packing: Option<Packing>,
}

impl Rewrite<'_> {
    pub(super) fn all<'t>(mut self, tokens: &[Found<'t>]) -> Rewritten<'t> {
        let mut all = Rewritten::nothing(EgressOutcome::NoCredential);
        for found in tokens {
            let mut form = Form::of(EgressOutcome::Inline);
            match found.location.replace(|marker| self.one(found, marker).map(|it| form = it)) {
                Ok((edit, marker_len)) => {
                    all.bytes.whole += found.location.text().len();
                    all.bytes.split += marker_len;
                    all.headers |= 1 << found.position;
                    let packing = self.learning.and(form.packing);
                    all.packings.extend(packing.map(|packing| (found.location.text(), packing)));
                    all.add(form, edit);
                }
                Err(outcome) if all.outcome == EgressOutcome::NoCredential => all.outcome = outcome,
                Err(_) => {}
            }
        }
        all
    }

    fn one(&mut self, found: &Found<'_>, marker: &mut Vec<u8>) -> Result<Form, EgressOutcome> {
        let token = found.location.text();
        if !self.support.has_header(found.position) {
            return Err(EgressOutcome::Unsupported);
        }
        if token.len() > self.support.max_token_len.min(self.config.max_token_bytes as usize) {
            return Err(EgressOutcome::TooLarge);
        }
        match (found.location.takes_names(), self.config.format) {
            (true, Format::Parts) => self.parts(token, marker),
            (true, _) => self.packed_or_reference(token, marker),
            (false, _) => self.packed(token, false, marker),
        }
    }

    fn packed_or_reference(
        &mut self,
        token: &[u8],
        marker: &mut Vec<u8>,
    ) -> Result<Form, EgressOutcome> {
        let may_name = self.has_side_headers_free();
        // Beside headers with the `parts` names, a name would be read as theirs.
        let may_refer = may_name && !has(self.headers, wire::PARTS[0]);
        let store_use = may_refer.then(|| self.plan_store_use(token)).flatten();
        let form = match store_use {
            Some(Use::Refer { name, .. }) => {
                append_name(name, marker);
                Form::of(EgressOutcome::Reference)
            }
            // A token that the receiver keeps would only take room in HPACK's table.
            Some(Use::Supply(_)) => Form {
                offer: Some(Offer::Keep),
                ..self.packed(token, self.config.index == Index::Always, marker)?
            },
            None => self.packed(token, may_name, marker)?,
        };
        Ok(Form { store_use, ..form })
    }

    fn packed(
        &mut self,
        token: &[u8],
        may_index: bool,
        marker: &mut Vec<u8>,
    ) -> Result<Form, EgressOutcome> {
        let (config, Packer { shelf, cache, sightings }) = (self.config, &mut *self.packer);
        let stock = Stock::new(shelf, self.support, self.peer.as_deref_mut(), self.learning);

        // Most tokens stay inline, so that is where they are packed.
        let (start, data_start) = (marker.len(), marker.len() + INLINE_PREFIX.len());
        marker.extend_from_slice(INLINE_PREFIX);
        let (packing, name) = cache.append_data(token, stock, marker)?;
        let data = marker.get(data_start..).unwrap_or_default();
        let should_index = may_index
            && NAMED_LEN + data.len() < token.len()
            && match (config.index, &mut self.peer) {
                (Index::Auto, Some(peer)) => {
                    peer.indexing_pays(data, self.headers, config.hpack_table_size, sightings)
                }
                (index, _) => index == Index::Always,
            };
        let packing = Some(packing);
        if !should_index {
            return Ok(Form { packing, ..Form::of(EgressOutcome::Inline) });
        }
        let side_headers = [Edit::set(wire::PACKED, data)].into();
        marker.truncate(start);
        append_name(*name.unwrap_or(&mut None).get_or_insert_with(|| Name::of(token)), marker);
        Ok(Form { side_headers, packing, ..Form::of(EgressOutcome::Indexed) })
    }

    fn parts(&self, token: &[u8], marker: &mut Vec<u8>) -> Result<Form, EgressOutcome> {
        if !self.has_side_headers_free() || wire::PARTS.iter().any(|name| has(self.headers, name)) {
            return Err(EgressOutcome::NoRoom);
        }
        let start = marker.len();
        match self.config.negotiate {
            // The wire that the thesis's receivers read.
            false => marker.extend_from_slice(BARE_MARKER),
            true => append_name(Name::of(token), marker),
        }
        let parts = parts::split(token)?;
        let values = [parts.header.to_vec(), parts.payload, parts.signature.to_vec()];
        let len: usize = wire::PARTS.iter().zip(&values).map(|(a, b)| a.len() + b.len()).sum();
        if marker.len() - start + len >= token.len() {
            return Err(EgressOutcome::NotSmaller);
        }
        let side_headers =
            wire::PARTS.into_iter().zip(values).map(|(a, b)| Edit::set(a, b)).collect();
        Ok(Form { side_headers, offer: Some(Offer::Parts), ..Form::of(EgressOutcome::Parts) })
    }

    pub(super) fn plan_store_use(&mut self, token: &[u8]) -> Option<Use> {
        let (references, now) = self.references.as_mut()?;
        references.plan(token, self.peer.as_mut()?.trust(), *now)
    }

    fn has_side_headers_free(&self) -> bool {
        self.has_room && !has(self.headers, wire::PACKED)
    }
}

impl Rewritten<'_> {
    pub(super) fn nothing(outcome: EgressOutcome) -> Self {
        Self {
            edits: Vec::with_capacity(3),
            outcome,
            bytes: TokenBytes::default(),
            headers: 0,
            listed: Vec::new(),
            offer: None,
            store_uses: Vec::new(),
            packings: Vec::new(),
        }
    }

    fn add(&mut self, form: Form, marker: Edit) {
        if self.edits.is_empty() {
            self.outcome = form.outcome;
        }
        let side_values = form.side_headers.iter().filter_map(|edit| edit.value.as_ref());
        self.bytes.split += side_values.map(Vec::len).sum::<usize>();
        self.edits.extend(form.side_headers);
        // Last, so that a VM that dies halfway leaves the real token in place.
        self.edits.push(marker);
        self.offer = self.offer.or(form.offer);
        self.store_uses.extend(form.store_use);
    }
}

impl Form {
    fn of(outcome: EgressOutcome) -> Self {
        Self { outcome, side_headers: Vec::new(), offer: None, store_use: None, packing: None }
    }
}

fn append_name(name: Name, marker: &mut Vec<u8>) {
    marker.extend_from_slice(NAMED_PREFIX);
    marker.extend(name.text());
}

const NAMED_LEN: usize = NAMED_PREFIX.len() + Name::TEXT_LEN;
