//! The name of a token or of a learned dictionary: what tells it from every other, wherever it is
//! itself out of sight.

use alloc::vec::Vec;

use base64_simd::{AsOut, URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// On its connection a name can stand for the token, so it has no `Debug`.
#[derive(Clone, Copy, Default, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
pub(crate) struct Name([u8; LEN]);

impl Name {
    pub(crate) const TEXT_LEN: usize = LEN / 3 * 4;

    pub(crate) fn of(token: &[u8]) -> Self {
        let digest = Sha256::new_with_prefix(PREFIX).chain_update(token).finalize();
        Self(digest.first_chunk().copied().unwrap_or_default())
    }

    pub(crate) fn parse(text: &[u8]) -> Option<Self> {
        let (text, mut name) = (<&[u8; Self::TEXT_LEN]>::try_from(text).ok()?, [0; LEN]);
        URL_SAFE_NO_PAD.decode(text, name[..].as_out()).is_ok().then_some(Self(name))
    }

    pub(crate) fn from_words(words: [u32; 3]) -> Self {
        Self(words.map(u32::to_be_bytes).as_flattened().first_chunk().copied().unwrap_or_default())
    }

    pub(crate) fn words(self) -> [u32; 3] {
        self.0.as_chunks().0.first_chunk().map(|it| it.map(u32::from_be_bytes)).unwrap_or_default()
    }

    pub(crate) fn text(self) -> [u8; Self::TEXT_LEN] {
        let mut text = [0; Self::TEXT_LEN];
        let _ = URL_SAFE_NO_PAD.encode(&self.0, text[..].as_out());
        text
    }

    /// Its text after `prefix`, as in a marker.
    pub(crate) fn after(self, prefix: &[u8]) -> Vec<u8> {
        [prefix, &self.text()].concat()
    }
}

/// Without it, a name would be the start of DPoP's `ath` and of the fingerprints that people log.
const PREFIX: &str = "jwt-split name:";
const LEN: usize = 12;
