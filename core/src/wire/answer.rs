//! What an ingress filter says on a response.
//!
//! An answer is words separated by spaces. A reader skips those that it does not know, which leaves
//! room for later versions.
//!
//! ```text
//! split1 split2 max=65536 header=authorization keep at=9c41…    terms, for an offer
//! split1 split2 max=65536 header=authorization at=9c41… refused the same, on a refusal
//! =4e5f60                                                       a receipt, for a wire form
//! =4e5f60 store=718293a4 kept=59                                the same, with a promise
//! =4e5f60 by=718293                                             from one that can be taught
//! =4e5f60 by=718293 holds=600                                   the same, for a lesson
//! =4e5f60 missed at=9c41…                                       the same, on a refusal
//! none at=9c41…                                                 terms that allow nothing
//! ```

use alloc::{format, string::String, vec::Vec};
use core::{fmt, time::Duration};

use xxhash_rust::xxh64::xxh64;

use super::{Ends, Progress, Support, listing};
use crate::{Config, dictionary::Held};

/// An ingress filter's own answers.
pub(crate) struct Terms(String);

/// What a receiver offers only if its host has the means.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Abilities {
    pub(crate) keeps: bool,
    pub(crate) learns: bool,
    pub(crate) lists: bool,
}

impl Terms {
    /// A filter saw the request, but this says nothing of what the next one would meet.
    pub(crate) const NONE: &str = "none";

    pub(crate) fn new(config: &Config, Abilities { keeps, learns, lists }: Abilities) -> Self {
        let mut words: Vec<String> = VERSIONS.map(String::from).into();
        words.extend(lists.then(|| listing::WORD.into()));
        words.push(format!("max={}", config.max_token_bytes));
        words.extend(config.headers.iter().map(|name| format!("header={name}")));
        words.extend(config.dictionaries.iter().map(|held| format!("dict={:08x}", held.id())));
        words.extend(keeps.then(|| KEEP.into()));
        words.extend(learns.then(|| LEARN.into()));
        Self(words.join(" "))
    }

    /// For the connection with these ends.
    pub(crate) fn full(&self, ends: Ends) -> String {
        format!("{}{ends}", self.0)
    }

    /// The answer on the filter's own reply.
    pub(crate) fn refusal(terms: &str) -> String {
        format!("{terms}{REFUSED}")
    }

    /// Its tag covers the ends, so no receiver further on gives the same one.
    pub(crate) fn receipt(&self, ends: Ends, holder: Option<u32>) -> String {
        let tag = tag(self.full(ends).as_bytes());
        match holder {
            Some(holder) => format!("={tag:06x} by={holder:06x}"),
            None => format!("={tag:06x}"),
        }
    }
}

impl fmt::Display for Keeping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kept { store, time } => write!(f, "store={store:08x} kept={}", time.as_secs()),
            Self::Missed => f.write_str(MISSED),
            Self::Untaught => f.write_str(UNTAUGHT),
        }
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Has(len) => write!(f, "has={len}"),
            Self::Holds(time) => write!(f, "holds={}", time.as_secs()),
            Self::Declined => f.write_str(DECLINED),
        }
    }
}

/// An answer, as an egress filter understands it.
#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) enum Answer {
    Terms(Support, Ends),
    /// The terms of a filter that replied by itself.
    Refusal(Support, Ends),
    Receipt(Receipt),
}

/// Says that an ingress filter saw the request, and under which terms.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) struct Receipt {
    pub(crate) tag: u32,
    pub(crate) keeping: Option<Keeping>,
    /// Tells apart the memories that hold taught dictionaries.
    pub(crate) holder: Option<u32>,
    pub(crate) progress: Option<Progress>,
    /// Stated only on a refusal, whose tag may be that of new terms.
    ends: Ends,
}

/// What the receiver's memory made of a request.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Keeping {
    /// `store` identifies the store and the connection together.
    Kept { store: u32, time: Duration },
    /// It holds no token under the name.
    Missed,
    /// It does not hold the learned dictionary.
    Untaught,
}

impl Answer {
    /// `headers` are the credential headers of the reader.
    pub(crate) fn read(answer: &[u8], headers: &[String]) -> Self {
        if let Some(terms) = answer.strip_suffix(REFUSED.as_bytes()) {
            return Self::Refusal(Words(terms).terms(headers), Words(terms).ends());
        }
        let words = Words(answer);
        let Some(tag) = words.hexadecimal("=").next() else {
            return Self::Terms(words.terms(headers), words.ends());
        };
        let kept = || {
            let time = Duration::from_secs(words.number::<u16>("kept=")?.into());
            Some(Keeping::Kept { store: words.hexadecimal("store=").next()?, time })
        };
        let mut misses = [(MISSED, Keeping::Missed), (UNTAUGHT, Keeping::Untaught)].into_iter();
        let miss = misses.find(|(word, _)| words.has(word)).map(|(_, miss)| miss);
        let ends = miss.map(|_| words.ends()).unwrap_or_default();
        let (holder, progress) = (words.hexadecimal("by=").next(), words.progress());
        Self::Receipt(Receipt { tag, keeping: miss.or_else(kept), holder, progress, ends })
    }

    /// Whether it proves that the request went no further than the ingress filter.
    pub(crate) fn is_refusal(&self) -> bool {
        matches!(
            self,
            Self::Refusal(..)
                | Self::Receipt(Receipt { keeping: Some(Keeping::Missed | Keeping::Untaught), .. })
        )
    }

    pub(crate) fn terms(&self) -> Option<&Support> {
        match self {
            Self::Terms(support, _) | Self::Refusal(support, _) => Some(support),
            Self::Receipt(_) => None,
        }
    }

    /// Who it says gave it. `None` for a receipt that says so only by its tag.
    pub(crate) fn ends(&self) -> Option<Ends> {
        match self {
            Self::Terms(_, ends) | Self::Refusal(_, ends) => Some(*ends),
            Self::Receipt(receipt) => self.is_refusal().then_some(receipt.ends),
        }
    }
}

#[derive(Clone, Copy)]
struct Words<'a>(&'a [u8]);

impl<'a> Words<'a> {
    fn terms(self, headers: &[String]) -> Support {
        let rejoins = |name: &String| self.values("header=").any(|held| held == name);
        Support {
            restores: VERSIONS.into_iter().all(|version| self.has(version)),
            headers: mask(headers.iter().map(rejoins)),
            dictionaries: Held::only(self.hexadecimal("dict=")),
            max_token_len: self.number("max=").unwrap_or(0),
            keeps: self.has(KEEP),
            learns: self.has(LEARN),
            lists: self.has(listing::WORD),
            tag: tag(self.0),
        }
    }

    fn ends(self) -> Ends {
        let hash = |key| self.values(key).find_map(|value| u64::from_str_radix(value, 16).ok());
        Ends { address: hash(Ends::ADDRESS), identities: hash(Ends::IDENTITIES) }
    }

    fn progress(self) -> Option<Progress> {
        let holds = self.number::<u16>("holds=").map(|time| Duration::from_secs(time.into()));
        (holds.map(Progress::Holds))
            .or_else(|| self.number("has=").map(Progress::Has))
            .or_else(|| self.has(DECLINED).then_some(Progress::Declined))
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

    fn hexadecimal(self, key: &'static str) -> impl Iterator<Item = u32> {
        self.values(key).filter_map(|value| u32::from_str_radix(value, 16).ok())
    }
}

fn tag(terms: &[u8]) -> u32 {
    xxh64(terms, 0) as u32 & 0xff_ffff
}

fn mask(bits: impl Iterator<Item = bool>) -> u32 {
    bits.zip(0..u32::BITS).fold(0, |mask, (bit, position)| mask | u32::from(bit) << position)
}

const VERSIONS: [&str; 2] = ["split1", "split2"];
const KEEP: &str = "keep";
const LEARN: &str = "learn";
const MISSED: &str = "missed";
const UNTAUGHT: &str = "untaught";
const DECLINED: &str = "declined";
/// The last word, so that what precedes it has the tag of the terms.
const REFUSED: &str = " refused";
