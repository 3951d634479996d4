//! Gathers sample tokens, and has a dictionary made of them.

use alloc::{string::String, vec::Vec};
use core::pin::pin;

use thiserror::Error;

use super::reservoir::{MAX_SAMPLE_LEN, Reservoir};
use super::sample::{SUBJECT_CLAIMS, Sample};
use super::{exclusion, pace, personal, selection::Selection};
use crate::{dictionary::Dictionary, error::CompressError, packed::frame::Decoded};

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
    excluded_claims: Vec<String>,
    /// For samples that users can shape, with one for each subject.
    pub(crate) hides_personal_claims: bool,
    reservoir: Reservoir,
}

impl Trainer {
    /// The default for [`Self::min_subjects`].
    pub const DEFAULT_MIN_SUBJECTS: usize = 3;
    /// The default for [`Self::max_bytes`].
    pub const DEFAULT_MAX_BYTES: usize = 64 * 1024;

    /// A token's subject is the first of these claims that it has.
    pub const SUBJECT_CLAIMS: &[&str] = SUBJECT_CLAIMS;

    /// A trainer with no samples.
    pub fn new() -> Self {
        Self {
            min_subjects: Self::DEFAULT_MIN_SUBJECTS,
            max_bytes: Self::DEFAULT_MAX_BYTES,
            excluded_claims: Vec::new(),
            hides_personal_claims: false,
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

    /// Learns none of the values and names that these claims hold, not even where they stand in
    /// another claim. Call it before [`Self::add`].
    ///
    /// A name stands for a member of the claims or the header, at any depth. It may be preceded by
    /// those of its parents, as in `realm_access.roles`.
    #[must_use]
    pub fn exclude_claims(mut self, names: &[String]) -> Self {
        self.excluded_claims.extend_from_slice(names);
        self
    }

    /// Whether a token has a claim that [`Self::exclude_claims`] knows by this name.
    pub fn has_claim(token: &[u8], name: &str) -> bool {
        unsigned(token).is_ok_and(|token| exclusion::contents(token.text(), name).is_some())
    }

    /// Adds a token, without its scheme and with or without its signature.
    ///
    /// Past 16 tokens of one subject, or 4 MiB of claims in all, a random sample is kept. Only
    /// the first 64 KiB of a token's claims are learned from. If claims are excluded, a longer one is
    /// refused, since the rest might tell what to leave out.
    pub fn add(&mut self, token: &[u8]) -> Result<(), CompressError> {
        let token = unsigned(token)?;
        if token.text().len() > MAX_SAMPLE_LEN && !self.excluded_claims.is_empty() {
            return Err(CompressError::TooLarge);
        }
        self.reservoir.add(Sample::new(token.text()));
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
        let samples = &mut self.reservoir.samples().cloned().collect::<Vec<_>>();
        pace::finish(pin!(self.train_on(samples, &mut report))).ok_or(TrainError::NoRoom)
    }

    /// Uses these samples in place of its own. Each subject's must be in a row.
    pub(crate) async fn train_on(
        &self,
        samples: &mut [Sample],
        report: &mut dyn FnMut(f64),
    ) -> Option<Dictionary> {
        let Self { min_subjects, max_bytes, .. } = *self;
        exclusion::hide(&self.excluded_claims, samples).await;
        if self.hides_personal_claims {
            personal::hide(samples, min_subjects).await;
        }
        let dictionary =
            Selection { samples, min_subjects, max_bytes, report, passes: 0 }.dictionary().await;
        report(1.0);
        dictionary
    }
}

impl Default for Trainer {
    fn default() -> Self {
        Self::new()
    }
}

fn unsigned(token: &[u8]) -> Result<Decoded, CompressError> {
    match *token.splitn(4, |&byte| byte == b'.').collect::<Vec<_>>() {
        [header, payload] | [header, payload, _] => {
            Decoded::parse(&[header, b".", payload, b"."].concat())
        }
        _ => Err(CompressError::NotJwt),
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
