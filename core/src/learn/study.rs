//! What is learned of one topic: early and roughly, once more from a whole round, and then again
//! only to see whether tokens have changed.

use alloc::{sync::Arc, vec::Vec};
use core::time::Duration;

use super::{Sizes, Specimen, allowance::Allowance, fit::Fit, round::Round};
use crate::{Trainer, dictionary::Learned};

pub(super) struct Study {
    latest: Option<Arc<Learned>>,
    /// Connections go on with it until the latest would repay its teaching.
    previous: Option<Arc<Learned>>,
    fit: Fit,
    round: Option<Round>,
    is_draft_owed: bool,
    rounds: Allowance<4, 30>,
    last_round: Duration,
    last_token: Duration,
}

impl Study {
    pub(super) fn new(now: Duration) -> Self {
        Self {
            latest: None,
            previous: None,
            fit: Fit::default(),
            round: Some(Round::new(now)),
            is_draft_owed: true,
            rounds: Allowance::default(),
            last_round: now,
            last_token: now,
        }
    }

    pub(super) fn latest(&self) -> Option<&Arc<Learned>> {
        self.latest.as_ref()
    }

    pub(super) fn round(&mut self) -> Option<&mut Round> {
        self.round.as_mut()
    }

    pub(super) fn sample_bytes(&self) -> usize {
        self.round.as_ref().map_or(0, Round::bytes)
    }

    /// `sizes` are the token's, if it is a new one that was packed with the latest dictionary.
    pub(super) fn on_token(&mut self, sizes: Option<Sizes>, now: Duration) {
        self.last_token = now;
        sizes.into_iter().for_each(|sizes| self.fit.add(sizes));
        // A slow or slight change never shows in the fit.
        let is_in_doubt = self.fit.has_slipped() || now.saturating_sub(self.last_round) > REVIEW;
        if is_in_doubt && self.round.is_none() && self.rounds.is_left(now) {
            self.rounds.spend(now);
            (self.round, self.last_round) = (Some(Round::new(now)), now);
        }
    }

    pub(super) fn is_due(&self, now: Duration) -> bool {
        self.round.as_ref().is_some_and(|round| match round.specimens().len() {
            ..FEWEST_SUBJECTS => false,
            DRAFT_SUBJECTS.. if self.is_draft_owed => true,
            _ => round.is_full() || round.has_ended(now),
        })
    }

    /// What to train on, once it [is due](Self::is_due).
    pub(super) fn take_specimens(&mut self, now: Duration) -> Vec<Specimen> {
        (self.is_draft_owed, self.fit) = (false, Fit::default());
        match self.round.take_if(|round| round.is_full() || round.has_ended(now)) {
            Some(round) => round.into_specimens(),
            None => self.round.iter().flat_map(Round::specimens).cloned().collect(),
        }
    }

    pub(super) fn on_trained(&mut self, learned: Option<Learned>, sizes: Sizes) {
        if let Some(learned) = learned {
            self.previous = self.latest.replace(learned.into());
        }
        self.fit = Fit::new(sizes);
    }

    /// Drops samples that came to nothing. Tells whether there is anything left worth keeping.
    pub(super) fn sweep(&mut self, now: Duration) -> bool {
        let is_fruitless = !self.is_due(now);
        self.round.take_if(|round| is_fruitless && round.has_ended(now));
        let has_nothing = self.round.is_none() && self.is_draft_owed;
        !has_nothing && now.saturating_sub(self.last_token) < IDLE
    }
}

/// One more than must share a value, so that one can be kept back to judge the result.
const FEWEST_SUBJECTS: usize = Trainer::DEFAULT_MIN_SUBJECTS + 1;
const DRAFT_SUBJECTS: usize = 24;
const REVIEW: Duration = Duration::from_secs(600);
const IDLE: Duration = Duration::from_secs(600);
