//! The samples that are gathered for one dictionary: a token each from many subjects.

use alloc::vec::Vec;
use core::time::Duration;

use crate::{jws::fingerprint, packed::frame::Decoded, train::Sample};

pub(super) struct Round {
    pub(super) specimens: Vec<Specimen>,
    /// Fingerprints of the tokens that were read, with those of subjects who had a sample already.
    read: Vec<u64>,
    pub(super) bytes: usize,
    ends: Duration,
    /// Once subjects have come this often on average, it is full. That also bounds the work.
    tokens_a_subject: usize,
}

/// A token's header and claims. Of its signature there is only the length.
#[derive(Clone)]
pub(crate) struct Specimen {
    pub(super) sample: Sample,
    pub(super) token_len: usize,
    pub(super) signature_len: usize,
    fingerprint: u64,
}

/// A token up to its signature. It is not read until a receiver has accepted it.
pub(crate) struct Unsigned {
    text: Vec<u8>,
    token_len: usize,
    fingerprint: u64,
}

impl Unsigned {
    pub(crate) fn new(token: &[u8]) -> Option<Self> {
        let end = memchr::memrchr(b'.', token).filter(|_| token.len() <= MAX_SAMPLED_LEN)?;
        let text = token.get(..=end)?.to_vec();
        Some(Self { text, token_len: token.len(), fingerprint: fingerprint(token, 0) })
    }

    pub(crate) fn read(self) -> Option<Specimen> {
        let Self { text, token_len, fingerprint } = self;
        let sample = Sample::new(Decoded::parse(&text).ok()?.text());
        let signature_len = (token_len - text.len()) * 3 / 4;
        Some(Specimen { sample, token_len, signature_len, fingerprint })
    }
}

impl Round {
    /// It goes on until few subjects are left to meet, unless every token costs more meanwhile.
    pub(super) fn new(now: Duration, is_hurried: bool) -> Self {
        let (ends, tokens_a_subject) = (now.saturating_add(LENGTH), if is_hurried { 2 } else { 3 });
        Self { specimens: Vec::new(), read: Vec::new(), bytes: 0, ends, tokens_a_subject }
    }

    pub(super) fn wants(&self, fingerprint: u64) -> bool {
        !self.is_full() && !self.read.contains(&fingerprint)
    }

    pub(super) fn add(&mut self, specimen: Specimen) {
        if !self.wants(specimen.fingerprint) {
            return;
        }
        self.read.push(specimen.fingerprint);
        if self.specimens.iter().all(|held| held.sample.subject != specimen.sample.subject) {
            self.bytes += specimen.sample.text.len();
            self.specimens.push(specimen);
        }
    }

    pub(super) fn is_full(&self) -> bool {
        let subjects = self.specimens.len();
        let are_all_met = self.read.len() >= MAX_SUBJECTS.max(subjects * self.tokens_a_subject);
        subjects >= MAX_SUBJECTS || are_all_met || self.bytes >= MAX_BYTES
    }

    pub(super) fn has_ended(&self, now: Duration) -> bool {
        now >= self.ends
    }
}

/// More make a dictionary hardly better.
const MAX_SUBJECTS: usize = 128;
const MAX_BYTES: usize = 1 << 20;
/// Keeps each step of training short.
const MAX_SAMPLED_LEN: usize = 32 << 10;
const LENGTH: Duration = Duration::from_secs(60);
