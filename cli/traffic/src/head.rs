//! A request as a capture shows it, before its credentials are told from its other headers.

use std::net::SocketAddr;
use std::time::Duration;

use crate::Protocol;
use crate::hpack::Decoded;

/// What opens a request, in HTTP/2's terms.
pub(crate) struct Head {
    pub(crate) protocol: Protocol,
    /// Its stream, or its place among its connection's HTTP/1 requests.
    pub(crate) number: u32,
    pub(crate) bytes: usize,
    pub(crate) fields: Vec<Decoded>,
}

impl Head {
    pub(crate) fn values(&self, name: &[u8]) -> impl Iterator<Item = &[u8]> {
        let named = self.fields.iter().filter(move |field| field.header.0 == name);
        named.map(|field| &*field.header.1)
    }

    /// Whether it draws on HPACK entries that the capture lacks.
    pub(crate) fn is_partial(&self) -> bool {
        self.values(Decoded::UNKNOWN).next().is_some()
    }
}

/// When and where a request travelled.
pub(crate) struct Journey {
    pub(crate) time: Duration,
    pub(crate) client: SocketAddr,
    pub(crate) server: SocketAddr,
    pub(crate) connection: u64,
    pub(crate) destination: String,
}
