//! Turns the tokens of one request into header edits.

use alloc::vec::Vec;

use super::cache::Cache;
use crate::{
    Config, Dictionary, Edit, EgressOutcome, Format, Header, TokenBytes,
    answer::Support,
    jws::Segments,
    parts,
    wire::{self, AUTHORIZATION, Credential, Marker, has, values},
};

/// A credential header that holds one JWT.
pub(super) struct Found<'a> {
    /// Its position among the configured headers.
    position: usize,
    name: &'a str,
    credential: Credential<'a>,
}

/// At least one JWT, or the reason that there is nothing to do.
pub(super) fn find_tokens<'a>(
    headers: &[Header<'a>],
    config: &'a Config,
) -> Result<Vec<Found<'a>>, EgressOutcome> {
    let (mut found, mut reason) = (Vec::new(), EgressOutcome::NoCredential);
    for (position, name) in config.credential_headers() {
        let mut copies = values(headers, name);
        let Some(credential) = copies.next().map(Credential::parse) else { continue };
        if Marker::parse(credential.token).is_some() {
            return Err(EgressOutcome::AlreadySplit);
        }
        match Segments::parse(credential.token) {
            // Setting a header replaces all its copies.
            Ok(_) if copies.next().is_some() => reason = EgressOutcome::NotJwt,
            Ok(_) => found.push(Found { position, name, credential }),
            Err(error) => reason = error.into(),
        }
    }
    if found.is_empty() { Err(reason) } else { Ok(found) }
}

pub(super) struct Rewrite<'a, F> {
    pub(super) config: &'a Config,
    pub(super) dictionaries: &'a [Dictionary],
    pub(super) cache: &'a mut Cache,
    pub(super) headers: &'a [Header<'a>],
    pub(super) support: Support,
    pub(super) has_room: bool,
    /// Tells whether this packed data should be indexed.
    pub(super) should_index: F,
    pub(super) edits: Vec<Edit>,
    pub(super) bytes: TokenBytes,
}

impl<F: FnMut(&[u8]) -> bool> Rewrite<'_, F> {
    /// The outcome of the first token that was rewritten, or else of the first that was not.
    pub(super) fn all(&mut self, tokens: &[Found<'_>]) -> EgressOutcome {
        let (mut rewritten, mut untouched) = (None, None);
        for token in tokens {
            match self.one(token) {
                Ok(outcome) => rewritten.get_or_insert(outcome),
                Err(outcome) => untouched.get_or_insert(outcome),
            };
        }
        rewritten.or(untouched).unwrap_or(EgressOutcome::NoCredential)
    }

    fn one(
        &mut self,
        &Found { position, name, credential }: &Found<'_>,
    ) -> Result<EgressOutcome, EgressOutcome> {
        let Credential { scheme, token } = credential;
        if !self.support.has_header(position) {
            return Err(EgressOutcome::Unsupported);
        }
        if token.len() > self.support.max_token_len.min(self.config.max_token_bytes as usize) {
            return Err(EgressOutcome::TooLarge);
        }
        // There is one set of side headers, and HPACK indexes other credential headers anyway.
        let may_use_side_headers =
            name == AUTHORIZATION && self.has_room && !has(self.headers, wire::PACKED);

        let mut value = Vec::with_capacity(scheme.len() + token.len());
        value.extend(scheme.iter().chain(wire::VERSION.as_bytes()));
        let marker_end = value.len();
        let outcome = if self.config.format == Format::Parts && name == AUTHORIZATION {
            if !may_use_side_headers || wire::PARTS.iter().any(|name| has(self.headers, name)) {
                return Err(EgressOutcome::NoRoom);
            }
            self.add_parts(token)?;
            EgressOutcome::Parts
        } else {
            value.push(b'.');
            self.cache.append_data(token, self.dictionaries, self.support, &mut value)?;
            let data = value.get(marker_end + 1..).unwrap_or_default();
            if may_use_side_headers && (self.should_index)(data) {
                self.add_side_header(wire::PACKED, data.to_vec());
                value.truncate(marker_end);
                EgressOutcome::Indexed
            } else {
                EgressOutcome::Inline
            }
        };
        self.bytes.whole += token.len();
        self.bytes.split += value.len() - scheme.len();
        // Last, so that a VM that dies halfway leaves the real token in place.
        self.edits.push(Edit::set_credential(name, value));
        Ok(outcome)
    }

    fn add_parts(&mut self, token: &[u8]) -> Result<(), EgressOutcome> {
        let parts = parts::split(token)?;
        let values = [parts.header.to_vec(), parts.payload, parts.signature.to_vec()];
        let len: usize =
            wire::PARTS.iter().zip(&values).map(|(name, value)| name.len() + value.len()).sum();
        if wire::VERSION.len() + len >= token.len() {
            return Err(EgressOutcome::NotSmaller);
        }
        wire::PARTS
            .into_iter()
            .zip(values)
            .for_each(|(name, value)| self.add_side_header(name, value));
        Ok(())
    }

    fn add_side_header(&mut self, name: &'static str, value: Vec<u8>) {
        self.bytes.split += value.len();
        self.edits.push(Edit::set(name, value));
    }
}
