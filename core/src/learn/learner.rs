//! The topics that a caller learns, and the training that they are due.

use alloc::{collections::BTreeMap, string::String, sync::Arc, vec::Vec};
use core::time::Duration;

use super::round::Specimen;
use super::topic::{Topic, TopicId};
use super::training::{Trained, Training};
use crate::time::{Allowance, SteadyClock};
use crate::wire::{name::Name, offer::Lesson, span::Sizes};
use crate::{config::Config, dictionary::Learned, jws::fingerprint, train::Trainer};

/// Gathers samples and keeps the dictionaries learned from them, for any number of
/// [`Egress`](crate::Egress)es that have the same configuration.
///
/// Its host does the training, away from requests: it takes the [next](Self::next_training) one,
/// [steps](Training::step) through it, and hands the result [back](Self::adopt).
pub struct Learner {
    excluded_claims: Vec<String>,
    topics: BTreeMap<TopicId, Topic>,
    sample_bytes: usize,
    trainings: Allowance<32, 1>,
    clock: SteadyClock,
    /// Dictionaries learned since a request last came by to count them.
    uncounted: u64,
}

/// What the learner has to say of a token that has just been packed.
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
            topics: BTreeMap::new(),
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
        self.topics.retain(|_, topic| topic.sweep(now));
        let due = self.topics.iter_mut().find(|(_, topic)| topic.is_due(now));
        let training = due.filter(|_| self.trainings.is_left(now)).map(|(&id, topic)| {
            self.trainings.spend(now);
            let trainer = Trainer::new().max_bytes(Lesson::MAX_LINE_LEN);
            let mut trainer = trainer.exclude_claims(&self.excluded_claims);
            trainer.hides_personal_claims = true;
            let in_use = topic.dictionaries().cloned().collect();
            Training::new(id, trainer, topic.take_specimens(now), in_use)
        });
        self.sample_bytes = self.topics.values().flat_map(|it| &it.round).map(|it| it.bytes).sum();
        training
    }

    /// Takes in the result of a training.
    pub fn adopt(&mut self, Trained { topic: id, learned, sizes }: Trained) {
        if let Some(topic) = self.topics.get_mut(&id) {
            self.uncounted += u64::from(learned.is_some());
            topic.on_trained(learned, &sizes);
        }
    }

    /// Whether it holds neither samples nor dictionaries.
    pub fn is_idle(&self) -> bool {
        self.topics.is_empty()
    }

    /// The token may be forged, so it takes no room until it has been [accepted](Self::on_accepted).
    /// `fit` tells which learned dictionary packed it and how well, if it is a new token.
    pub(crate) fn on_token(
        &mut self,
        id: TopicId,
        token: &[u8],
        fit: Option<(Name, Sizes)>,
        now: Duration,
    ) -> Advice {
        let now = self.clock.advance(now);
        let has_room = self.topics.len() < MAX_TOPICS;
        let (latest, wants_sample) = match self.topics.get_mut(&id) {
            None => (None, has_room),
            Some(topic) => {
                topic.on_token(fit, now);
                let latest = topic.dictionaries().next().cloned();
                (latest, topic.round.iter().any(|round| round.wants(fingerprint(token, 0))))
            }
        };
        Advice {
            latest,
            wants_sample: wants_sample && self.sample_bytes < MAX_SAMPLE_BYTES,
            newly_learned: core::mem::take(&mut self.uncounted),
        }
    }

    /// Tells whether there is training to do.
    pub(crate) fn on_accepted(&mut self, id: TopicId, specimen: Specimen) -> bool {
        let now = self.clock.now();
        let has_room = self.topics.len() < MAX_TOPICS || self.topics.contains_key(&id);
        if !has_room || self.sample_bytes >= MAX_SAMPLE_BYTES {
            return false;
        }
        let topic = self.topics.entry(id).or_insert_with(|| Topic::new(now));
        if let Some(round) = &mut topic.round {
            let before = round.bytes;
            round.add(specimen);
            self.sample_bytes += round.bytes - before;
        }
        topic.is_due(now)
    }
}

const MAX_TOPICS: usize = 128;
const MAX_SAMPLE_BYTES: usize = 4 << 20;
