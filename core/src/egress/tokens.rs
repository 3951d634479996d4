//! Finds the tokens in a request.

use alloc::vec::Vec;

use crate::{
    Config, EgressOutcome, Format, Header,
    host::EgressHost,
    jws::Segments,
    wire::{self, Embedded, Location, has, listing},
};

/// A credential header that holds one JWT.
pub(super) struct Found<'a> {
    /// Its position among the configured headers.
    pub(super) position: usize,
    pub(super) location: Location<'a>,
}

/// At least one JWT.
pub(super) struct Tokens<'a> {
    pub(super) credentials: Vec<Found<'a>>,
    /// Every copy of every token, if they are for a list.
    pub(super) embedded: Vec<Embedded<'a>>,
}

impl<'a> Tokens<'a> {
    /// Or the reason that there is nothing to do.
    pub(super) fn find(
        headers: &[Header<'a>],
        mut embedded: Vec<Embedded<'a>>,
        config: &'a Config,
        host: &impl EgressHost,
    ) -> Result<Self, EgressOutcome> {
        let may_list = || {
            (config.negotiate && config.format == Format::Packed && host.repeats_headers())
                && ![wire::PACKED, wire::OFFER].iter().any(|ours| has(headers, ours))
                && listing::can_keep_order(headers)
        };
        if !embedded.is_empty() && !may_list() {
            embedded.clear();
        }
        match credentials(headers, config) {
            Err(reason) if embedded.is_empty() => Err(reason),
            // Envoy hands the response to a failed handshake past its upstream filters, answer and all.
            _ if has(headers, "upgrade") => Err(EgressOutcome::Upgrade),
            found => Ok(Self { credentials: found.unwrap_or_default(), embedded }),
        }
    }
}

fn credentials<'a>(
    headers: &[Header<'a>],
    config: &'a Config,
) -> Result<Vec<Found<'a>>, EgressOutcome> {
    let (mut found, mut reason) = (Vec::new(), EgressOutcome::NoCredential);
    for (position, header) in config.headers.iter().enumerate() {
        let mut copies = Location::all_in(headers, header);
        let Some(location) = copies.next() else { continue };
        match Segments::parse(location.text()) {
            // Setting a header replaces all its copies.
            Ok(_) if copies.next().is_some() => reason = EgressOutcome::NotJwt,
            Ok(_) => found.push(Found { position, location }),
            Err(error) => reason = error.into(),
        }
    }
    if found.is_empty() { Err(reason) } else { Ok(found) }
}
