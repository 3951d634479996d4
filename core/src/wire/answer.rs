//! What an ingress filter says on a response.
//!
//! An answer is words separated by spaces. A reader skips those that it does not know, which leaves
//! room for later versions.
//!
//! ```text
//! split1 split2 max=65536 header=authorization keep at=9c41…    terms, for an offer
//! split1 split2 max=65536 header=authorization learn by=7182… … the same, from one that can be taught
//! split1 split2 max=65536 header=authorization at=9c41… refused the same, on a refusal
//! =4e5f60                                                       a receipt, for a compressed token
//! =4e5f60 store=718293a4 kept=59                                the same, with a promise
//! =4e5f60 holds=600                                             the same, for a lesson
//! =4e5f60 missed at=9c41…                                       the same, on a refusal
//! none at=9c41…                                                 terms that allow nothing
//! ```

use alloc::{format, vec::Vec};
use core::{fmt, time::Duration};

use xxhash_rust::xxh64::xxh64;

use super::ends::Ends;
use super::terms::{Terms, only};
use crate::codec::run::{HEX, spell};

/// A filter saw the request, but this says nothing of what the next one would meet.
pub(crate) const NONE: &str = "none";
/// Ends the answer on a filter's own reply, so that what precedes it has the tag of the terms.
pub(crate) const REFUSED: &str = " refused";
const HOLDER: &str = "by=";
const ADDRESS: &str = "at=";
const IDENTITIES: &str = "between=";

/// An answer, as an egress filter understands it.
#[derive(Clone, Default)]
pub(crate) struct Answer {
    /// `None` for a receipt, which says only that an ingress filter saw the request.
    pub(crate) terms: Option<Terms>,
    /// How receipts refer to the terms.
    pub(crate) tag: u32,
    /// Who it says gave it. A receipt says so by its tag, unless it is on a refusal.
    pub(crate) ends: Option<Ends>,
    /// It proves that the request went no further than the ingress filter.
    pub(crate) is_refusal: bool,
    pub(crate) keeping: Option<Keeping>,
    /// With terms: it tells apart the memories that hold taught dictionaries.
    pub(crate) holder: Option<u32>,
    pub(crate) progress: Option<Progress>,
}

/// What the receiver's memory made of a request.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keeping {
    /// `store` identifies the store and the connection together.
    Kept { store: u32, time: Duration },
    /// It holds no token under the name.
    Missed,
    /// It does not hold the learned dictionary.
    Untaught,
}

/// How far a receiver is with one dictionary.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Progress {
    /// It has this many characters of the line.
    Has(usize),
    /// It has all, and promises to hold it for this long.
    Holds(Duration),
    /// It has no room, or the line was not the one named.
    Declined,
}

impl Answer {
    /// Of any terms, it keeps only what `ours` allow too.
    pub(crate) fn read(answer: &[u8], ours: &Terms) -> Self {
        let refused = answer.strip_suffix(REFUSED.as_bytes());
        let words = Words(refused.unwrap_or(answer));
        let Some(tag) = words.hex("=").next().filter(|_| refused.is_none()) else {
            let (terms, ends) = (Some(words.terms(ours)), Some(words.ends()));
            let (is_refusal, holder) = (refused.is_some(), words.hex(HOLDER).next());
            return Self {
                terms,
                tag: tag_of(words.0),
                ends,
                is_refusal,
                holder,
                ..Self::default()
            };
        };
        let keeping = words.keeping();
        // The tag of a refusal may be that of new terms, so it states the ends too.
        let is_refusal = matches!(keeping, Some(Keeping::Missed | Keeping::Untaught));
        let (ends, progress) = (is_refusal.then(|| words.ends()), words.progress());
        Self { terms: None, tag, ends, is_refusal, keeping, holder: None, progress }
    }

    pub(crate) fn is_receipt(&self) -> bool {
        self.terms.is_none()
    }
}

/// A receiver's `words`, with its holder and its ends. Every request needs them for its receipt, and
/// `format!` would take as long as all the rest of the answer.
pub(crate) fn terms(words: &str, holder: Option<u32>, ends: Ends) -> Vec<u8> {
    let mut terms = Vec::with_capacity(words.len() + 64);
    terms.extend_from_slice(words.as_bytes());
    let hashes =
        [(HOLDER, holder.map(u64::from)), (ADDRESS, ends.address), (IDENTITIES, ends.identities)];
    for (key, hash) in hashes {
        if let Some(hash) = hash {
            let digits = [hash, hash << 32].map(|half| spell(HEX, half));
            let zeros = (hash | 1).leading_zeros() as usize / 4;
            let word =
                [b" ", key.as_bytes(), digits.as_flattened().get(zeros..).unwrap_or_default()];
            word.into_iter().for_each(|part| terms.extend_from_slice(part));
        }
    }
    terms
}

/// Those include the ends, so no receiver further on gives the same one.
pub(crate) fn receipt(mut terms: Vec<u8>) -> Vec<u8> {
    let [_, _, digits @ ..] = spell(HEX, u64::from(tag_of(&terms)) << 32);
    terms.clear();
    terms.push(b'=');
    terms.extend_from_slice(&digits);
    terms
}

/// An answer with one more word.
pub(crate) fn with(mut answer: Vec<u8>, word: impl fmt::Display) -> Vec<u8> {
    answer.extend(format!(" {word}").bytes());
    answer
}

impl fmt::Display for Keeping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kept { store, time } => write!(f, "store={store:08x} kept={}", time.as_secs()),
            Self::Missed => f.write_str("missed"),
            Self::Untaught => f.write_str("untaught"),
        }
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Has(len) => write!(f, "has={len}"),
            Self::Holds(time) => write!(f, "holds={}", time.as_secs()),
            Self::Declined => f.write_str("declined"),
        }
    }
}

#[derive(Clone, Copy)]
struct Words<'a>(&'a [u8]);

impl<'a> Words<'a> {
    fn terms(self, ours: &Terms) -> Terms {
        Terms {
            restores: self.has("split1") && self.has("split2"),
            lists: ours.lists && self.has("split3"),
            max_token_len: ours.max_token_len.min(self.number("max=").unwrap_or(0)),
            headers: only(&ours.headers, |name| self.values("header=").any(|it| it == name)),
            dictionaries: only(&ours.dictionaries, |&id| self.hex("dict=").any(|it| it == id)),
            keeps: ours.keeps && self.has("keep"),
            learns: ours.learns && self.has("learn") && self.hex(HOLDER).next().is_some(),
        }
    }

    fn ends(self) -> Ends {
        let hash = |key| self.values(key).find_map(|value| u64::from_str_radix(value, 16).ok());
        Ends { address: hash(ADDRESS), identities: hash(IDENTITIES) }
    }

    fn keeping(self) -> Option<Keeping> {
        let kept = self.hex("store=").next().zip(self.seconds("kept="));
        (self.has("missed").then_some(Keeping::Missed))
            .or_else(|| self.has("untaught").then_some(Keeping::Untaught))
            .or(kept.map(|(store, time)| Keeping::Kept { store, time }))
    }

    fn progress(self) -> Option<Progress> {
        (self.seconds("holds=").map(Progress::Holds))
            .or_else(|| self.number("has=").map(Progress::Has))
            .or_else(|| self.has("declined").then_some(Progress::Declined))
    }

    /// What follows `key` in each word that starts with it.
    fn values(self, key: &'static str) -> impl Iterator<Item = &'a str> {
        let words = self.0.split(|&byte| byte == b' ');
        words.filter_map(move |word| str::from_utf8(word.strip_prefix(key.as_bytes())?).ok())
    }

    fn has(self, word: &'static str) -> bool {
        self.values(word).any(str::is_empty)
    }

    fn number<T: core::str::FromStr>(self, key: &'static str) -> Option<T> {
        self.values(key).find_map(|value| value.parse().ok())
    }

    fn seconds(self, key: &'static str) -> Option<Duration> {
        self.number::<u16>(key).map(|seconds| Duration::from_secs(seconds.into()))
    }

    fn hex(self, key: &'static str) -> impl Iterator<Item = u32> {
        self.values(key).filter_map(|value| u32::from_str_radix(value, 16).ok())
    }
}

fn tag_of(terms: &[u8]) -> u32 {
    xxh64(terms, 0) as u32 & 0xff_ffff
}
