//! A request as a capture shows it, before its credentials are told from its other headers.

use crate::hpack::UNKNOWN;
use crate::{Header, Protocol};

/// What opens a request, in HTTP/2's terms.
pub(crate) struct Head {
    pub(crate) protocol: Protocol,
    /// Its stream, or its place among its connection's HTTP/1 requests.
    pub(crate) number: u32,
    pub(crate) bytes: usize,
    pub(crate) fields: Vec<Header>,
}

impl Head {
    pub(crate) fn values(&self, name: &[u8]) -> impl Iterator<Item = &[u8]> {
        self.fields.iter().filter(move |field| field.0 == name).map(|field| &*field.1)
    }

    /// Whether it draws on HPACK entries that the capture lacks.
    pub(crate) fn is_partial(&self) -> bool {
        self.values(UNKNOWN).next().is_some()
    }
}
