//! What is learned of one topic: early and roughly, once more from a whole round, and then again
//! only to see whether tokens have changed.

use alloc::{sync::Arc, vec::Vec};
use core::time::Duration;

use xxhash_rust::xxh64::xxh64;

use super::fit::Fit;
use super::round::{Round, Specimen};
use crate::wire::{name::Name, span::Sizes};
use crate::{dictionary::Learned, jws::strings_of, time::Allowance, train::Trainer};

/// A topic is the tokens of one issuer and audience that go to one cluster. So a service is taught
/// only from tokens that it was sent.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct TopicId(u64);

/// The hash of a token's issuer and audience.
#[derive(Clone, Copy, Default)]
pub(crate) struct Origin(u64);

impl Origin {
    /// Of several audiences only the least counts, since some issuers give each user another list.
    pub(crate) fn of(text: &[u8]) -> Self {
        let (issuer, audience) = (strings_of(text, b"iss").next(), strings_of(text, b"aud").min());
        Self(xxh64(audience.unwrap_or_default(), xxh64(issuer.unwrap_or_default(), 0)))
    }

    pub(crate) fn bound_for(self, cluster: u64) -> TopicId {
        TopicId(xxh64(&self.0.to_le_bytes(), cluster))
    }
}

pub(super) struct Topic {
    /// The latest, and the one before it: connections go on with that until teaching would repay.
    dictionaries: Vec<(Arc<Learned>, Fit)>,
    pub(super) round: Option<Round>,
    is_draft_owed: bool,
    rounds: Allowance<4, 30>,
    last_round: Duration,
    last_token: Duration,
}

impl Topic {
    pub(super) fn new(now: Duration) -> Self {
        Self {
            dictionaries: Vec::new(),
            round: Some(Round::new(now, false)),
            is_draft_owed: true,
            rounds: Allowance::default(),
            last_round: now,
            last_token: now,
        }
    }

    pub(super) fn dictionaries(&self) -> impl Iterator<Item = &Arc<Learned>> {
        self.dictionaries.iter().map(|(learned, _)| learned)
    }

    pub(super) fn on_token(&mut self, packed: Option<(Name, Sizes)>, now: Duration) {
        self.last_token = now;
        if let Some((name, sizes)) = packed {
            self.fit_of(name).into_iter().for_each(|fit| fit.add(sizes));
        }
        let has_slipped = self.dictionaries.iter().any(|(_, fit)| fit.has_slipped);
        // A slow or slight change never shows in the fit.
        let is_in_doubt = has_slipped || now.saturating_sub(self.last_round) > REVIEW;
        if is_in_doubt && self.round.is_none() && self.rounds.is_left(now) {
            self.rounds.spend(now);
            (self.round, self.last_round) = (Some(Round::new(now, has_slipped)), now);
        }
    }

    pub(super) fn is_due(&self, now: Duration) -> bool {
        self.round.as_ref().is_some_and(|round| match round.specimens.len() {
            ..FEWEST_SUBJECTS => false,
            DRAFT_SUBJECTS.. if self.is_draft_owed => true,
            _ => round.is_full() || round.has_ended(now),
        })
    }

    /// What to train on, once it [is due](Self::is_due).
    pub(super) fn take_specimens(&mut self, now: Duration) -> Vec<Specimen> {
        self.is_draft_owed = false;
        self.dictionaries.iter_mut().for_each(|(_, fit)| *fit = Fit::default());
        match self.round.take_if(|round| round.is_full() || round.has_ended(now)) {
            Some(round) => round.specimens,
            None => self.round.iter().flat_map(|round| round.specimens.clone()).collect(),
        }
    }

    pub(super) fn on_trained(&mut self, learned: Option<Learned>, sizes: &[(Name, Sizes)]) {
        self.dictionaries.splice(..0, learned.map(|learned| (learned.into(), Fit::default())));
        self.dictionaries.truncate(2);
        for &(name, usual) in sizes {
            self.fit_of(name).into_iter().for_each(|fit| *fit = Fit::new(usual));
        }
    }

    /// Drops samples that came to nothing. Tells whether there is anything left worth keeping.
    pub(super) fn sweep(&mut self, now: Duration) -> bool {
        let is_fruitless = !self.is_due(now);
        self.round.take_if(|round| is_fruitless && round.has_ended(now));
        let has_nothing = self.round.is_none() && self.is_draft_owed;
        !has_nothing && now.saturating_sub(self.last_token) < IDLE
    }

    fn fit_of(&mut self, name: Name) -> Option<&mut Fit> {
        self.dictionaries.iter_mut().find(|(learned, _)| learned.name == name).map(|(_, fit)| fit)
    }
}

/// As many as must share a personal value, and one that can be kept back to judge the result.
const FEWEST_SUBJECTS: usize = Trainer::DEFAULT_MIN_SUBJECTS + 2;
const DRAFT_SUBJECTS: usize = 24;
const REVIEW: Duration = Duration::from_secs(600);
const IDLE: Duration = Duration::from_secs(600);
