//! Gathers all learners' samples in rounds, and has dictionaries trained on them.
//!
//! When memory is short, the rounds with the most subjects go on. So the busiest topics learn first.

use alloc::{collections::BTreeMap, vec::Vec};
use core::time::Duration;

use super::board::{Board, Edition, Line, Notice};
use super::training::{Judgement, Training};
use super::{mail::Letter, round::Round, topic::TopicId};
use crate::{shared::Shared, time::Allowance};

pub(super) struct Leader {
    topics: BTreeMap<TopicId, Topic>,
    /// In units of [`TRAINING_UNIT`].
    trainings: Allowance<32, 125>,
}

#[derive(Default)]
struct Topic {
    edition: Option<Edition>,
    round: Option<Round>,
    rounds: Allowance<4, 30_000>,
    is_in_training: bool,
    heard: Duration,
}

impl Leader {
    /// It goes on from what the last leader posted.
    pub(super) fn new(shared: &Shared, now: Duration) -> Self {
        let topic = |Notice { edition, .. }| Topic { edition, heard: now, ..Topic::default() };
        let notices = Board::read(shared).notices.into_iter().take(MAX_TOPICS);
        let topics = notices.map(|(id, notice)| (id, topic(notice))).collect();
        Self { topics, trainings: Allowance::default() }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.topics.is_empty()
    }

    pub(super) fn read(&mut self, letters: impl IntoIterator<Item = Letter>, now: Duration) {
        let mut sample_bytes = self.sample_bytes();
        for letter in letters {
            sample_bytes += self.read_one(letter, sample_bytes, now).unwrap_or(0);
        }
    }

    /// Drops what is of no use, and posts how things stand.
    pub(super) fn tend(&mut self, shared: &Shared, now: Duration) -> Board {
        self.topics.retain(|_, topic| topic.sweep(shared, now));
        self.make_room(now);

        let sample_bytes = self.sample_bytes();
        let notice = |topic: &Topic| Notice {
            edition: topic.edition.clone(),
            takes_samples: topic.takes_samples(sample_bytes, now),
        };
        let notices = self.topics.iter().map(|(&id, topic)| (id, notice(topic))).collect();
        let board = Board { notices, is_full: !self.takes_new_topics(sample_bytes, now) };
        board.post(shared);
        board
    }

    /// A topic that has no dictionary goes first.
    pub(super) fn next_training(&mut self, shared: &Shared, now: Duration) -> Option<Training> {
        let due = self.topics.iter_mut().filter(|(_, it)| it.is_due(now));
        let due = due.filter(|_| self.trainings.is_left(now));
        let (&id, topic) = due.min_by_key(|(_, topic)| topic.edition.is_some())?;
        let finished = topic.round.take_if(|round| round.is_over(now));
        let round = finished.as_ref().or(topic.round.as_ref())?;
        let units = round.token_bytes.div_ceil(TRAINING_UNIT).clamp(1, 32);
        (0..units).for_each(|_| self.trainings.spend(now));
        finished.iter().for_each(|_| topic.rounds.spend(now));
        topic.is_in_training = true;
        let in_use = topic.edition.as_ref().and_then(|it| Some((it, it.line.load(shared)?)));
        Some(Training::of_round(id, round, finished.is_none(), in_use))
    }

    pub(super) fn adopt(&mut self, judgement: Judgement, shared: &Shared, now: Duration) {
        let Judgement { topic: id, is_rough, better, usual } = judgement;
        let line = better.and_then(|(line, text)| {
            self.topics.get_mut(&id)?.forget_edition(shared);
            let line = Line { slot: self.slot_for(line.len, shared)?, ..line };
            line.store(&text, shared);
            Some(line)
        });
        if let Some(topic) = self.topics.get_mut(&id) {
            let line = line.or(topic.edition.as_ref().map(|edition| edition.line));
            topic.edition = line.map(|line| Edition { line, judged: now, is_rough, usual });
            (topic.is_in_training, topic.heard) = (false, now);
        }
    }

    /// Gives the bytes that the samples have grown by.
    fn read_one(&mut self, letter: Letter, sample_bytes: usize, now: Duration) -> Option<usize> {
        let (id, excluded_claims, specimen, slipped) = match letter {
            Letter::InUse(id) => {
                self.topics.get_mut(&id)?.heard = now;
                return None;
            }
            Letter::Sample { topic, excluded_claims, specimen, slipped } => {
                (topic, excluded_claims, specimen, slipped)
            }
        };
        if self.takes_new_topics(sample_bytes, now) {
            self.topics.entry(id).or_insert_with(|| Topic { heard: now, ..Topic::default() });
        }
        let topic = self.topics.get_mut(&id).filter(|it| it.takes_samples(sample_bytes, now))?;
        let has_slipped = topic.edition.as_ref().is_some_and(|it| Some(it.judged) == slipped);
        let is_in_doubt = has_slipped || Edition::is_in_doubt(topic.edition.as_ref(), now);
        if topic.round.is_none() && is_in_doubt {
            topic.round = Some(Round::new(excluded_claims, has_slipped, now));
        }
        let round = topic.round.as_mut()?;
        let before = round.bytes;
        round.add(specimen, now);
        Some(round.bytes - before)
    }

    fn takes_new_topics(&self, sample_bytes: usize, now: Duration) -> bool {
        self.topics.len() < MAX_TOPICS && Topic::default().takes_samples(sample_bytes, now)
    }

    fn sample_bytes(&self) -> usize {
        self.topics.values().flat_map(|topic| &topic.round).map(|round| round.bytes).sum()
    }

    /// Ends the largest round as soon as others cannot start. If it is too small for that when the
    /// memory is full, the smallest go.
    fn make_room(&mut self, now: Duration) {
        if self.sample_bytes() < CROWDED || self.topics.values().any(|topic| topic.is_due(now)) {
            return;
        }
        let mut bytes = self.sample_bytes();
        let mut rounds = Vec::from_iter(self.topics.values_mut().map(|topic| &mut topic.round));
        rounds.sort_unstable_by_key(|round| round.as_ref().map(|round| round.specimens.len()));
        if let Some(Some(largest)) = rounds.last_mut()
            && largest.cut_short()
        {
            return;
        }
        for round in rounds {
            bytes -= round.take_if(|_| bytes >= MAX_SAMPLE_BYTES).map_or(0, |round| round.bytes);
        }
    }

    /// Makes room by dropping the lines that have gone unused for longest.
    fn slot_for(&mut self, len: usize, shared: &Shared) -> Option<u16> {
        loop {
            let lines = self.topics.values().flat_map(|topic| &topic.edition).map(|it| it.line);
            if lines.clone().fold(len, |sum, line| sum.saturating_add(line.len)) <= MAX_LINE_BYTES {
                let taken = Vec::from_iter(lines.map(|line| line.slot));
                return (0..MAX_TOPICS as u16).find(|slot| !taken.contains(slot));
            }
            let topics = self.topics.values_mut().filter(|topic| topic.edition.is_some());
            topics.min_by_key(|topic| topic.heard)?.forget_edition(shared);
        }
    }
}

impl Topic {
    fn takes_samples(&self, sample_bytes: usize, now: Duration) -> bool {
        let may_start = !self.is_in_training && self.rounds.is_left(now);
        match &self.round {
            Some(round) => sample_bytes < MAX_SAMPLE_BYTES && !round.is_over(now),
            None => sample_bytes < CROWDED && may_start,
        }
    }

    fn is_due(&self, now: Duration) -> bool {
        !self.is_in_training && self.round.iter().any(|it| it.is_due(self.edition.is_none(), now))
    }

    /// Tells whether there is anything left worth keeping.
    fn sweep(&mut self, shared: &Shared, now: Duration) -> bool {
        self.round.take_if(|round| round.has_ended(now) && !round.is_due(false, now));
        if now.saturating_sub(self.heard) >= UNUSED {
            self.forget_edition(shared);
            // A host may drop a training, and a panic may end one.
            self.is_in_training &= now.saturating_sub(self.heard) < 10 * UNUSED;
        }
        self.edition.is_some() || self.round.is_some() || self.is_in_training
    }

    fn forget_edition(&mut self, shared: &Shared) {
        self.edition.take().into_iter().for_each(|edition| edition.line.erase(shared));
    }
}

pub(super) const MAX_TOPICS: usize = 1024;
const MAX_SAMPLE_BYTES: usize = 3 << 20;
/// No round starts beyond this, or it would soon be dropped again.
const CROWDED: usize = MAX_SAMPLE_BYTES / 8 * 7;
/// More than learners have room to open.
const MAX_LINE_BYTES: usize = 6 << 20;
/// Training on this many bytes of tokens takes some milliseconds.
const TRAINING_UNIT: usize = 192 << 10;
const UNUSED: Duration = Duration::from_secs(60);
