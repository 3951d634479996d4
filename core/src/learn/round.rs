//! The samples that are gathered for one dictionary: a token each from many subjects.

use alloc::{string::String, vec::Vec};
use core::time::Duration;

use super::specimen::Specimen;
use crate::train::Trainer;

pub(super) struct Round {
    pub(super) excluded_claims: Vec<String>,
    pub(super) specimens: Vec<Specimen>,
    /// Fingerprints of the tokens that were read, with those of subjects who had a sample already.
    read: Vec<u32>,
    /// The memory that it takes.
    pub(super) bytes: usize,
    /// The length of its tokens, which the time and the memory of training go by.
    pub(super) token_bytes: usize,
    ends: Duration,
    /// Once subjects have come this often on average, it is full. That also bounds the work.
    tokens_a_subject: usize,
}

impl Round {
    /// It goes on until few subjects are left to meet, unless every token costs more meanwhile.
    pub(super) fn new(excluded_claims: Vec<String>, is_hurried: bool, now: Duration) -> Self {
        let (ends, tokens_a_subject) = (now.saturating_add(LENGTH), if is_hurried { 2 } else { 3 });
        let (specimens, read, bytes, token_bytes) = Default::default();
        Self { excluded_claims, specimens, read, bytes, token_bytes, ends, tokens_a_subject }
    }

    pub(super) fn add(&mut self, specimen: Specimen, now: Duration) {
        if self.is_over(now) || self.read.contains(&(specimen.fingerprint as u32)) {
            return;
        }
        self.read.push(specimen.fingerprint as u32);
        if self.specimens.iter().all(|held| held.subject != specimen.subject) {
            self.bytes += specimen.bytes();
            self.token_bytes = self.token_bytes.saturating_add(specimen.token_len);
            self.specimens.push(specimen);
        }
    }

    pub(super) fn is_over(&self, now: Duration) -> bool {
        let subjects = self.specimens.len();
        let are_all_met = self.read.len() >= MAX_SUBJECTS.max(subjects * self.tokens_a_subject);
        let is_full = subjects >= MAX_SUBJECTS || self.token_bytes >= MAX_TOKEN_BYTES;
        is_full || are_all_met || self.has_ended(now)
    }

    pub(super) fn has_ended(&self, now: Duration) -> bool {
        now >= self.ends
    }

    /// Ends it, if it has enough for a fair dictionary. Tells whether it has.
    pub(super) fn cut_short(&mut self) -> bool {
        let has_enough = self.specimens.len() >= FAIR_SUBJECTS;
        self.ends = if has_enough { Duration::ZERO } else { self.ends };
        has_enough
    }

    /// A first dictionary is made early and roughly, and the round goes on.
    pub(super) fn is_due(&self, is_first: bool, now: Duration) -> bool {
        match self.specimens.len() {
            ..FEWEST_SUBJECTS => false,
            ROUGH_SUBJECTS.. if is_first => true,
            _ => self.is_over(now),
        }
    }
}

/// As many as must share a personal value, and one that can be kept back to judge the result.
const FEWEST_SUBJECTS: usize = Trainer::DEFAULT_MIN_SUBJECTS + 2;
const ROUGH_SUBJECTS: usize = 24;
const FAIR_SUBJECTS: usize = 56;
/// More make a dictionary hardly better.
const MAX_SUBJECTS: usize = 128;
const MAX_TOKEN_BYTES: usize = 1 << 20;
const LENGTH: Duration = Duration::from_secs(60);
