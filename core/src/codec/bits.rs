//! Bit streams, most significant bit first.

use alloc::vec::Vec;

#[derive(Default)]
pub(crate) struct BitWriter {
    bytes: Vec<u8>,
    /// Its low `pending_bits` bits are not yet in `bytes`.
    pending: u64,
    pending_bits: u32,
}

impl BitWriter {
    pub(crate) fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), ..Self::default() }
    }

    /// `value` must fit in `width` bits, at most 32.
    #[inline]
    pub(crate) fn put(&mut self, value: u32, width: u32) {
        self.pending = self.pending << width | u64::from(value);
        self.pending_bits += width;
        // Writing a whole word and cutting back beats asking whether a byte is full.
        let end = self.bytes.len() + self.pending_bits as usize / 8;
        self.bytes.extend_from_slice(&self.pending.rotate_right(self.pending_bits).to_be_bytes());
        self.bytes.truncate(end);
        self.pending_bits %= 8;
    }

    /// An exponential Golomb code: short for small values. `count` must be under 2^24.
    pub(crate) fn put_count(&mut self, count: u32) {
        let shifted = count + (1 << COUNT_ORDER);
        let width = shifted.ilog2() + 1;
        self.put(0, width - 1 - COUNT_ORDER);
        self.put(shifted, width);
    }

    /// The number's width, then its bits: even-handed across magnitudes.
    pub(crate) fn put_number(&mut self, number: u32) {
        let shifted = number.saturating_add(1);
        let width = shifted.ilog2();
        self.put(width, 5);
        self.put(shifted ^ (1 << width), width);
    }

    pub(crate) fn bit_len(&self) -> usize {
        self.bytes.len() * 8 + self.pending_bits as usize
    }

    /// Pads the last byte with zeros.
    pub(crate) fn into_bytes(mut self) -> Vec<u8> {
        self.put(0, self.pending_bits.wrapping_neg() % 8);
        self.bytes
    }
}

/// Reads zeros past the end, so that hot loops check [`Self::overran`] once and not on each read.
pub(crate) struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> BitReader<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    /// The next 57 bits or more, in the high end of the result.
    #[inline]
    pub(crate) fn peek(&self) -> u64 {
        let rest = self.bytes.get(self.position / 8..).unwrap_or_default();
        let word = match rest.first_chunk() {
            Some(&word) => u64::from_be_bytes(word),
            None => rest.iter().rev().fold(0, |word, &byte| word >> 8 | u64::from(byte) << 56),
        };
        word << (self.position % 8)
    }

    #[inline]
    pub(crate) fn skip(&mut self, width: u32) {
        self.position += width as usize;
    }

    /// `width` is at most 32.
    #[inline]
    pub(crate) fn take(&mut self, width: u32) -> u32 {
        let value = self.peek() >> 32 >> (32 - width);
        self.skip(width);
        value as u32
    }

    pub(crate) fn take_count(&mut self) -> Option<u32> {
        let zeros = self.peek().leading_zeros();
        if zeros > 24 - COUNT_ORDER {
            return None;
        }
        self.skip(zeros);
        Some(self.take(zeros + 1 + COUNT_ORDER) - (1 << COUNT_ORDER))
    }

    pub(crate) fn take_number(&mut self) -> u32 {
        let width = self.take(5);
        (1 << width | self.take(width)) - 1
    }

    pub(crate) fn remaining(&self) -> usize {
        (self.bytes.len() * 8).saturating_sub(self.position)
    }

    #[inline]
    pub(crate) fn overran(&self) -> bool {
        self.position > self.bytes.len() * 8
    }

    /// The whole bytes that are left, if the padding before them is zero.
    pub(crate) fn into_rest(mut self) -> Option<&'a [u8]> {
        let padding = self.take((self.position.wrapping_neg() % 8) as u32);
        self.bytes.get(self.position / 8..).filter(|_| padding == 0)
    }
}

/// The bits needed for an index below `len`.
pub(crate) fn index_width(len: usize) -> u32 {
    usize::BITS - len.saturating_sub(1).leading_zeros()
}

const COUNT_ORDER: u32 = 3;
