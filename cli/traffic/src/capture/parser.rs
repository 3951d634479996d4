//! What reads one direction of a connection, and what that reports.

use super::exchanges::Exchanges;
use crate::Problem;
use crate::request::Head;

pub(super) trait Parser {
    /// Takes from `bytes` up to the next event.
    fn step(&mut self, bytes: &mut &[u8], exchanges: &mut Exchanges, is_server: bool) -> Step;

    /// Steps over bytes that the capture lacks, and says whether it still knows its place.
    fn skip(&mut self, missing: u64) -> bool;

    /// Roughly the heap that it holds.
    fn memory(&self) -> usize;

    /// Whether it holds the beginning of a head.
    fn is_in_head(&self) -> bool {
        false
    }

    /// Whether a gap that cannot be skipped is sure to reach into a head.
    fn is_near_head(&self) -> bool {
        self.is_in_head()
    }

    /// What HPACK has expanded to since the last call.
    fn take_decoded_bytes(&mut self) -> usize {
        0
    }

    /// Frees what it can do without.
    fn shed(&mut self) {}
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
    Switch(Box<dyn Parser>),
    /// Both directions stop being HTTP.
    Tunnel,
}

/// `Ok(None)` once the bytes are used up. After an error, the parser has lost its place.
pub(super) type Step = Result<Option<Event>, Problem>;

/// Takes up to `left` bytes that are of no interest.
pub(super) fn pass(bytes: &mut &[u8], left: &mut u64) {
    let length = (*left).min(bytes.len() as u64);
    *bytes = &bytes[length as usize..];
    *left -= length;
}

/// The limit on one head as it is sent. Envoy's own is 60 KiB.
pub(super) const MAX_HEAD_BYTES: usize = 1 << 20;
