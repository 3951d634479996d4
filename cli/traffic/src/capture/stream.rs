//! TCP reassembly for one direction of a connection.

use std::collections::BTreeMap;

pub(super) struct Stream {
    first_sequence: u32,
    /// Bytes delivered so far. Offsets, unlike sequence numbers, do not wrap.
    delivered: u64,
    /// Segments that wait for earlier ones, by offset.
    waiting: BTreeMap<u64, Vec<u8>>,
    waiting_bytes: usize,
    end: Option<u64>,
}

impl Stream {
    pub(super) fn new(first_sequence: u32) -> Self {
        Self { first_sequence, delivered: 0, waiting: BTreeMap::new(), waiting_bytes: 0, end: None }
    }

    /// Takes a segment in any order. What was already delivered is dropped.
    pub(super) fn push(&mut self, sequence: u32, payload: &[u8], fin: bool) {
        let next = self.first_sequence.wrapping_add(self.delivered as u32);
        let ahead = sequence.wrapping_sub(next) as i32;
        let seen = ahead.min(0).unsigned_abs() as usize;
        let Some(new) = payload.get(seen..) else { return };
        let offset = self.delivered + ahead.max(0) as u64;
        if fin {
            self.end = Some(offset + new.len() as u64);
        }
        if new.len() > self.waiting.get(&offset).map_or(0, Vec::len) {
            self.waiting_bytes += new.len() + SEGMENT_OVERHEAD;
            if let Some(shorter) = self.waiting.insert(offset, new.to_vec()) {
                self.waiting_bytes -= shorter.len() + SEGMENT_OVERHEAD;
            }
        }
    }

    /// The next bytes in order, if they have arrived.
    pub(super) fn pop(&mut self) -> Option<Vec<u8>> {
        let entry = self.waiting.first_entry().filter(|entry| *entry.key() <= self.delivered)?;
        let (offset, mut bytes) = entry.remove_entry();
        self.waiting_bytes -= bytes.len() + SEGMENT_OVERHEAD;
        bytes.drain(..bytes.len().min((self.delivered - offset) as usize));
        self.delivered += bytes.len() as u64;
        Some(bytes)
    }

    /// How many bytes are missing before the next that are known, if any are.
    pub(super) fn gap(&self) -> Option<u64> {
        let known = self.waiting.keys().next().copied().or(self.end)?;
        known.checked_sub(self.delivered).filter(|&missing| missing > 0)
    }

    pub(super) fn skip(&mut self, bytes: u64) {
        self.delivered += bytes;
    }

    pub(super) fn is_complete(&self) -> bool {
        self.end.is_some_and(|end| self.delivered >= end)
    }

    pub(super) fn memory(&self) -> usize {
        self.waiting_bytes
    }
}

/// Roughly what the map and the allocator add to each waiting segment.
const SEGMENT_OVERHEAD: usize = 96;
