//! Bytes as header text that HPACK's Huffman code shrinks back to nearly those bytes.
//!
//! Each character stands for as many bits as HPACK spends on it, six characters excepted. That
//! costs 0.9% over the raw bytes, where base64url costs 6.5%.

use alloc::{vec, vec::Vec};

use crate::codec::bits::BitReader;
use crate::codec::byte_code::{ByteCode, NO_CODE};

pub(super) fn encode(bytes: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(bytes.len() * 8 / 5 + 1);
    // The high `held` bits of `window` come before `rest`, so its load need not wait for a batch.
    let (mut rest, mut window, mut held) = (bytes, 0u64, 0);
    while let Some(&word) = rest.first_chunk() {
        window |= u64::from_be_bytes(word) >> held;
        rest = rest.get((63 - held as usize) / 8..).unwrap_or_default();
        held |= 56;
        let batch = [(); BATCH].map(|()| {
            let (character, length) = (ALPHABET.decode(window).0, length_at(window));
            (window, held) = (window << length, held - length);
            character
        });
        text.extend_from_slice(&batch);
    }

    let mut bits = BitReader::new(bytes);
    bits.skip(((bytes.len() - rest.len()) * 8) as u32 - held);
    while bits.remaining() > 0 {
        let (mut window, wanted, mut used) = (bits.peek(), bits.remaining().min(50) as u32, 0);
        while used < wanted {
            let (character, length) = ALPHABET.decode(window);
            text.push(character);
            window <<= length;
            used += length;
        }
        bits.skip(used);
    }
    text
}

/// `None` for a character outside the alphabet, or an ending that [`encode`] never writes.
pub(super) fn decode(text: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = vec![0; text.len() + 8];
    let mut decoder = Decoder { room: &mut bytes, len: 0, pending: 0, pending_bits: 0 };
    let (batches, rest) = text.as_chunks::<BATCH>();
    for batch in batches {
        decoder.push(batch)?;
    }
    decoder.push(rest)?;

    let Decoder { len, pending, pending_bits, .. } = decoder;
    bytes.truncate(len);
    let (_, last_length) = ALPHABET.encode(*text.last()?);
    (pending & ((1 << pending_bits) - 1) == 0 && pending_bits < last_length).then_some(bytes)
}

struct Decoder<'a> {
    room: &'a mut [u8],
    len: usize,
    pending: u64,
    pending_bits: u32,
}

impl Decoder<'_> {
    /// Takes at most [`BATCH`] characters.
    #[inline(always)]
    fn push(&mut self, characters: &[u8]) -> Option<()> {
        for &character in characters {
            let (code, length) = ALPHABET.encode(character);
            self.pending = self.pending.wrapping_shl(length) | u64::from(code);
            self.pending_bits += length;
        }
        if self.pending_bits >= u32::from(NO_CODE) {
            return None;
        }
        // Writing a whole word beats a copy of variable length.
        *self.room.get_mut(self.len..)?.first_chunk_mut()? =
            self.pending.rotate_right(self.pending_bits).to_be_bytes();
        self.len += self.pending_bits as usize / 8;
        self.pending_bits %= 8;
        Some(())
    }
}

static ALPHABET: ByteCode<128> = ByteCode::new(&[(5, FIVE_BITS), (6, SIX_BITS), (7, SEVEN_BITS)]);
const FIVE_BITS: &[u8] = b"012aceiost";
const SIX_BITS: &[u8] = b"%-./3456789=A_bdfghlmnpruB";
const SEVEN_BITS: &[u8] = b":CDEFGHIJKLMNOPQRSTUVWYjkqvwxyz&*;XZ";

/// The bits of the next character. The one after must wait for this, and a table would be slower.
#[inline(always)]
fn length_at(window: u64) -> u32 {
    const SIX: u64 = (FIVE_BITS.len() as u64) << (64 - 5);
    const SEVEN: u64 = SIX + ((SIX_BITS.len() as u64) << (64 - 6));
    7 - u32::from(window < SIX) - u32::from(window < SEVEN)
}

/// As many characters as surely fit in one 64-bit word.
const BATCH: usize = 8;
