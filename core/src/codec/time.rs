//! Unix times from 2001 to 2065, each as its distance from the one before.

use alloc::vec::Vec;
use core::ops::Range;

use super::run::decimal;

pub(super) const LEN: usize = 10;

/// The time that `text` starts with, if its first number is one.
pub(crate) fn leading(text: &[u8]) -> Option<u32> {
    let (digits @ [b'1' | b'2', ..], rest) = text.split_first_chunk::<LEN>()? else {
        return None;
    };
    let is_whole_word = !rest.first().is_some_and(u8::is_ascii_alphanumeric);
    (is_whole_word && digits.iter().all(u8::is_ascii_digit)).then(|| decimal(digits))
}

/// Remembers the previous time of one text.
pub(super) struct Clock(u32);

impl Clock {
    pub(super) const START: Self = Self(1_800_000_000);

    /// Moves to `time` and gives the zigzag-coded distance.
    pub(super) fn move_to(&mut self, time: u32) -> u32 {
        let distance = time.wrapping_sub(self.0).cast_signed();
        self.0 = time;
        (distance << 1 ^ distance >> 31).cast_unsigned()
    }

    /// Moves by a zigzag-coded distance and writes the time it reaches.
    pub(super) fn move_by(&mut self, distance: u32, text: &mut Vec<u8>) -> Option<()> {
        self.0 = self.0.wrapping_add(distance >> 1 ^ (distance & 1).wrapping_neg());
        let mut digits = [0; LEN];
        // Two halves, so that the divisions do not all wait for each other.
        for (half, mut value) in digits.chunks_mut(5).zip([self.0 / 100_000, self.0 % 100_000]) {
            for digit in half.iter_mut().rev() {
                *digit = b'0' + (value % 10) as u8;
                value /= 10;
            }
        }
        text.extend(digits);
        RANGE.contains(&self.0).then_some(())
    }
}

const RANGE: Range<u32> = 1_000_000_000..3_000_000_000;
