//! What an egress filter asks of the ingress filter.

use super::{Edit, Header, Lesson, OFFER, values};

/// A request that has one never has a name resolved from the store.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Offer {
    /// Asks for the terms.
    Plain,
    /// Asks for the terms, and says that the `parts` headers are the filter's, should a route drop or
    /// replace the marker.
    Parts,
    /// Asks that the token in `authorization` be kept.
    Keep,
    /// Teaches a dictionary. A [`Lesson`] reads and writes the rest of it.
    Lesson,
}

impl Offer {
    /// Any other value counts as a plain offer.
    pub(crate) fn find(headers: &[Header<'_>]) -> Option<Self> {
        let value = values(headers, OFFER).next()?;
        let word = value.split(|&byte| byte == b' ').next()?;
        let mut known = [Self::Parts, Self::Keep, Self::Lesson].into_iter();
        Some(known.find(|offer| offer.word().as_bytes() == word).unwrap_or(Self::Plain))
    }

    pub(crate) fn edit(self) -> Edit {
        Edit::set(OFFER, self.word())
    }

    fn word(self) -> &'static str {
        match self {
            Self::Plain => "1",
            Self::Parts => "parts",
            Self::Keep => "keep",
            Self::Lesson => Lesson::WORD,
        }
    }
}
