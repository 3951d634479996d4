//! Names and other words, in a fixed prefix code that favours lower-case letters.

use alloc::vec::Vec;

use super::bits::{BitReader, BitWriter};
use super::byte_code::{ByteCode, NO_CODE};

pub(super) fn has_code(byte: u8) -> bool {
    byte != STOP && CODE.encode(byte).1 != u32::from(NO_CODE)
}

pub(super) fn write(text: &[u8], bits: &mut BitWriter) {
    for &byte in text.iter().chain(&[STOP]) {
        let (code, length) = CODE.encode(byte);
        bits.put(code, length);
    }
}

pub(super) fn read(bits: &mut BitReader<'_>, text: &mut Vec<u8>) {
    // Zeros read as `STOP`, so running out of input ends the loop too.
    loop {
        let mut window = bits.peek();
        for _ in 0..CODES_IN_A_PEEK {
            let (byte, length) = CODE.decode(window);
            bits.skip(length);
            if byte == STOP {
                return;
            }
            text.push(byte);
            window <<= length;
        }
    }
}

static CODE: ByteCode<512> = ByteCode::new(&[
    (3, &[STOP]),
    (4, b"aeio"),
    (5, b"lmnrstu"),
    (6, b" \"-.bcdfghkpy"),
    (7, b"/012:@_vwz"),
    (8, b",3456789ABCDMRSTjqx"),
    (9, b"+=EFGHIJKLNOPQUVWXYZ[\\]{|}"),
]);
const STOP: u8 = 0xff;
const CODES_IN_A_PEEK: usize = 6;
