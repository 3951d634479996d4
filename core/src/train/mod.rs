//! Learns a dictionary from sample tokens.

mod candidates;
mod claims;
mod codes;
mod draft;
mod joins;
mod progress;
mod reservoir;
mod selection;
mod tally;

use alloc::{string::ToString, vec::Vec};

use serde_json::Value;
use thiserror::Error;
use xxhash_rust::xxh64::xxh64;

use self::{
    progress::Progress,
    reservoir::Reservoir,
    selection::{EXPECTED_PASSES, Selection},
};
use crate::{
    Dictionary, SplitError,
    packed::frame::{Decoded, halves},
};

/// Learns a [`Dictionary`] from sample tokens, in bounded memory.
///
/// Signatures are never kept. A value is kept only if enough subjects share it. Tokens that
/// have none of the [`Self::SUBJECT_CLAIMS`] count as one subject.
///
/// ```
/// use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
/// use jwt_split_core::{Dictionary, Trainer, packed};
///
/// let token = |user: &str| {
///     let claims = format!(r#"{{"iss":"https://id.shop.example","sub":"{user}","plan":"gold"}}"#);
///     format!("eyJhbGciOiJIUzI1NiJ9.{}.c2ln", URL_SAFE_NO_PAD.encode(claims)).into_bytes()
/// };
/// let mut trainer = Trainer::new();
/// for user in ["u1", "u2", "u3"] {
///     trainer.add(&token(user))?;
/// }
/// let dictionary = trainer.train()?;
///
/// let trained = packed::pack(&token("u4"), &dictionary)?;
/// assert!(trained.len() < packed::pack(&token("u4"), &Dictionary::built_in())?.len());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Trainer {
    min_subjects: usize,
    max_bytes: usize,
    reservoir: Reservoir,
}

struct Sample {
    subject: u64,
    issuer: u64,
    text: Vec<u8>,
}

impl Trainer {
    /// The default for [`Self::min_subjects`].
    pub const DEFAULT_MIN_SUBJECTS: usize = 3;
    /// The default for [`Self::max_bytes`].
    pub const DEFAULT_MAX_BYTES: usize = 64 * 1024;

    /// A token's subject is the first of these claims that it has.
    pub const SUBJECT_CLAIMS: &[&str] = &[
        "sub",
        "oid",
        "uid",
        "user_id",
        "userId",
        "email",
        "upn",
        "preferred_username",
        "username",
        "client_id",
    ];

    /// A trainer with no samples.
    pub fn new() -> Self {
        Self {
            min_subjects: Self::DEFAULT_MIN_SUBJECTS,
            max_bytes: Self::DEFAULT_MAX_BYTES,
            reservoir: Reservoir::default(),
        }
    }

    /// Keeps no text seen for fewer subjects than this.
    #[must_use]
    pub fn min_subjects(self, subjects: usize) -> Self {
        Self { min_subjects: subjects.max(1), ..self }
    }

    /// Drops the least useful phrases until the dictionary's line is no longer than this, or than
    /// [`Dictionary::MAX_LINE_LEN`].
    #[must_use]
    pub fn max_bytes(self, bytes: usize) -> Self {
        Self { max_bytes: bytes.min(Dictionary::MAX_LINE_LEN), ..self }
    }

    /// Adds a token, without its scheme and with or without its signature.
    ///
    /// Past 16 tokens of one subject, or 4 MiB of claims in all, a random sample is kept. Only
    /// the first 64 KiB of a token's claims are learned from.
    pub fn add(&mut self, token: &[u8]) -> Result<(), SplitError> {
        let unsigned = match *token.splitn(4, |&byte| byte == b'.').collect::<Vec<_>>() {
            [header, payload] | [header, payload, _] => [header, b".", payload, b"."].concat(),
            _ => return Err(SplitError::NotJwt),
        };
        self.reservoir.add(Sample::new(Decoded::parse(&unsigned)?.text()));
        Ok(())
    }

    /// How many subjects the kept samples have.
    pub fn subjects(&self) -> usize {
        self.reservoir.subjects()
    }

    /// Makes the dictionary. The same samples give the same one, in whatever order they came.
    pub fn train(&self) -> Result<Dictionary, TrainError> {
        self.train_with_progress(|_| {})
    }

    /// [`Self::train`], which calls `report` now and then with the share that is done, up to 1.
    pub fn train_with_progress(
        &self,
        mut report: impl FnMut(f64),
    ) -> Result<Dictionary, TrainError> {
        let subjects = self.subjects();
        if subjects < self.min_subjects {
            return Err(TrainError::TooFewSubjects { found: subjects, needed: self.min_subjects });
        }
        let Self { min_subjects, max_bytes, .. } = *self;
        let samples = &self.reservoir.samples().collect::<Vec<_>>();
        let progress = Progress::new(EXPECTED_PASSES, &mut report);
        let dictionary = Selection { samples, min_subjects, max_bytes, progress }.dictionary();
        report(1.0);
        dictionary.ok_or(TrainError::NoRoom)
    }
}

impl Default for Trainer {
    fn default() -> Self {
        Self::new()
    }
}

/// Why no dictionary was made.
#[derive(Clone, Copy, Debug, Eq, Error, PartialEq)]
#[non_exhaustive]
pub enum TrainError {
    /// No value could be shared by enough subjects.
    #[error(
        "the samples have {found} distinct subjects, and a value is kept only if {needed} share it"
    )]
    TooFewSubjects {
        /// The subjects in the samples.
        found: usize,
        /// The threshold.
        needed: usize,
    },
    /// Not even an empty dictionary fits the size limit.
    #[error("the size limit leaves no room for a dictionary")]
    NoRoom,
}

impl Sample {
    fn new(text: &[u8]) -> Self {
        let claims = halves(text)
            .and_then(|(_, payload)| serde_json::from_slice(payload).ok())
            .unwrap_or(Value::Null);
        let hash_of_first = |names: &[&str]| {
            let value = names.iter().find_map(|name| claims.get(name));
            value.map_or(0, |value| xxh64(value.to_string().as_bytes(), 0))
        };
        Self {
            subject: hash_of_first(Trainer::SUBJECT_CLAIMS),
            issuer: hash_of_first(&["iss"]),
            text: text.to_vec(),
        }
    }
}
