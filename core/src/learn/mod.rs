//! A caller learns dictionaries from its own traffic, in bounded memory and time.
//!
//! The receiver does not, since it would then hand what it knows of other callers' users to anyone.

mod allowance;
mod fit;
mod round;
mod study;
mod topic;
mod training;

use alloc::{collections::BTreeMap, string::String, sync::Arc, vec::Vec};
use core::time::Duration;

pub use self::training::{Trained, Training};
use self::{allowance::Allowance, study::Study};
pub(crate) use self::{
    fit::Sizes,
    round::Specimen,
    topic::{Origin, Topic},
};
use crate::{
    Config, Trainer,
    clock::SteadyClock,
    dictionary::Learned,
    wire::{Lesson, Name},
};

/// Gathers samples and keeps the dictionaries learned from them, for any number of
/// [`Egress`](crate::Egress)es that have the same configuration.
///
/// Its host does the training, away from requests: it takes the [next](Self::next_training) one,
/// [steps](Training::step) through it, and hands the result [back](Self::adopt).
pub struct Learner {
    excluded_claims: Vec<String>,
    studies: BTreeMap<Topic, Study>,
    sample_bytes: usize,
    trainings: Allowance<32, 1>,
    clock: SteadyClock,
    /// Dictionaries learned since a request last came by to count them.
    uncounted: u64,
}

/// A token that has just been packed.
pub(crate) struct Sighting {
    pub(crate) topic: Topic,
    pub(crate) fingerprint: u64,
    /// If it is a new token, and a learned dictionary packed it.
    pub(crate) fit: Option<(Name, Sizes)>,
}

/// What the learner has to say of one.
pub(crate) struct Advice {
    pub(crate) latest: Option<Arc<Learned>>,
    pub(crate) wants_sample: bool,
    pub(crate) newly_learned: u64,
}

impl Learner {
    /// `None` unless `learn` is on.
    pub fn new(config: &Config) -> Option<Self> {
        config.learn.then(|| Self {
            excluded_claims: config.exclude_claims.clone(),
            studies: BTreeMap::new(),
            sample_bytes: 0,
            trainings: Allowance::default(),
            clock: SteadyClock::default(),
            uncounted: 0,
        })
    }

    /// Ask when [woken](crate::host::EgressHost::wake_trainer), after each training, and about every
    /// second unless it [is idle](Self::is_idle). That also drops old samples and dictionaries.
    /// `now` is as [`Host::now`](crate::host::Host::now) has it.
    pub fn next_training(&mut self, now: Duration) -> Option<Training> {
        let now = self.clock.advance(now);
        self.studies.retain(|_, study| study.sweep(now));
        let due = self.studies.iter_mut().find(|(_, study)| study.is_due(now));
        let training = due.filter(|_| self.trainings.is_left(now)).map(|(&topic, study)| {
            self.trainings.spend(now);
            let trainer = Trainer::new()
                .max_bytes(Lesson::MAX_LINE_LEN)
                .hide_personal_claims()
                .exclude_claims(&self.excluded_claims);
            Training::new(
                topic,
                trainer,
                study.take_specimens(now),
                study.dictionaries().cloned().collect(),
            )
        });
        self.sample_bytes = self.studies.values().map(Study::sample_bytes).sum();
        training
    }

    /// Takes in the result of a training.
    pub fn adopt(&mut self, Trained { topic, learned, sizes }: Trained) {
        if let Some(study) = self.studies.get_mut(&topic) {
            self.uncounted += u64::from(learned.is_some());
            study.on_trained(learned, &sizes);
        }
    }

    /// Whether it holds neither samples nor dictionaries.
    pub fn is_idle(&self) -> bool {
        self.studies.is_empty()
    }

    /// The token may be forged, so it takes no room until it has been [accepted](Self::on_accepted).
    pub(crate) fn on_sighting(&mut self, sighting: &Sighting, now: Duration) -> Advice {
        let now = self.clock.advance(now);
        let has_room = self.studies.len() < MAX_TOPICS;
        let (latest, wants_sample) = match self.studies.get_mut(&sighting.topic) {
            None => (None, has_room),
            Some(study) => {
                study.on_token(sighting.fit, now);
                let latest = study.dictionaries().next().cloned();
                (latest, study.round().is_some_and(|round| round.wants(sighting.fingerprint)))
            }
        };
        Advice {
            latest,
            wants_sample: wants_sample && self.sample_bytes < MAX_SAMPLE_BYTES,
            newly_learned: core::mem::take(&mut self.uncounted),
        }
    }

    /// Tells whether there is training to do.
    pub(crate) fn on_accepted(&mut self, topic: Topic, specimen: Specimen) -> bool {
        let now = self.clock.now();
        let has_room = self.studies.len() < MAX_TOPICS || self.studies.contains_key(&topic);
        if !has_room || self.sample_bytes >= MAX_SAMPLE_BYTES {
            return false;
        }
        let study = self.studies.entry(topic).or_insert_with(|| Study::new(now));
        if let Some(round) = study.round() {
            let before = round.bytes();
            round.add(specimen);
            self.sample_bytes += round.bytes() - before;
        }
        study.is_due(now)
    }
}

const MAX_TOPICS: usize = 128;
const MAX_SAMPLE_BYTES: usize = 4 << 20;
