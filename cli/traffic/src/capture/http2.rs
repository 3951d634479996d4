//! The client's half of an HTTP/2 connection: frames in, request heads out.

use super::protocol;
use crate::Problem;
use crate::hpack::{Decoded, Decoder};

pub(super) const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

pub(super) struct Http2 {
    state: State,
    /// The preface, frame header or payload that is being gathered.
    partial: Vec<u8>,
    /// A header block whose last frame is still to come.
    block: Option<Vec<u8>>,
    decoder: Decoder,
}

#[derive(Clone, Copy)]
enum State {
    Preface,
    FrameHeader,
    Fragment {
        kind: u8,
        flags: u8,
        length: usize,
    },
    /// In a frame that holds no headers, with this many bytes to go.
    Skipping(usize),
}

impl Http2 {
    pub(super) fn new() -> Self {
        Self { state: State::Preface, partial: Vec::new(), block: None, decoder: Decoder::new() }
    }

    /// Reads the next bytes of the connection. After an error, nothing more can be read.
    pub(super) fn feed(
        &mut self,
        mut bytes: &[u8],
        each: &mut impl FnMut(Vec<Decoded>),
    ) -> Result<(), Problem> {
        loop {
            let state = self.state;
            self.state = match state {
                State::Preface => {
                    let complete = self.gather(&mut bytes, PREFACE.len());
                    if !PREFACE.starts_with(&self.partial) {
                        let problem = protocol::recognise(&self.partial);
                        let known = problem.filter(|&problem| problem != Problem::Midway);
                        return Err(known.unwrap_or(Problem::OtherProtocol));
                    }
                    if !complete {
                        return Ok(());
                    }
                    State::FrameHeader
                }
                State::FrameHeader if self.gather(&mut bytes, 9) => self.begin_frame()?,
                State::Fragment { kind, flags, length } if self.gather(&mut bytes, length) => {
                    self.end_fragment(kind, flags, each)?;
                    State::FrameHeader
                }
                State::FrameHeader | State::Fragment { .. } => return Ok(()),
                State::Skipping(left) if left > bytes.len() => {
                    self.state = State::Skipping(left - bytes.len());
                    return Ok(());
                }
                State::Skipping(left) => {
                    bytes = &bytes[left..];
                    State::FrameHeader
                }
            };
            self.partial.clear();
        }
    }

    /// Steps over bytes that the capture lacks, if they are of no use anyway, as a body's are.
    pub(super) fn skip(&mut self, missing: u64) -> Result<(), Problem> {
        let State::Skipping(left) = self.state else { return Err(Problem::Gap) };
        let left = (left as u64).checked_sub(missing).ok_or(Problem::Gap)?;
        self.state = State::Skipping(left as usize);
        Ok(())
    }

    pub(super) fn memory(&self) -> usize {
        self.partial.capacity()
            + self.block.as_ref().map_or(0, Vec::capacity)
            + self.decoder.memory()
    }

    /// Moves bytes to `partial`, and says whether it now holds `length` of them.
    fn gather(&mut self, bytes: &mut &[u8], length: usize) -> bool {
        let (taken, rest) = bytes.split_at(bytes.len().min(length - self.partial.len()));
        self.partial.extend_from_slice(taken);
        *bytes = rest;
        self.partial.len() == length
    }

    fn begin_frame(&self) -> Result<State, Problem> {
        let [a, b, c, kind, flags, ..] = self.partial[..] else { return Err(Problem::BadHttp2) };
        let length = u32::from_be_bytes([0, a, b, c]) as usize;
        let earlier = match (kind, &self.block) {
            (HEADERS, None) => 0,
            (CONTINUATION, Some(block)) => block.len(),
            (CONTINUATION, None) | (_, Some(_)) => return Err(Problem::BadHttp2),
            (_, None) => return Ok(State::Skipping(length)),
        };
        if earlier + length > MAX_BLOCK_BYTES {
            return Err(Problem::Oversized);
        }
        Ok(State::Fragment { kind, flags, length })
    }

    fn end_fragment(
        &mut self,
        kind: u8,
        flags: u8,
        each: &mut impl FnMut(Vec<Decoded>),
    ) -> Result<(), Problem> {
        let fragment = match kind {
            HEADERS => without_extras(&self.partial, flags).ok_or(Problem::BadHttp2)?,
            _ => &self.partial,
        };
        let mut block = self.block.take().unwrap_or_default();
        block.extend_from_slice(fragment);
        if flags & END_HEADERS == 0 {
            self.block = Some(block);
            return Ok(());
        }
        // Trailers change the table too, but they are no request.
        let fields = self.decoder.decode(&block)?;
        if fields.iter().any(|field| field.header.0 == b":method") {
            each(fields);
        }
        Ok(())
    }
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
const END_HEADERS: u8 = 0x04;
const PADDED: u8 = 0x08;
const PRIORITY: u8 = 0x20;
const MAX_BLOCK_BYTES: usize = 1 << 20;
