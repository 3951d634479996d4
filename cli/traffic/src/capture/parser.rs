//! Whatever reads one direction of a connection just now.

use super::Head;
use super::http1::{Exchanges, Http1};
use super::http2::Http2;
use super::search::Search;
use crate::Problem;

pub(super) enum Parser {
    Searching(Search),
    Http1(Http1),
    Http2(Http2),
    /// In a tunnel, or in a protocol other than HTTP.
    Opaque,
}

pub(super) enum Event {
    Request(Head),
    /// The head of the response to this request, if that is known.
    Response(Option<u32>),
    /// The bytes so far belong to this request or its response, or else to the connection.
    Part(Option<u32>),
    /// HTTP/2's client preface.
    Preface,
    /// Another parser is to go on from here.
    Switch(Parser),
    /// Both directions stop being HTTP.
    Tunnel,
}

/// `Ok(None)` once the bytes are used up. After an error, the parser has lost its place.
pub(super) type Step = Result<Option<Event>, Problem>;

impl Parser {
    pub(super) fn searching() -> Self {
        Self::Searching(Search::default())
    }

    /// Takes from `bytes` up to the next event.
    pub(super) fn step(
        &mut self,
        bytes: &mut &[u8],
        exchanges: &mut Exchanges,
        is_server: bool,
    ) -> Step {
        match self {
            Self::Searching(search) => Ok(search.find(bytes).map(Event::Switch)),
            Self::Http1(http1) => http1.step(bytes, exchanges),
            Self::Http2(http2) => http2.step(bytes, is_server),
            Self::Opaque => {
                *bytes = &[];
                Ok(None)
            }
        }
    }

    /// Steps over bytes that the capture lacks, and says whether it still knows its place.
    pub(super) fn skip(&mut self, missing: u64) -> bool {
        match self {
            Self::Searching(_) => false,
            Self::Http1(http1) => http1.skip(missing),
            Self::Http2(http2) => http2.skip(missing),
            Self::Opaque => true,
        }
    }

    /// Whether it holds the beginning of a head.
    pub(super) fn is_in_head(&self) -> bool {
        match self {
            Self::Http1(http1) => http1.is_in_head(),
            Self::Http2(http2) => http2.is_in_head(),
            Self::Searching(_) | Self::Opaque => false,
        }
    }

    pub(super) fn memory(&self) -> usize {
        match self {
            Self::Searching(search) => search.memory(),
            Self::Http1(http1) => http1.memory(),
            Self::Http2(http2) => http2.memory(),
            Self::Opaque => 0,
        }
    }
}

/// Takes up to `left` bytes that are of no interest.
pub(super) fn pass(bytes: &mut &[u8], left: &mut u64) {
    let length = (*left).min(bytes.len() as u64);
    *bytes = &bytes[length as usize..];
    *left -= length;
}

/// The limit on one head as it is sent. Envoy's own is 60 KiB.
pub(super) const MAX_HEAD_BYTES: usize = 1 << 20;
