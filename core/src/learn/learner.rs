//! One learner, and the work that it hands to its host.

use alloc::{boxed::Box, string::String, vec::Vec};
use core::time::Duration;

use xxhash_rust::xxh64::xxh64;

use super::mail::{self, Letter, Outbox};
use super::training::{Outcome, Trained, Training};
use super::{board::Board, leader::Leader, roster::Seat, shelf::Shelf, uploads::Uploads};
use crate::config::Config;
use crate::shared::{Shared, SharedData};

/// Learns dictionaries and knows who has been taught them, for any number of
/// [`Egress`](crate::Egress)es that have the same configuration.
///
/// Its host does the training, away from requests: it takes the [next](Self::next_training) one,
/// [steps](Training::step) through it, and hands the result [back](Self::adopt).
pub struct Learner {
    pub(super) excluded_claims: Vec<String>,
    /// Their hash.
    pub(super) exclusions: u64,
    pub(super) shared: Shared,
    pub(super) seat: Seat,
    pub(super) leader: Option<Leader>,
    pub(super) shelf: Shelf,
    pub(super) uploads: Uploads,
    pub(super) outbox: Outbox,
    /// Hashes of the tokens that it has sampled since it last `reported`.
    pub(super) sampled: [u32; 256],
    reported: Duration,
    /// Dictionaries learned since a request last came by to count them.
    pub(super) uncounted: u64,
}

impl Learner {
    /// `None` unless `learn` is on.
    pub fn new(config: &Config) -> Option<Self> {
        Self::with(config, Shared::private())
    }

    /// One that works together with all others that have the same `shared` data, as those of a
    /// proxy's workers should. They must all go by one clock.
    pub fn sharing(config: &Config, shared: impl SharedData + 'static) -> Option<Self> {
        Self::with(config, Shared(Box::new(shared)))
    }

    /// Ask when [woken](crate::host::EgressHost::wake_trainer), after each training, and at least
    /// every second unless it [is idle](Self::is_idle). That also drops old samples and dictionaries.
    /// `reading` is as [`Host::now`](crate::host::Host::now) has it.
    pub fn next_training(&mut self, reading: Duration) -> Option<Training> {
        if self.is_idle() {
            return None;
        }
        let bytes = self.shelf.bytes() + self.shelf.room_to_open() + self.uploads.bytes();
        let now = self.seat.renew(&self.shared, bytes, reading);
        self.shelf.sweep(now);
        if now.abs_diff(self.reported) >= REPORT_EVERY {
            (self.sampled, self.reported) = ([0; 256], now);
            self.shelf.in_use().for_each(|topic| self.outbox.add(Letter::InUse(topic)));
        }
        let board = if self.seat.leads {
            let leader = self.leader.get_or_insert_with(|| Leader::new(&self.shared, now));
            leader.read(mail::receive(&self.shared).into_iter().chain(self.outbox.take()), now);
            leader.tend(&self.shared, now)
        } else {
            self.leader = None;
            self.outbox.send(&self.shared);
            Board::read(&self.shared)
        };
        self.uploads.keep_within(self.seat.limit / 8);
        let limit = self.seat.limit.saturating_sub(self.uploads.bytes());
        if let Some((topic, line)) = self.shelf.update(board, limit, now) {
            return Some(Training::opening(topic, line.name, line.load(&self.shared)));
        }
        if self.is_idle() {
            self.leave();
        }
        self.leader.as_mut()?.next_training(&self.shared, now)
    }

    /// Takes in the result of a training.
    pub fn adopt(&mut self, Trained(outcome): Trained) {
        match (outcome, &mut self.leader) {
            (Outcome::Opened(topic, Some(learned)), _) => self.shelf.put(topic, *learned),
            (Outcome::Judged(judgement), Some(leader)) => {
                self.uncounted += u64::from(judgement.better.is_some());
                leader.adopt(judgement, &self.shared, self.seat.clock.now());
            }
            _ => {}
        }
    }

    /// Whether it holds neither samples nor dictionaries.
    pub fn is_idle(&self) -> bool {
        self.shelf.is_empty() && self.leader.as_ref().is_none_or(Leader::is_idle)
    }

    fn with(config: &Config, shared: Shared) -> Option<Self> {
        config.learn.then(|| Self {
            excluded_claims: config.exclude_claims.clone(),
            exclusions: config.exclude_claims.iter().fold(0, |seed, it| xxh64(it.as_bytes(), seed)),
            shared,
            seat: Seat::default(),
            leader: None,
            shelf: Shelf::default(),
            uploads: Uploads::new(),
            outbox: Outbox::default(),
            sampled: [0; 256],
            reported: Duration::ZERO,
            uncounted: 0,
        })
    }

    /// The last to leave takes all text of users' claims out of the shared data.
    fn leave(&mut self) {
        (self.leader, self.outbox) = Default::default();
        if self.seat.leave(&self.shared) {
            Board::clear(&self.shared);
            mail::receive(&self.shared);
        }
    }
}

impl Drop for Learner {
    fn drop(&mut self) {
        self.leave();
    }
}

const REPORT_EVERY: Duration = Duration::from_secs(10);
