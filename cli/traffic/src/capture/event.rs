//! What every parser reports, and what they have in common.

use crate::Problem;
use crate::head::Head;

pub(super) enum Event {
    Request(Head),
    /// The head of the response to this request, if that is known.
    Response(Option<u32>),
    /// The bytes so far belong to this request or its response, or else to the connection.
    Part(Option<u32>),
    /// HTTP/2's client preface.
    Preface,
    /// Another parser is to go on from here.
    Switch(Opening),
    /// Both directions stop being HTTP.
    Tunnel,
}

/// What a parser has taken of something that another must read.
pub(super) enum Opening {
    /// The first line of an HTTP/1 head, midway through a stream.
    Line(Vec<u8>),
    /// The header of an HTTP/2 frame, midway through a stream.
    FrameHeader([u8; 9]),
    /// Nothing: a server's first HTTP/2 frame comes next.
    ServerFrames,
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
