//! One token's header and claims, on their way to training. Of its signature there is only the length.

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use crate::codec::bits::{BitReader, BitWriter};
use crate::{dictionary::Dictionary, jws::fingerprint, packed::frame::Decoded, train::Sample};

/// A token up to its signature. It is not read until a receiver has accepted it.
pub(crate) struct Unsigned {
    text: Vec<u8>,
    token_len: usize,
    fingerprint: u64,
}

#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Specimen {
    pub(super) subject: u64,
    pub(super) fingerprint: u64,
    /// Its text, packed with the built-in dictionary so that over twice as many fit.
    packed: Vec<u8>,
    pub(super) token_len: usize,
    pub(super) signature_len: usize,
}

impl Unsigned {
    pub(crate) fn new(token: &[u8]) -> Option<Self> {
        let end = memchr::memrchr(b'.', token).filter(|_| token.len() <= MAX_SAMPLED_LEN)?;
        let text = token.get(..=end)?.to_vec();
        Some(Self { text, token_len: token.len(), fingerprint: fingerprint(token, 0) })
    }

    pub(crate) fn read(self, built_in: &Dictionary) -> Option<Specimen> {
        let Self { text, token_len, fingerprint } = self;
        let (decoded, mut bits) = (Decoded::parse(&text).ok()?, BitWriter::default());
        built_in.encoder().write_text(decoded.text(), &mut bits);
        let (subject, packed) = (Sample::new(decoded.text()).subject, bits.into_bytes());
        let signature_len = (token_len - text.len()) * 3 / 4;
        Some(Specimen { subject, fingerprint, packed, token_len, signature_len })
    }
}

impl Specimen {
    pub(super) fn sample(&self, built_in: &Dictionary) -> Option<Sample> {
        let (mut bits, mut text) = (BitReader::new(&self.packed), Vec::new());
        built_in.decoder().read_text(&mut bits, MAX_SAMPLED_LEN, &mut text).ok()?;
        Some(Sample::new(&text))
    }

    /// The memory that it takes.
    pub(super) fn bytes(&self) -> usize {
        self.packed.len() + 2 * size_of::<Self>()
    }
}

/// Keeps each step of training short.
const MAX_SAMPLED_LEN: usize = 32 << 10;
