//! Runs of one alphabet, at a fixed number of bits a character.

use alloc::vec::Vec;

use super::bits::{BitReader, BitWriter};
use super::step::Kind;

/// `run` must be of the alphabet of `kind`.
pub(super) fn write(kind: Kind, run: &[u8], bits: &mut BitWriter) {
    match kind {
        Kind::Digits => run.chunks(3).for_each(|digits| {
            bits.put(decimal(digits), digits_width(digits.len()));
        }),
        Kind::Hex | Kind::UpperHex => run.chunks(8).for_each(|digits| {
            bits.put(hexadecimal(digits), 4 * digits.len() as u32);
        }),
        Kind::Base64Url | Kind::Base64 => run.chunks(5).for_each(|characters| {
            let value = characters.iter().fold(0, |value, &c| value << 6 | base64_value(c));
            bits.put(value, 6 * characters.len() as u32);
        }),
        _ => run.iter().for_each(|&byte| bits.put(byte.into(), 8)),
    }
}

pub(super) fn read(kind: Kind, len: usize, bits: &mut BitReader, text: &mut Vec<u8>) -> Option<()> {
    match kind {
        Kind::Digits => return read_digits(len, bits, text),
        Kind::Hex => read_characters(HEX, len, bits, text),
        Kind::UpperHex => read_characters(UPPER_HEX, len, bits, text),
        Kind::Base64Url => read_characters(BASE64_URL, len, bits, text),
        Kind::Base64 => read_characters(BASE64, len, bits, text),
        _ => text.extend((0..len).map(|_| bits.take(8) as u8)),
    }
    Some(())
}

fn read_digits(len: usize, bits: &mut BitReader<'_>, text: &mut Vec<u8>) -> Option<()> {
    for start in (0..len).step_by(3) {
        let count = (len - start).min(3);
        let value = bits.take(digits_width(count));
        if value >= 10u32.pow(count as u32) {
            return None;
        }
        let digits = (value / 100) | (value / 10 % 10) << 8 | (value % 10) << 16;
        let end = text.len() + count;
        text.extend(((digits >> (8 * (3 - count))) | u32::from_le_bytes([b'0'; 4])).to_le_bytes());
        text.truncate(end);
    }
    Some(())
}

#[inline]
fn read_characters<const N: usize>(
    alphabet: &[u8; N],
    len: usize,
    bits: &mut BitReader<'_>,
    text: &mut Vec<u8>,
) {
    let end = text.len() + len;
    for start in (0..len).step_by(8) {
        text.extend(spell(alphabet, bits.peek()));
        bits.skip(N.ilog2() * (len - start).min(8) as u32);
    }
    text.truncate(end);
}

/// The eight characters that the high bits of `window` stand for.
#[inline]
pub(crate) fn spell<const N: usize>(alphabet: &[u8; N], mut window: u64) -> [u8; 8] {
    [(); 8].map(|()| {
        window = window.rotate_left(N.ilog2());
        alphabet.get(window as usize % N).copied().unwrap_or_default()
    })
}

/// The value of digits that fit in 32 bits.
pub(super) fn decimal(digits: &[u8]) -> u32 {
    digits.iter().fold(0, |value, &digit| value * 10 + u32::from(digit & 0xf))
}

/// The value of at most eight hex digits of either case.
#[inline]
pub(super) fn hexadecimal(digits: &[u8]) -> u32 {
    digits.iter().fold(0, |value, &digit| value << 4 | u32::from((digit & 0xf) + 9 * (digit >> 6)))
}

fn digits_width(count: usize) -> u32 {
    3 * count as u32 + 1
}

fn base64_value(character: u8) -> u32 {
    BASE64_VALUES.get(usize::from(character)).copied().unwrap_or_default().into()
}

pub(crate) const HEX: &[u8; 16] = b"0123456789abcdef";
pub(super) const UPPER_HEX: &[u8; 16] = b"0123456789ABCDEF";
const BASE64_URL: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
const BASE64: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

#[expect(clippy::indexing_slicing, reason = "evaluated by the compiler")]
static BASE64_VALUES: [u8; 256] = {
    let (mut values, mut value) = ([0; 256], 0);
    while value < 64 {
        values[BASE64_URL[value] as usize] = value as u8;
        values[BASE64[value] as usize] = value as u8;
        value += 1;
    }
    values
};
