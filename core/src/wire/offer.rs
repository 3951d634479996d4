//! What an egress filter asks of the ingress filter. A request has one offer at most.
//!
//! ```text
//! learn <name>                             how much of this dictionary do you have?
//! learn <name> <offset> <length> <text>    a piece of its line
//! ```

use alloc::{format, vec::Vec};

use super::header::{Edit, Header, OFFER, values};
use super::name::Name;

/// A request that has one never has a name resolved from the store.
pub(crate) enum Offer {
    /// Asks for the terms.
    Plain,
    /// Asks for the terms, and says that the `parts` headers are the filter's, should a route drop or
    /// replace the marker.
    Parts,
    /// Asks that the token in `authorization` be kept.
    Keep,
    /// Teaches a dictionary. A [`Lesson`] reads and writes its text.
    Lesson(Vec<u8>),
}

pub(crate) struct Lesson {
    pub(crate) dictionary: Name,
    pub(crate) piece: Option<Piece>,
}

pub(crate) struct Piece {
    pub(crate) offset: usize,
    pub(crate) line_len: usize,
    pub(crate) text: Vec<u8>,
}

impl Offer {
    /// Any other value counts as a plain offer.
    pub(crate) fn find(headers: &[Header<'_>]) -> Option<Self> {
        let value = values(headers, OFFER).next()?;
        Some(match value.split(|&byte| byte == b' ').next()? {
            b"parts" => Self::Parts,
            b"keep" => Self::Keep,
            b"learn" => Self::Lesson(value.into()),
            _ => Self::Plain,
        })
    }

    pub(crate) fn edit(self) -> Edit {
        match self {
            Self::Plain => Edit::set(OFFER, "1"),
            Self::Parts => Edit::set(OFFER, "parts"),
            Self::Keep => Edit::set(OFFER, "keep"),
            Self::Lesson(text) => Edit::set(OFFER, text),
        }
    }
}

impl Lesson {
    /// The longest dictionary that can be taught.
    pub(crate) const MAX_LINE_LEN: usize = 64 << 10;
    /// At least what its header takes besides the text, in HTTP/1.1.
    pub(crate) const OVERHEAD: usize = 64;

    pub(crate) fn parse(text: &[u8]) -> Option<Self> {
        let mut words = text.split(|&byte| byte == b' ').skip(1);
        let dictionary = Name::parse(words.next()?)?;
        let Some(offset) = words.next() else { return Some(Self { dictionary, piece: None }) };
        let number = |word| str::from_utf8(word).ok()?.parse::<usize>().ok();
        let (offset, line_len, text) = (number(offset)?, number(words.next()?)?, words.next()?);
        let is_inside = offset.checked_add(text.len())? <= line_len;
        let piece = Some(Piece { offset, line_len, text: text.into() });
        (is_inside && line_len <= Self::MAX_LINE_LEN).then_some(Self { dictionary, piece })
    }

    pub(crate) fn into_text(self) -> Vec<u8> {
        let mut lesson = self.dictionary.after(b"learn ");
        if let Some(Piece { offset, line_len, text }) = self.piece {
            lesson.extend(format!(" {offset} {line_len} ").bytes().chain(text));
        }
        lesson
    }
}
