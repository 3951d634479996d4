//! Finds the tokens in a request.

use alloc::vec::Vec;

use crate::{Config, EgressOutcome, Header, jws::Segments, wire::Location};

/// A credential header that holds one JWT.
pub(super) struct Found<'a> {
    /// Its position among the configured headers.
    pub(super) position: usize,
    pub(super) location: Location<'a>,
}

/// At least one JWT, or the reason that there is nothing to do.
pub(super) fn find<'a>(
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
