//! Trains a dictionary, and measures it on subjects that it has not seen.

use std::collections::BTreeMap;

use indicatif::{ProgressBar, ProgressStyle};
use jwt_split_core::{Dictionary, TrainError, Trainer, packed};
use jwt_split_traffic::hpack::string_bytes;

use crate::jwt::Jwt;
use crate::sums::hash;

pub(super) struct Samples {
    pub(super) all: Trainer,
    /// Gets four subjects in five.
    most: Trainer,
    pub(super) any: Pool,
    /// Tokens of the fifth subject.
    pub(super) held_out: Pool,
}

impl Samples {
    pub(super) fn new(min_subjects: usize, max_bytes: usize, excluded_claims: &[String]) -> Self {
        let trainer = || {
            let trainer = Trainer::new().min_subjects(min_subjects).max_bytes(max_bytes);
            trainer.exclude_claims(excluded_claims)
        };
        Self { all: trainer(), most: trainer(), any: Pool::default(), held_out: Pool::default() }
    }

    /// Says whether the token was usable.
    pub(super) fn add(&mut self, jwt: &Jwt<'_>) -> bool {
        let token = jwt.whole();
        if self.all.add(&token).is_err() {
            return false;
        }
        self.any.add(&token);
        if jwt.subject().is_multiple_of(5) {
            self.held_out.add(&token);
            return true;
        }
        self.most.add(&token).is_ok()
    }

    /// A dictionary that has not seen `held_out`, if there are subjects enough to hold some out.
    pub(super) fn trial(&self) -> Option<Dictionary> {
        let held_out_subjects = self.all.subjects().saturating_sub(self.most.subjects());
        // A full trainer keeps a sample of the subjects, so the difference says nothing then.
        let enough = held_out_subjects >= MIN_HELD_OUT || self.most.subjects() >= 20 * MIN_HELD_OUT;
        let is_possible = enough && !self.held_out.tokens.is_empty();
        is_possible.then(|| train(&self.most, "Checking on held-out subjects").ok())?
    }
}

/// Shows a bar meanwhile, if standard error is a terminal.
pub(super) fn train(trainer: &Trainer, activity: &'static str) -> Result<Dictionary, TrainError> {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(100).with_style(style).with_message(activity);
    bar.tick();
    let dictionary = trainer.train_with_progress(|done| bar.set_position((done * 100.0) as u64));
    bar.finish_and_clear();
    dictionary
}

/// A random sample of distinct tokens: those with the lowest hashes.
#[derive(Default)]
pub(super) struct Pool {
    pub(super) tokens: BTreeMap<u64, Vec<u8>>,
    bytes: usize,
    /// No higher hash is taken, even to fill a gap, so the order of the tokens does not matter.
    first_dropped: Option<u64>,
}

impl Pool {
    fn add(&mut self, token: &[u8]) {
        let hash = hash(token);
        if self.first_dropped.is_some_and(|dropped| hash >= dropped) {
            return;
        }
        if self.tokens.insert(hash, token.to_vec()).is_none() {
            self.bytes += token.len();
        }
        while self.bytes > MAX_POOL_BYTES
            && let Some((hash, dropped)) = self.tokens.pop_last()
        {
            self.bytes -= dropped.len();
            self.first_dropped = Some(hash);
        }
    }

    /// After HPACK, packed with a `dictionary` or else as they are.
    pub(super) fn mean_bytes(&self, dictionary: Option<&Dictionary>) -> f64 {
        let bytes = self.tokens.values().map(|token| {
            let packed = dictionary.and_then(|dictionary| packed::pack(token, dictionary).ok());
            string_bytes(packed.as_ref().unwrap_or(token))
        });
        bytes.sum::<usize>() as f64 / self.tokens.len() as f64
    }
}

const MIN_HELD_OUT: usize = 5;
const MAX_POOL_BYTES: usize = 2 << 20;
