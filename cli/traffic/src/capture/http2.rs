//! One direction of an HTTP/2 connection: frames in, heads out.

use super::exchanges::Exchanges;
use super::parser::{Event, MAX_HEAD_BYTES, Parser, Step, pass};
use crate::hpack::Decoder;
use crate::request::Head;
use crate::{Header, Problem, Protocol};

pub(super) const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

#[derive(Default)]
pub(super) struct Http2 {
    state: State,
    /// The frame header or payload that is being gathered.
    partial: Vec<u8>,
    /// A header block whose last frame is still to come.
    block: Option<Vec<u8>>,
    decoder: Decoder,
    /// Whether it began at a guess, which may have been wrong.
    is_joined: bool,
    /// The stream of the latest head.
    latest: Option<u32>,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    FrameHeader,
    Fragment(Frame),
    /// In a frame whose content is of no interest.
    Passing {
        stream: u32,
        left: u64,
    },
}

#[derive(Clone, Copy)]
struct Frame {
    length: usize,
    kind: u8,
    flags: u8,
    stream: u32,
}

impl Frame {
    fn new(&[a, b, c, kind, flags, stream @ ..]: &[u8; 9]) -> Self {
        let length = u32::from_be_bytes([0, a, b, c]) as usize;
        Self { length, kind, flags, stream: u32::from_be_bytes(stream) & (u32::MAX >> 1) }
    }
}

/// Whether these could be the first bytes of a request or response.
pub(super) fn may_open(header: &[u8; 9]) -> bool {
    matches!(header, [0, _, _, HEADERS, _, 0..0x80, ..]) && {
        let Frame { length, flags, stream, .. } = Frame::new(header);
        let known_flags = END_STREAM | END_HEADERS | PADDED | PRIORITY;
        // A head takes more than one frame only if it fills the first.
        let shortest = if flags & END_HEADERS == 0 { 16 << 10 } else { 1 };
        length >= shortest && flags & !known_flags == 0 && stream % 2 == 1
    }
}

impl Parser for Http2 {
    /// A server's heads are not decoded, since only requests carry tokens.
    fn step(&mut self, bytes: &mut &[u8], _: &mut Exchanges, is_server: bool) -> Step {
        loop {
            match self.state {
                State::FrameHeader => {
                    self.gather(bytes, 9);
                    let Some(header) = self.partial.first_chunk() else { return Ok(None) };
                    self.state = self.begin(Frame::new(header), is_server)?;
                    self.partial.clear();
                }
                State::Fragment(frame) => {
                    if !self.gather(bytes, frame.length) {
                        return Ok(None);
                    }
                    let event = self.end_fragment(frame)?;
                    self.state = State::FrameHeader;
                    // An idle connection is to hold no buffer.
                    self.partial = Vec::new();
                    if event.is_some() {
                        return Ok(event);
                    }
                }
                State::Passing { stream, ref mut left } => {
                    pass(bytes, left);
                    if *left > 0 {
                        return Ok(None);
                    }
                    self.state = State::FrameHeader;
                    return Ok(Some(Event::Part(Some(stream).filter(|&stream| stream > 0))));
                }
            }
        }
    }

    fn skip(&mut self, missing: u64) -> bool {
        let State::Passing { left, .. } = &mut self.state else { return false };
        left.checked_sub(missing).map(|rest| *left = rest).is_some()
    }

    fn memory(&self) -> usize {
        self.partial.capacity()
            + self.block.as_ref().map_or(0, Vec::capacity)
            + self.decoder.memory()
    }

    fn is_in_head(&self) -> bool {
        matches!(self.state, State::Fragment(_)) || self.block.is_some()
    }

    fn take_decoded_bytes(&mut self) -> usize {
        std::mem::take(&mut self.decoder.decoded_bytes)
    }

    fn shed(&mut self) {
        self.decoder.shed();
    }
}

impl Http2 {
    /// Reads from the first frame, which is `left` bytes away.
    pub(super) fn starting_in(left: u64) -> Self {
        let state = State::Passing { stream: 0, left };
        Self { state, decoder: Decoder::new(), ..Self::default() }
    }

    /// Reads from a frame midway, whose header has been taken.
    pub(super) fn joined(header: &[u8; 9]) -> Self {
        let (partial, decoder) = (header.to_vec(), Decoder::joined());
        Self { partial, decoder, is_joined: true, ..Self::default() }
    }

    /// Moves bytes to `partial`, and says whether it now holds `length` of them.
    fn gather(&mut self, bytes: &mut &[u8], length: usize) -> bool {
        let (taken, rest) = bytes.split_at(bytes.len().min(length - self.partial.len()));
        self.partial.extend_from_slice(taken);
        *bytes = rest;
        self.partial.len() == length
    }

    fn begin(&self, frame: Frame, is_server: bool) -> Result<State, Problem> {
        let passing = State::Passing { stream: frame.stream, left: frame.length as u64 };
        let earlier = match (frame.kind, &self.block) {
            (kind, _) if self.is_joined && kind > LAST_REGISTERED && kind != ENVOY_METADATA => {
                return Err(Problem::BadHttp);
            }
            _ if is_server => return Ok(passing),
            (HEADERS, None) => 0,
            (CONTINUATION, Some(block)) => block.len(),
            (CONTINUATION, None) | (_, Some(_)) => return Err(Problem::BadHttp),
            (_, None) => return Ok(passing),
        };
        if earlier + frame.length > MAX_HEAD_BYTES {
            return Err(Problem::Oversized);
        }
        Ok(State::Fragment(frame))
    }

    fn end_fragment(&mut self, frame: Frame) -> Step {
        let fragment = match frame.kind {
            HEADERS => without_extras(&self.partial, frame.flags).ok_or(Problem::BadHttp)?,
            _ => &self.partial,
        };
        let mut block = self.block.take().unwrap_or_default();
        block.extend_from_slice(fragment);
        if frame.flags & END_HEADERS == 0 {
            self.block = Some(block);
            return Ok(None);
        }
        self.decode(frame.stream, &block).map(Some)
    }

    fn decode(&mut self, stream: u32, block: &[u8]) -> Result<Event, Problem> {
        let mut fields = self.decoder.decode(block)?;
        if has_any(&fields, &[":method", ":scheme", ":path"]) {
            let latest = self.latest.replace(stream);
            if self.is_joined && latest.is_some_and(|latest| stream != latest + 2) {
                // What came before may have been frames inside a body, with a table of their own.
                self.decoder = Decoder::joined();
                fields = self.decoder.decode(block)?;
            }
            let (protocol, bytes) = (Protocol::Http2, block.len());
            Ok(Event::Request(Head { protocol, number: stream, bytes, fields }))
        } else if has_any(&fields, &[":status"]) {
            self.latest = Some(stream);
            Ok(Event::Response(Some(stream)))
        } else if self.is_joined && self.latest.is_none() {
            Err(Problem::BadHttp)
        } else {
            // Trailers change the table too, but they are no request.
            Ok(Event::Part(Some(stream)))
        }
    }
}

fn has_any(fields: &[Header], names: &[&str]) -> bool {
    fields.iter().any(|field| names.iter().any(|name| field.0 == name.as_bytes()))
}

/// A HEADERS frame's payload without its padding and priority.
fn without_extras(mut payload: &[u8], flags: u8) -> Option<&[u8]> {
    if flags & PADDED != 0 {
        let padding = usize::from(*payload.split_off_first()?);
        payload = &payload[..payload.len().checked_sub(padding)?];
    }
    payload.get(if flags & PRIORITY != 0 { 5 } else { 0 }..)
}

const HEADERS: u8 = 1;
const CONTINUATION: u8 = 9;
const LAST_REGISTERED: u8 = 0x10;
const ENVOY_METADATA: u8 = 0x4d;
const END_STREAM: u8 = 0x01;
const END_HEADERS: u8 = 0x04;
const PADDED: u8 = 0x08;
const PRIORITY: u8 = 0x20;
