//! Bytes that are added at one end and wiped from the other.
//!
//! An allocation for each token would be scattered among those of passing requests, and leave holes
//! as large as the tokens.

use alloc::{boxed::Box, collections::VecDeque, vec, vec::Vec};
use core::ops::Range;

use zeroize::Zeroize;

/// Its positions count every byte that was ever added.
#[derive(Default)]
pub(super) struct Log {
    /// The first holds the start of `held`.
    blocks: VecDeque<Box<[u8]>>,
    held: Range<u64>,
}

impl Log {
    pub(super) fn append(&mut self, mut bytes: &[u8]) -> Range<u64> {
        let added = self.held.end..self.held.end + bytes.len() as u64;
        for (block, part) in self.parts(added.clone()) {
            if block == self.blocks.len() {
                self.blocks.push_back(vec![0; BLOCK_LEN as usize].into());
            }
            let source = bytes.split_off(..part.len());
            let target = self.blocks.get_mut(block).and_then(|block| block.get_mut(part));
            if let Some((target, source)) = target.zip(source) {
                target.copy_from_slice(source);
            }
        }
        self.held.end = added.end;
        added
    }

    pub(super) fn copy(&self, range: &Range<u64>) -> Vec<u8> {
        let parts = self.parts(range.clone());
        Vec::from_iter(parts.filter_map(|(block, part)| self.blocks.get(block)?.get(part))).concat()
    }

    /// Wipes all that precedes `position`, or all there is. Tells how many bytes that was.
    pub(super) fn wipe_before(&mut self, position: Option<u64>) -> usize {
        let wiped = self.held.start..position.unwrap_or(self.held.end);
        for (block, part) in self.parts(wiped.clone()) {
            let part = self.blocks.get_mut(block).and_then(|block| block.get_mut(part));
            part.into_iter().for_each(Zeroize::zeroize);
        }
        for _ in wiped.start / BLOCK_LEN..wiped.end / BLOCK_LEN {
            self.blocks.pop_front();
        }
        self.held.start = wiped.end;
        (wiped.end - wiped.start) as usize
    }

    /// Each block that the range touches, and the range within it.
    fn parts(&self, range: Range<u64>) -> impl Iterator<Item = (usize, Range<usize>)> + use<> {
        let first = self.held.start / BLOCK_LEN;
        (range.start / BLOCK_LEN..range.end.div_ceil(BLOCK_LEN)).map(move |block| {
            let within =
                |position: u64| position.saturating_sub(block * BLOCK_LEN).min(BLOCK_LEN) as usize;
            ((block - first) as usize, within(range.start)..within(range.end))
        })
    }
}

const BLOCK_LEN: u64 = 64 << 10;
