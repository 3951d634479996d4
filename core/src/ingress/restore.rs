//! Restores the tokens of one request: it gets each one back, and then puts them all in their places.

use alloc::vec::Vec;
use core::cell::OnceCell;

use super::filter::Readable;
use crate::packed::{self, frame::Label};
use crate::wire::header::{AUTHORIZATION, Edit, Header, OFFER, PACKED, PARTS, has, values};
use crate::wire::span::{Sizes, Span};
use crate::wire::swap::{Home, Swaps};
use crate::wire::{list, marker::Marker, name::Name, offer::Offer};
use crate::{dictionary::Dictionary, metrics::IngressOutcome};
use crate::{error::RestoreError, host::IngressHost, jws::Segments, memory::Store, parts};

pub(super) struct Restorer<'a, H> {
    pub(super) readable: &'a Readable,
    pub(super) request: &'a [Header<'a>],
    pub(super) offer: Option<&'a Offer>,
    pub(super) store: Option<&'a mut Store>,
    pub(super) host: &'a H,
    pub(super) found: Found,
}

/// What the request turns out to have, whether or not it can be restored.
#[derive(Default)]
pub(super) struct Found {
    pub(super) has_marker: bool,
    /// Where a token came from that was not inline.
    pub(super) source: Option<IngressOutcome>,
    /// The id of the taught dictionaries, if one was looked up. Asking again would take their lock.
    pub(super) holder: Option<u32>,
    side_bytes: usize,
    /// The positions of the tokens that are to be kept.
    to_keep: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Restored {
    pub(super) edits: Vec<Edit>,
    pub(super) sizes: Sizes,
    pub(super) to_keep: Vec<Vec<u8>>,
}

impl<'a, H: IngressHost> Restorer<'a, H> {
    pub(super) fn restore(&mut self, accepts_bare_parts: bool) -> Result<Restored, RestoreError> {
        let request = self.request;
        let tokens = match list::find(request) {
            Some(entries) => self.listed(entries)?,
            None => self.credentials()?,
        };
        let swaps = Swaps::homing(request, &tokens);
        let (markers, mut whole) = swaps.lengths();
        if swaps.is_list && whole > self.readable.terms.max_token_len {
            return Err(RestoreError::TooLarge);
        }
        let mut edits = swaps.edits(request);
        // With an offer they came from an egress filter, and a route then removed the credential.
        if accepts_bare_parts
            && self.has_parts()
            && ![AUTHORIZATION, PACKED, OFFER].iter().any(|name| has(request, name))
        {
            let token = self.in_side_headers()?;
            whole += token.len();
            edits.push(Edit::set(AUTHORIZATION, [b"Bearer ", &token[..]].concat()));
        }

        // Ours go even without a marker: a route may have dropped the credential on purpose.
        // Applications use the `parts` names too, so those go only when known to be ours.
        let has_our_parts = self.found.source == Some(IngressOutcome::Parts)
            || matches!(self.offer, Some(Offer::Parts));
        let ours = [OFFER, PACKED].into_iter().chain(PARTS.into_iter().filter(|_| has_our_parts));
        edits.extend(ours.filter(|name| has(request, name)).map(Edit::remove));

        let to_keep = self.found.to_keep.iter().filter_map(|&it| Some(tokens.get(it)?.1.clone()));
        let sizes = Sizes { whole, compressed: markers + self.found.side_bytes };
        Ok(Restored { edits, sizes, to_keep: to_keep.collect() })
    }

    fn credentials(&mut self) -> Result<Vec<(Home<'a>, Vec<u8>)>, RestoreError> {
        let (terms, mut tokens) = (&self.readable.terms, Vec::new());
        for header in terms.headers.iter() {
            let marked = |span: Span<'a>| Some((span, Marker::parse(span.text)?));
            let found = Span::credentials(self.request, header).find_map(marked);
            let Some((span, marker)) = found else { continue };
            self.found.has_marker = true;
            self.only(header)?;
            let token = match marker {
                Marker::OtherVersion => Err(RestoreError::UnknownVersion),
                Marker::Inline(data) => self.unpack(data, terms.max_token_len),
                _ if header != AUTHORIZATION => Err(RestoreError::MissingHeader),
                Marker::Bare => self.in_side_headers(),
                Marker::Named(name) => self.named(name),
            }?;
            if header == AUTHORIZATION && matches!(self.offer, Some(Offer::Keep)) {
                self.found.to_keep.push(tokens.len());
            }
            tokens.push((Home::At(span), token));
        }
        Ok(tokens)
    }

    fn listed(&mut self, entries: &[u8]) -> Result<Vec<(Home<'a>, Vec<u8>)>, RestoreError> {
        self.found.has_marker = true;
        if !self.readable.terms.lists {
            return Err(RestoreError::UnknownVersion);
        }
        self.side_header(PACKED)?;
        let (mut tokens, mut room) = (Vec::new(), self.readable.terms.max_token_len);
        for entry in entries.split(|&byte| byte == b' ') {
            if tokens.len() == list::MAX_TOKENS {
                return Err(RestoreError::Malformed);
            }
            let (name, token) = match entry.strip_prefix(list::KEPT) {
                Some(name) => {
                    let name = Name::parse(name).ok_or(RestoreError::Characters)?;
                    (name, self.kept(name)?)
                }
                None => {
                    let to_keep = entry.strip_prefix(list::TO_KEEP);
                    self.found.to_keep.extend(to_keep.map(|_| tokens.len()));
                    self.found.source = Some(IngressOutcome::Packed);
                    let token = self.unpack(to_keep.unwrap_or(entry), room)?;
                    // A client must not be able to spell other things than a token with this.
                    Segments::parse(&token).map_err(|_| RestoreError::Malformed)?;
                    (Name::of(&token), token)
                }
            };
            room = room.checked_sub(token.len()).ok_or(RestoreError::TooLarge)?;
            tokens.push((Home::Listed(name), token));
        }
        Ok(tokens)
    }

    fn named(&mut self, name: &[u8]) -> Result<Vec<u8>, RestoreError> {
        let name = Name::parse(name).ok_or(RestoreError::Characters)?;
        // An application may have headers with the `parts` names of its own.
        if matches!(self.offer, Some(Offer::Parts)) || has(self.request, PACKED) || self.has_parts()
        {
            let token = self.in_side_headers()?;
            return if Name::of(&token) == name { Ok(token) } else { Err(RestoreError::WrongName) };
        }
        self.kept(name)
    }

    fn kept(&mut self, name: Name) -> Result<Vec<u8>, RestoreError> {
        self.found.source.get_or_insert(IngressOutcome::Reference);
        let store = self.store.as_deref_mut().filter(|_| self.offer.is_none());
        let get = |store: &mut Store| {
            store.get(self.host.downstream_connection()?, name, self.host.now())
        };
        store.and_then(get).ok_or(RestoreError::UnknownName)
    }

    fn in_side_headers(&mut self) -> Result<Vec<u8>, RestoreError> {
        let max_len = self.readable.terms.max_token_len;
        if has(self.request, PACKED) {
            let data = self.side_header(PACKED)?;
            return self.unpack(data, max_len);
        }
        self.found.source = Some(IngressOutcome::Parts);
        let [header, payload, signature] = PARTS.map(|name| self.side_header(name));
        parts::join_within([header?, payload?, signature?], max_len)
    }

    fn unpack(&mut self, data: &[u8], max_len: usize) -> Result<Vec<u8>, RestoreError> {
        let taught = OnceCell::new();
        packed::token_of(data, max_len, |label| match label {
            Label::Id(id) => {
                self.readable.dictionaries.iter().find(|it| it.id() == id).map(Dictionary::decoder)
            }
            Label::Name(name) => {
                let mut memory = self.host.taught()?;
                self.found.holder = Some(memory.id());
                taught.get_or_init(|| memory.get(name, || self.host.now())).as_deref()
            }
        })
    }

    fn has_parts(&self) -> bool {
        PARTS.iter().all(|name| has(self.request, name))
    }

    fn side_header(&mut self, name: &str) -> Result<&'a [u8], RestoreError> {
        self.only(name).inspect(|value| self.found.side_bytes += value.len())
    }

    fn only(&self, name: &str) -> Result<&'a [u8], RestoreError> {
        let mut found = values(self.request, name);
        let value = found.next().ok_or(RestoreError::MissingHeader)?;
        found.next().map_or(Ok(value), |_| Err(RestoreError::DoubledHeader))
    }
}
