//! Whatever reads one direction of a connection just now.

use super::event::{Event, Opening, Step};
use super::http1::{Exchanges, Http1};
use super::http2::Http2;
use super::search::Search;

pub(super) enum Parser {
    Searching(Search),
    Http1(Http1),
    Http2(Http2),
    /// In a tunnel, or in a protocol other than HTTP.
    Opaque,
}

impl Parser {
    pub(super) fn searching() -> Self {
        Self::Searching(Search::default())
    }

    pub(super) fn after(opening: Opening) -> Self {
        match opening {
            Opening::Line(line) => Self::Http1(Http1::after(line)),
            Opening::FrameHeader(header) => Self::Http2(Http2::joined(&header)),
            Opening::ServerFrames => Self::Http2(Http2::starting_in(0)),
        }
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

    /// What HPACK has expanded to since the last call.
    pub(super) fn take_decoded_bytes(&mut self) -> usize {
        match self {
            Self::Http2(http2) => http2.take_decoded_bytes(),
            _ => 0,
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
