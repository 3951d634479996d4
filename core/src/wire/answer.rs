//! What an ingress filter says on a response.
//!
//! An answer is words separated by spaces. A reader skips those that it does not know, which leaves
//! room for later versions.
//!
//! ```text
//! split1 split2 max=65536 header=authorization dict=0a1b2c3d keep     terms, for an offer
//! split1 split2 max=65536 header=authorization refused                the same, on a refusal
//! =4e5f60                                                             a receipt, for a wire form
//! =4e5f60 store=718293a4 kept=59                                      the same, with a promise
//! none                                                                terms that allow nothing
//! ```

use alloc::{format, string::String, vec::Vec};
use core::time::Duration;

use xxhash_rust::xxh64::xxh64;

use super::Version;
use crate::{Config, Dictionary};

/// An ingress filter's own answers.
pub(crate) struct Terms {
    pub(crate) full: String,
    pub(crate) receipt: String,
}

impl Terms {
    /// A filter saw the request, but this says nothing of what the next one would meet.
    pub(crate) const NONE: &str = "none";

    pub(crate) fn new(config: &Config, keeps: bool) -> Self {
        let mut words: Vec<String> = Version::ALL.map(|version| version.word().into()).into();
        words.push(format!("max={}", config.max_token_bytes));
        words.extend(config.headers.iter().map(|name| format!("header={name}")));
        words.extend(config.dictionaries.iter().map(|held| format!("dict={:08x}", held.id())));
        words.extend(keeps.then(|| KEEP.into()));
        let full = words.join(" ");
        Self { receipt: format!("={:06x}", tag(full.as_bytes())), full }
    }

    /// The answer on the filter's own reply.
    pub(crate) fn refusal(terms: &str) -> String {
        format!("{terms}{REFUSED}")
    }

    pub(crate) fn receipt_with(&self, keeping: Keeping) -> String {
        match keeping {
            Keeping::Kept { store, time } => {
                format!("{} store={store:08x} kept={}", self.receipt, time.as_secs())
            }
            Keeping::Missed => format!("{} {MISSED}", self.receipt),
        }
    }
}

/// An answer, as an egress filter understands it.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Answer {
    Terms(Support),
    /// The terms of a filter that replied by itself.
    Refusal(Support),
    Receipt(Receipt),
}

/// Says that an ingress filter saw the request, and under which terms.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) struct Receipt {
    pub(crate) tag: u32,
    pub(crate) keeping: Option<Keeping>,
}

/// What the receiver's store made of a request.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Keeping {
    /// `store` identifies the store and the connection together.
    Kept {
        store: u32,
        time: Duration,
    },
    Missed,
}

impl Answer {
    /// `dictionaries` ends with the built-in one, which every filter holds.
    pub(crate) fn read(answer: &[u8], config: &Config, dictionaries: &[Dictionary]) -> Self {
        if let Some(terms) = answer.strip_suffix(REFUSED.as_bytes()) {
            return Self::Refusal(Support::read(Words(terms), config, dictionaries));
        }
        let words = Words(answer);
        let Some(tag) = words.hexadecimal("=").next() else {
            return Self::Terms(Support::read(words, config, dictionaries));
        };
        let kept = || {
            let time = Duration::from_secs(words.number::<u16>("kept=")?.into());
            Some(Keeping::Kept { store: words.hexadecimal("store=").next()?, time })
        };
        let keeping = if words.has(MISSED) { Some(Keeping::Missed) } else { kept() };
        Self::Receipt(Receipt { tag, keeping })
    }

    /// Whether it proves that the request went no further than the ingress filter.
    pub(crate) fn is_refusal(self) -> bool {
        matches!(
            self,
            Self::Refusal(_) | Self::Receipt(Receipt { keeping: Some(Keeping::Missed), .. })
        )
    }

    /// The latest version that its writer reads. Receipts came with `split2`.
    pub(crate) fn version(self) -> Option<Version> {
        match self {
            Self::Terms(support) | Self::Refusal(support) => support.version,
            Self::Receipt(_) => Some(Version::Split2),
        }
    }
}

/// The part of an egress filter's configuration that a peer can rejoin.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) struct Support {
    pub(crate) version: Option<Version>,
    /// A bit for each credential header, by position.
    headers: u32,
    /// A bit for each dictionary, by position.
    dictionaries: u32,
    pub(crate) max_token_len: usize,
    pub(crate) keeps: bool,
    /// How receipts refer to these terms.
    pub(crate) tag: u32,
}

impl Support {
    /// All that this release can send, references aside.
    pub(crate) const ALL: Self = Self::assumed(Version::LATEST);

    /// What is taken on trust where there is no negotiation.
    pub(crate) const fn assumed(version: Version) -> Self {
        Self {
            version: Some(version),
            headers: u32::MAX,
            dictionaries: u32::MAX,
            max_token_len: usize::MAX,
            keeps: false,
            tag: 0,
        }
    }

    fn read(words: Words<'_>, config: &Config, dictionaries: &[Dictionary]) -> Self {
        let holds = |id| words.hexadecimal("dict=").any(|held| held == id);
        let rejoins = |name: &String| words.values("header=").any(|held| held == name);
        Self {
            version: Version::ALL.into_iter().take_while(|known| words.has(known.word())).last(),
            headers: mask(config.headers.iter().map(rejoins)),
            dictionaries: mask(
                dictionaries.iter().zip(1..).map(|(dictionary, count)| {
                    count == dictionaries.len() || holds(dictionary.id())
                }),
            ),
            max_token_len: words.number("max=").unwrap_or(0),
            keeps: words.has(KEEP),
            tag: tag(words.0),
        }
    }

    pub(crate) fn shared_with(self, other: Self) -> Self {
        Self {
            version: self.version.min(other.version),
            headers: self.headers & other.headers,
            dictionaries: self.dictionaries & other.dictionaries,
            max_token_len: self.max_token_len.min(other.max_token_len),
            keeps: self.keeps && other.keeps,
            tag: self.tag,
        }
    }

    /// Whether all that was sent on `earlier` terms can be rejoined on these.
    pub(crate) fn covers(self, earlier: Self) -> bool {
        earlier.shared_with(self) == earlier
    }

    pub(crate) fn has_header(self, position: usize) -> bool {
        self.version.is_some() && self.headers >> position & 1 == 1
    }

    pub(crate) fn has_any_header(self) -> bool {
        self.version.is_some() && self.headers != 0
    }

    pub(crate) fn dictionary_set(self) -> u32 {
        self.dictionaries
    }

    pub(crate) fn usable(self, dictionaries: &[Dictionary]) -> impl Iterator<Item = &Dictionary> {
        let positions = dictionaries.iter().zip(0..u32::BITS);
        positions
            .filter(move |(_, position)| self.dictionaries >> position & 1 == 1)
            .map(|(dictionary, _)| dictionary)
    }
}

#[derive(Clone, Copy)]
struct Words<'a>(&'a [u8]);

impl<'a> Words<'a> {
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

const KEEP: &str = "keep";
const MISSED: &str = "missed";
/// The last word, so that what precedes it has the tag of the terms.
const REFUSED: &str = " refused";
