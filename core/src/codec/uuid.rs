//! UUIDs as their 128 bits, or the 122 that are random in version 4.

use alloc::vec::Vec;

use super::bits::{BitReader, BitWriter};
use super::class::Class;
use super::run::{HEX, UPPER_HEX, hexadecimal, spell};

pub(crate) const LEN: usize = 36;
pub(super) const VARIETY_WIDTH: u32 = 2;

/// The variety of the UUID that `text` starts with, if it does.
pub(crate) fn variety(text: &[u8]) -> Option<u32> {
    let uuid: &[u8; LEN] = text.first_chunk()?;
    if [uuid[8], uuid[13], uuid[18], uuid[23]] != [b'-'; 4] {
        return None;
    }
    let class = Class::common_to(digit_groups(uuid).as_flattened());
    let case = match () {
        () if class.is(Class::HEX) => 0,
        () if class.is(Class::UPPER_HEX) => UPPER_CASE,
        () => return None,
    };
    let version_4 = uuid[14] == b'4' && matches!(uuid[19], b'8' | b'9' | b'a' | b'b' | b'A' | b'B');
    Some(case | if version_4 { VERSION_4 } else { 0 })
}

pub(super) fn write(variety: u32, uuid: &[u8], bits: &mut BitWriter) {
    let Some(uuid) = uuid.first_chunk() else { return };
    let [first, second, third, fourth] = digit_groups(uuid).map(|digits| hexadecimal(&digits));
    bits.put(first, 32);
    if variety & VERSION_4 == 0 {
        bits.put(second, 32);
        bits.put(third, 32);
    } else {
        bits.put(second >> 16 << 12 | second & 0xfff, 28);
        bits.put(third & 0x3fff_ffff, 30);
    }
    bits.put(fourth, 32);
}

pub(super) fn read(variety: u32, bits: &mut BitReader<'_>, text: &mut Vec<u8>) {
    let first = bits.take(32);
    let (second, third) = if variety & VERSION_4 == 0 {
        (bits.take(32), bits.take(32))
    } else {
        let second = bits.take(28);
        (second >> 12 << 16 | 0x4000 | second & 0xfff, 0x8000_0000 | bits.take(30))
    };
    let alphabet = if variety & UPPER_CASE == 0 { HEX } else { UPPER_HEX };
    let [a, b, c, d] =
        [first, second, third, bits.take(32)].map(|word| spell(alphabet, u64::from(word) << 32));

    let mut uuid = [b'-'; LEN];
    uuid[..8].copy_from_slice(&a);
    uuid[9..13].copy_from_slice(&b[..4]);
    uuid[14..18].copy_from_slice(&b[4..]);
    uuid[19..23].copy_from_slice(&c[..4]);
    uuid[24..28].copy_from_slice(&c[4..]);
    uuid[28..].copy_from_slice(&d);
    text.extend_from_slice(&uuid);
}

/// The 32 digits, eight at a time.
#[inline]
fn digit_groups(uuid: &[u8; LEN]) -> [[u8; 8]; 4] {
    let mut groups = [[0; 8]; 4];
    groups[0].copy_from_slice(&uuid[..8]);
    groups[1][..4].copy_from_slice(&uuid[9..13]);
    groups[1][4..].copy_from_slice(&uuid[14..18]);
    groups[2][..4].copy_from_slice(&uuid[19..23]);
    groups[2][4..].copy_from_slice(&uuid[24..28]);
    groups[3].copy_from_slice(&uuid[28..]);
    groups
}

const VERSION_4: u32 = 1;
const UPPER_CASE: u32 = 2;
