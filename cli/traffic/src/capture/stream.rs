//! TCP reassembly for one direction of a connection.

use std::collections::BTreeMap;
use std::time::Duration;

use super::packet::Segment;

#[derive(Default)]
pub(super) struct Stream {
    /// The sequence number at offset zero. Offsets, unlike sequence numbers, do not wrap.
    origin: u32,
    /// The offset of the first byte. Until that is settled, nothing is delivered.
    start: Option<u64>,
    next: u64,
    acknowledged: u64,
    end: Option<u64>,
    /// Segments that wait for earlier ones, by offset.
    waiting: BTreeMap<u64, (Duration, Vec<u8>)>,
    waiting_bytes: usize,
}

pub(super) enum Piece {
    Bytes(Duration, Vec<u8>),
    /// This many bytes that the capture lacks.
    Gap(u64),
}

impl Stream {
    /// A stream that has `sequence` somewhere near its start.
    pub(super) fn near(sequence: u32) -> Self {
        // Leaves room for bytes that turn out to be earlier.
        Self { origin: sequence, next: 1 << 32, ..Self::default() }
    }

    pub(super) fn is_near(&self, sequence: u32) -> bool {
        self.offset(sequence).abs_diff(self.next) <= MAX_DISTANCE
    }

    pub(super) fn may_start_at(&self, sequence: u32) -> bool {
        self.start.is_none_or(|start| start == self.offset(sequence))
    }

    /// Settles the start, and says whether it was still open.
    pub(super) fn start_at(&mut self, sequence: u32) -> bool {
        let is_open = self.start.is_none();
        if is_open {
            self.next = self.offset(sequence);
            self.start = Some(self.next);
        }
        is_open
    }

    /// Stops waiting for a SYN, and starts with the earliest byte that there is.
    pub(super) fn start_midway(&mut self) {
        if let (None, Some(earliest)) = (self.start, self.next_known()) {
            (self.start, self.next) = (Some(earliest), earliest);
        }
    }

    /// Takes a segment in any order. What was already delivered is dropped.
    pub(super) fn push(&mut self, segment: &Segment<'_>) {
        let offset = self.offset(segment.sequence);
        let end = offset + segment.payload.len() as u64;
        if segment.fin {
            self.end = Some(end);
        }
        let is_new = match self.start {
            Some(_) => end > self.next,
            // A keep-alive probe has one byte, of no meaning.
            None => segment.payload.len() > 1 || !self.waiting.is_empty(),
        };
        if is_new && segment.payload.len() > self.waiting.get(&offset).map_or(0, |old| old.1.len())
        {
            self.waiting_bytes += segment.payload.len() + SEGMENT_OVERHEAD;
            let replaced = self.waiting.insert(offset, (segment.time, segment.payload.to_vec()));
            self.waiting_bytes -= replaced.map_or(0, |old| old.1.len() + SEGMENT_OVERHEAD);
        }
        if self.waiting.len() > MAX_SEGMENTS_BEFORE_SYN {
            self.start_midway();
        }
    }

    /// What the peer has got will not be sent again, so there is no use in waiting for it.
    pub(super) fn acknowledge(&mut self, sequence: u32) {
        if self.is_near(sequence) {
            self.acknowledged = self.acknowledged.max(self.offset(sequence));
        }
        self.start_midway();
    }

    /// What comes next. If `may_wait`, a gap that may yet be filled holds up the rest.
    pub(super) fn pop(&mut self, may_wait: bool) -> Option<Piece> {
        let known = self.start.and(self.next_known())?;
        if known > self.next {
            if may_wait && self.acknowledged < known && self.waiting_bytes < MAX_WAITING_BYTES {
                return None;
            }
            return Some(Piece::Gap(known - std::mem::replace(&mut self.next, known)));
        }
        let (offset, (time, mut bytes)) = self.waiting.pop_first()?;
        self.waiting_bytes -= bytes.len() + SEGMENT_OVERHEAD;
        bytes.drain(..bytes.len().min((self.next - offset) as usize));
        self.next += bytes.len() as u64;
        Some(Piece::Bytes(time, bytes))
    }

    pub(super) fn is_complete(&self) -> bool {
        self.start.and(self.end).is_some_and(|end| self.next >= end)
    }

    pub(super) fn memory(&self) -> usize {
        self.waiting_bytes
    }

    fn next_known(&self) -> Option<u64> {
        self.waiting.keys().next().copied().or(self.end)
    }

    fn offset(&self, sequence: u32) -> u64 {
        let ahead = sequence.wrapping_sub(self.origin.wrapping_add(self.next as u32)) as i32;
        self.next.saturating_add_signed(ahead.into())
    }
}

/// Roughly what the map and the allocator add to each waiting segment.
const SEGMENT_OVERHEAD: usize = 128;
const MAX_SEGMENTS_BEFORE_SYN: usize = 32;
/// Above the 6 MiB that Linux lets a receive window grow to.
const MAX_WAITING_BYTES: usize = 8 << 20;
/// A segment that is further off belongs to another connection.
const MAX_DISTANCE: u64 = 32 << 20;
