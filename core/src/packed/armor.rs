//! Bytes as header text that HPACK's Huffman code shrinks back to nearly those bytes.
//!
//! Each character stands for as many bits as HPACK spends on it, six characters excepted. That
//! costs 0.9% over the raw bytes, where base64url costs 6.5%.

use alloc::vec::Vec;

use crate::codec::{bits::BitReader, byte_code::ByteCode};

pub(super) fn encode(bytes: &[u8], text: &mut Vec<u8>) {
    let mut bits = BitReader::new(bytes);
    text.reserve(bytes.len() * 8 / 5 + 1);
    while bits.remaining() >= BATCH * 7 {
        let (mut window, mut used) = (bits.peek(), 0);
        text.extend([(); BATCH].map(|()| {
            let (character, _) = ALPHABET.decode(window);
            // Comparing is quicker than waiting for the table, and the next character waits on it.
            let length =
                5 + u32::from(window >= SIX_BIT_START) + u32::from(window >= SEVEN_BIT_START);
            window <<= length;
            used += length;
            character
        }));
        bits.skip(used);
    }
    while bits.remaining() > 0 {
        let (character, length) = ALPHABET.decode(bits.peek());
        text.push(character);
        bits.skip(length);
    }
}

/// `None` for a character outside the alphabet, or an ending that [`encode`] never writes.
pub(super) fn decode(text: &[u8]) -> Option<Vec<u8>> {
    let mut decoder = Decoder { bytes: Vec::with_capacity(text.len() + 8), ..Decoder::default() };
    let (batches, rest) = text.as_chunks::<BATCH>();
    batches.iter().for_each(|batch| decoder.push(batch));
    decoder.push(rest);

    let (_, last_length) = ALPHABET.encode(*text.last()?);
    let padding = decoder.pending & ((1 << decoder.pending_bits) - 1);
    (!decoder.invalid && padding == 0 && decoder.pending_bits < last_length)
        .then_some(decoder.bytes)
}

#[derive(Default)]
struct Decoder {
    bytes: Vec<u8>,
    pending: u64,
    pending_bits: u32,
    invalid: bool,
}

impl Decoder {
    /// Takes at most [`BATCH`] characters.
    #[inline(always)]
    fn push(&mut self, characters: &[u8]) {
        for &character in characters {
            let (code, length) = ALPHABET.encode(character);
            self.pending = self.pending << length | u64::from(code);
            self.pending_bits += length;
            self.invalid |= length == 0;
        }
        // Writing a whole word and cutting back beats a copy of variable length.
        let len = self.bytes.len() + self.pending_bits as usize / 8;
        self.bytes.extend(self.pending.rotate_right(self.pending_bits).to_be_bytes());
        self.bytes.truncate(len);
        self.pending_bits %= 8;
    }
}

static ALPHABET: ByteCode<128> = ByteCode::new(&[(5, FIVE_BITS), (6, SIX_BITS), (7, SEVEN_BITS)]);
const FIVE_BITS: &[u8] = b"012aceiost";
const SIX_BITS: &[u8] = b"%-./3456789=A_bdfghlmnpruB";
const SEVEN_BITS: &[u8] = b":CDEFGHIJKLMNOPQRSTUVWYjkqvwxyz&*;XZ";
const SIX_BIT_START: u64 = (FIVE_BITS.len() as u64) << 59;
const SEVEN_BIT_START: u64 = SIX_BIT_START + ((SIX_BITS.len() as u64) << 58);

/// As many characters as surely fit in one 64-bit word.
const BATCH: usize = 8;
