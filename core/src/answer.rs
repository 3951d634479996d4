//! The answer to an offer: what an ingress filter can rejoin.
//!
//! It is words separated by spaces, such as `split1 max=65536 header=authorization dict=0a1b2c3d`.
//! A reader skips words that it does not know, which leaves room for later versions.

use alloc::{format, string::String};

use crate::{Config, Dictionary, wire::VERSION};

pub(crate) fn write(config: &Config) -> String {
    let headers = config.credential_headers().map(|(_, name)| format!(" header={name}"));
    let dictionaries =
        config.dictionaries.iter().map(|dictionary| format!(" dict={:08x}", dictionary.id()));
    let words: String = headers.chain(dictionaries).collect();
    format!("{VERSION} max={}{words}", config.max_token_bytes)
}

/// The part of an egress filter's configuration that a destination can rejoin.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) struct Support {
    /// A bit for each credential header, by position.
    headers: u32,
    /// A bit for each dictionary, by position.
    dictionaries: u32,
    pub(crate) max_token_len: usize,
}

impl Support {
    pub(crate) const ALL: Self =
        Self { headers: u32::MAX, dictionaries: u32::MAX, max_token_len: usize::MAX };

    /// `dictionaries` ends with the built-in one, which every `split1` filter holds.
    pub(crate) fn read(answer: &[u8], config: &Config, dictionaries: &[Dictionary]) -> Self {
        let words = || answer.split(|&byte| byte == b' ');
        let values = |key: &'static str| {
            words().filter_map(move |word| str::from_utf8(word).ok()?.strip_prefix(key))
        };
        if !words().any(|word| word == VERSION.as_bytes()) {
            return Self { headers: 0, dictionaries: 0, max_token_len: usize::MAX };
        }
        let has_dictionary =
            |id| values("dict=").any(|held| u32::from_str_radix(held, 16) == Ok(id));
        Self {
            headers: mask(
                config
                    .credential_headers()
                    .map(|(_, name)| values("header=").any(|held| held == name)),
            ),
            dictionaries: mask(dictionaries.iter().zip(1..).map(|(dictionary, count)| {
                count == dictionaries.len() || has_dictionary(dictionary.id())
            })),
            max_token_len: values("max=").find_map(|max| max.parse().ok()).unwrap_or(0),
        }
    }

    pub(crate) fn shared_with(self, other: Self) -> Self {
        Self {
            headers: self.headers & other.headers,
            dictionaries: self.dictionaries & other.dictionaries,
            max_token_len: self.max_token_len.min(other.max_token_len),
        }
    }

    pub(crate) fn has_header(self, position: usize) -> bool {
        self.headers >> position & 1 == 1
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

fn mask(bits: impl Iterator<Item = bool>) -> u32 {
    bits.zip(0..u32::BITS).fold(0, |mask, (bit, position)| mask | u32::from(bit) << position)
}
