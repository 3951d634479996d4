//! The offer by which a caller teaches a dictionary, and what the receiver says to it.
//!
//! ```text
//! learn <name>                             how much of this one do you have?
//! learn <name> <offset> <length> <text>    a piece of its line
//! ```

use alloc::{format, vec::Vec};
use core::{fmt, time::Duration};

use super::{Header, Name, OFFER, values};

pub(crate) struct Lesson {
    pub(crate) dictionary: Name,
    pub(crate) piece: Option<Piece>,
}

pub(crate) struct Piece {
    pub(crate) offset: usize,
    pub(crate) line_len: usize,
    pub(crate) text: Vec<u8>,
}

/// How far a receiver is with one dictionary.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Progress {
    /// It has this many characters of the line.
    Has(usize),
    /// It has all, and promises to hold it for this long.
    Holds(Duration),
    /// It has no room, or the line was not the one named.
    Declined,
}

impl Lesson {
    pub(super) const WORD: &str = "learn";
    /// The longest dictionary that can be taught.
    pub(crate) const MAX_LINE_LEN: usize = 64 << 10;
    /// At least what its header takes besides the text, in HTTP/1.1.
    pub(crate) const OVERHEAD: usize = 64;

    pub(crate) fn find(headers: &[Header<'_>]) -> Option<Self> {
        let mut words = values(headers, OFFER).next()?.split(|&byte| byte == b' ').skip(1);
        let dictionary = Name::parse(words.next()?)?;
        let Some(offset) = words.next() else { return Some(Self { dictionary, piece: None }) };
        let number = |word| str::from_utf8(word).ok()?.parse::<usize>().ok();
        let (offset, line_len, text) = (number(offset)?, number(words.next()?)?, words.next()?);
        let is_inside = offset.checked_add(text.len())? <= line_len;
        let piece = Some(Piece { offset, line_len, text: text.into() });
        (is_inside && line_len <= Self::MAX_LINE_LEN).then_some(Self { dictionary, piece })
    }

    pub(crate) fn into_value(self) -> Vec<u8> {
        let mut value = [Self::WORD.as_bytes(), b" ", &self.dictionary.text()].concat();
        if let Some(Piece { offset, line_len, text }) = self.piece {
            value.extend(format!(" {offset} {line_len} ").bytes().chain(text));
        }
        value
    }
}

impl fmt::Debug for Lesson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Lesson")
    }
}
