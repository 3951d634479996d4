//! Which alphabets a byte belongs to.

use super::work;

/// A set of alphabets.
#[derive(Clone, Copy)]
pub(crate) struct Class(u8);

impl Class {
    pub(crate) const DIGIT: Self = Self(1);
    pub(crate) const HEX: Self = Self(2);
    pub(crate) const UPPER_HEX: Self = Self(4);
    /// ASCII letters and digits.
    pub(crate) const WORD: Self = Self(8);
    pub(crate) const BASE64_URL: Self = Self(16);
    pub(crate) const BASE64: Self = Self(32);
    /// The highest bit, which a shift turns into a count.
    const CAPITAL: Self = Self(128);

    #[inline]
    pub(crate) fn of(byte: u8) -> Self {
        work::count(1);
        Self(CLASSES.get(usize::from(byte)).copied().unwrap_or_default())
    }

    /// The alphabets that hold all of `bytes`.
    #[inline]
    pub(crate) fn common_to(bytes: &[u8]) -> Self {
        Self(bytes.iter().fold(u8::MAX, |common, &byte| common & Self::of(byte).0))
    }

    #[inline]
    pub(crate) fn is(self, alphabet: Self) -> bool {
        self.0 & alphabet.0 != 0
    }

    /// The longest start of `text` in this alphabet.
    #[inline(always)]
    pub(super) fn leading(self, text: &[u8]) -> Stretch {
        self.extend(Stretch { len: 0, common: Self(u8::MAX), capitals: 0 }, text)
    }

    /// Lengthens a `stretch` at the start of `text` by the bytes of this alphabet that follow it.
    #[inline(always)]
    pub(super) fn extend(self, mut stretch: Stretch, text: &[u8]) -> Stretch {
        while let Some(class) = text.get(stretch.len).map(|&byte| Self::of(byte))
            && class.is(self)
        {
            stretch.len += 1;
            stretch.common.0 &= class.0;
            stretch.capitals += usize::from(class.0 / Self::CAPITAL.0);
        }
        stretch
    }
}

/// What one pass over some bytes tells of them.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    pub(super) len: usize,
    /// The alphabets that hold them all.
    pub(super) common: Class,
    pub(super) capitals: usize,
}

/// Whether cutting `text` at `position` would split a word.
pub(crate) fn is_inside_word(text: &[u8], position: usize) -> bool {
    let around = text.get(position.wrapping_sub(1)..=position);
    around.is_some_and(|pair| Class::common_to(pair).is(Class::WORD))
}

#[expect(clippy::indexing_slicing, reason = "evaluated by the compiler")]
static CLASSES: [u8; 256] = {
    let word = Class::WORD.0 | Class::BASE64_URL.0 | Class::BASE64.0;
    let (mut classes, mut byte) = ([0; 256], 0u8);
    while byte < 128 {
        classes[byte as usize] = match byte {
            b'0'..=b'9' => word | Class::DIGIT.0 | Class::HEX.0 | Class::UPPER_HEX.0,
            b'a'..=b'f' => word | Class::HEX.0,
            b'A'..=b'F' => word | Class::UPPER_HEX.0 | Class::CAPITAL.0,
            b'g'..=b'z' => word,
            b'G'..=b'Z' => word | Class::CAPITAL.0,
            b'-' | b'_' => Class::BASE64_URL.0,
            b'+' | b'/' => Class::BASE64.0,
            _ => 0,
        };
        byte += 1;
    }
    classes
};
