//! Chooses a wire form for each token of a request, and writes the edits.

use alloc::vec::Vec;
use core::time::Duration;

use super::{
    cache::{Cache, Packed},
    indexing::Sightings,
    peer::Peer,
    references::{References, Use},
    tokens::Found,
};
use crate::{
    Config, Dictionary, Edit, EgressOutcome, Format, Header, Index, TokenBytes, packed, parts,
    wire::{
        self, AUTHORIZATION, Credential, INLINE_PREFIX, NAMED_PREFIX, Name, Offer, Support,
        Version, has,
    },
};

/// What an [`Egress`](super::Egress) lends to the rewriting of a request.
pub(super) struct Packer<'a> {
    pub(super) config: &'a Config,
    pub(super) dictionaries: &'a [Dictionary],
    pub(super) cache: &'a mut Cache,
    pub(super) sightings: &'a mut Sightings,
}

pub(super) struct Rewrite<'a> {
    packer: Packer<'a>,
    headers: &'a [Header<'a>],
    has_room: bool,
    support: Support,
    /// Missing while a connection is being opened.
    peer: Option<&'a mut Peer>,
    references: Option<(&'a mut References, Duration)>,
    result: Rewritten,
}

pub(super) struct Rewritten {
    pub(super) edits: Vec<Edit>,
    /// That of the first token that was rewritten, or else of the first that was not.
    pub(super) outcome: EgressOutcome,
    pub(super) bytes: TokenBytes,
    /// An offer that the form itself needs.
    pub(super) offer: Option<Offer>,
    pub(super) store_use: Option<Use>,
}

impl<'a> Rewrite<'a> {
    pub(super) fn new(
        packer: Packer<'a>,
        headers: &'a [Header<'a>],
        has_room: bool,
        support: Support,
        peer: Option<&'a mut Peer>,
    ) -> Self {
        let result = Rewritten {
            edits: Vec::with_capacity(3),
            outcome: EgressOutcome::NoCredential,
            bytes: TokenBytes::default(),
            offer: None,
            store_use: None,
        };
        Self { packer, headers, has_room, support, peer, references: None, result }
    }

    pub(super) fn refer_with(&mut self, references: &'a mut References, now: Duration) {
        self.references = Some((references, now));
    }

    pub(super) fn all(mut self, tokens: &[Found<'_>]) -> Rewritten {
        let (mut rewritten, mut untouched) = (None, None);
        for token in tokens {
            match self.one(token) {
                Ok(outcome) => rewritten.get_or_insert(outcome),
                Err(outcome) => untouched.get_or_insert(outcome),
            };
        }
        Rewritten { outcome: rewritten.or(untouched).unwrap_or(self.result.outcome), ..self.result }
    }

    fn one(&mut self, found: &Found<'_>) -> Result<EgressOutcome, EgressOutcome> {
        let Credential { scheme, token } = found.credential;
        if !self.support.has_header(found.position) {
            return Err(EgressOutcome::Unsupported);
        }
        if token.len() > self.support.max_token_len.min(self.packer.config.max_token_bytes as usize)
        {
            return Err(EgressOutcome::TooLarge);
        }
        let mut value = Vec::with_capacity(scheme.len() + NAMED_LEN);
        value.extend_from_slice(scheme);
        // There is one set of side headers, and HPACK indexes other credential headers anyway.
        let outcome = match (found.header == AUTHORIZATION, self.packer.config.format) {
            (true, Format::Parts) => self.parts(token, &mut value)?,
            (true, _) => self.packed_or_reference(token, &mut value)?,
            (false, _) => self.packed(token, false, &mut value)?,
        };
        self.result.bytes.whole += token.len();
        self.result.bytes.split += value.len() - scheme.len();
        // Last, so that a VM that dies halfway leaves the real token in place.
        self.result.edits.push(Edit::set_credential(found.header, value));
        Ok(outcome)
    }

    fn packed_or_reference(
        &mut self,
        token: &[u8],
        value: &mut Vec<u8>,
    ) -> Result<EgressOutcome, EgressOutcome> {
        let may_name = self.may_name();
        // Beside headers with the `parts` names, a name would be read as theirs.
        let store_use = match (&mut self.references, &mut self.peer) {
            (Some((references, now)), Some(peer))
                if may_name && !has(self.headers, wire::PARTS[0]) =>
            {
                peer.trust().and_then(|trust| references.plan(token, trust, *now))
            }
            _ => None,
        };
        let outcome = match store_use {
            Some(Use::Refer { name, .. }) => {
                append_name(name, value);
                EgressOutcome::Reference
            }
            // A token that the receiver keeps would only take room in HPACK's table.
            Some(Use::Supply(_)) => {
                let outcome =
                    self.packed(token, self.packer.config.index == Index::Always, value)?;
                self.result.offer = Some(Offer::Keep);
                outcome
            }
            None => self.packed(token, may_name, value)?,
        };
        self.result.store_use = store_use;
        Ok(outcome)
    }

    fn packed(
        &mut self,
        token: &[u8],
        may_index: bool,
        value: &mut Vec<u8>,
    ) -> Result<EgressOutcome, EgressOutcome> {
        let Packer { config, dictionaries, cache, sightings } = &mut self.packer;
        let mut should_index = |data: &[u8]| {
            may_index
                && NAMED_LEN + data.len() < token.len()
                && match (config.index, &mut self.peer) {
                    (Index::Auto, Some(peer)) => {
                        peer.indexing_pays(data, self.headers, config.hpack_table_size, sightings)
                    }
                    (index, _) => index == Index::Always,
                }
        };
        let (data, name) = match cache.get(token, dictionaries, self.support)? {
            Some(Packed { data, name }) if should_index(data) => {
                (data.clone(), *name.get_or_insert_with(|| Name::of(token)))
            }
            Some(Packed { data, .. }) => {
                value.extend_from_slice(INLINE_PREFIX);
                value.extend_from_slice(data);
                return Ok(EgressOutcome::Inline);
            }
            // A new token seldom gets indexed, so it is packed straight into the inline form.
            None => {
                let (marker_start, data_start) = (value.len(), value.len() + INLINE_PREFIX.len());
                value.reserve(token.len());
                value.extend_from_slice(INLINE_PREFIX);
                packed::append_data(token, self.support.usable(dictionaries), value)?;
                let data = value.get(data_start..).filter(|data| should_index(data));
                let Some(data) = data.map(Vec::from) else { return Ok(EgressOutcome::Inline) };
                value.truncate(marker_start);
                (data, Name::of(token))
            }
        };
        self.add_side_header(wire::PACKED, data);
        append_name(name, value);
        Ok(EgressOutcome::Indexed)
    }

    fn parts(&mut self, token: &[u8], value: &mut Vec<u8>) -> Result<EgressOutcome, EgressOutcome> {
        if !self.has_side_headers_free() || wire::PARTS.iter().any(|name| has(self.headers, name)) {
            return Err(EgressOutcome::NoRoom);
        }
        let marker_start = value.len();
        match self.packer.config.negotiate {
            // The wire that the thesis's receivers read.
            false => value.extend_from_slice(Version::Split1.word().as_bytes()),
            true if self.may_name() => append_name(Name::of(token), value),
            true => return Err(EgressOutcome::Unsupported),
        }
        let parts = parts::split(token)?;
        let values = [parts.header.to_vec(), parts.payload, parts.signature.to_vec()];
        let sides = || wire::PARTS.into_iter().zip(&values);
        let len: usize = sides().map(|(name, value)| name.len() + value.len()).sum();
        if value.len() - marker_start + len >= token.len() {
            return Err(EgressOutcome::NotSmaller);
        }
        for (name, value) in wire::PARTS.into_iter().zip(values) {
            self.add_side_header(name, value);
        }
        self.result.offer = Some(Offer::Parts);
        Ok(EgressOutcome::Parts)
    }

    fn may_name(&self) -> bool {
        self.support.version >= Some(Version::Split2) && self.has_side_headers_free()
    }

    fn has_side_headers_free(&self) -> bool {
        self.has_room && !has(self.headers, wire::PACKED)
    }

    fn add_side_header(&mut self, name: &'static str, value: Vec<u8>) {
        self.result.bytes.split += value.len();
        self.result.edits.push(Edit::set(name, value));
    }
}

fn append_name(name: Name, value: &mut Vec<u8>) {
    value.extend_from_slice(NAMED_PREFIX);
    value.extend(name.text());
}

const NAMED_LEN: usize = NAMED_PREFIX.len() + Name::TEXT_LEN;
