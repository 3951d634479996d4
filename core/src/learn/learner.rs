//! One learner: what requests ask of it, and the work that it hands to its host.

use alloc::{boxed::Box, string::String, sync::Arc, vec::Vec};
use core::{mem, time::Duration};

use xxhash_rust::xxh64::xxh64;

use super::mail::{self, Letter, Outbox};
use super::topic::{Course, Origin, Pupil};
use super::training::{Outcome, Trained, Training};
use super::{board::Board, leader::Leader, roster::Seat, shelf::Shelf, specimen::Specimen};
use super::{upload::Due, uploads::Uploads};
use crate::shared::{Shared, SharedData};
use crate::wire::offer::{Lesson, Piece};
use crate::wire::{answer::Progress, name::Name, span::Sizes};
use crate::{config::Config, dictionary::Learned, jws::fingerprint};

/// Learns dictionaries and knows who has been taught them, for any number of
/// [`Egress`](crate::Egress)es that have the same configuration.
///
/// Its host does the training, away from requests: it takes the [next](Self::next_training) one,
/// [steps](Training::step) through it, and hands the result [back](Self::adopt).
pub struct Learner {
    excluded_claims: Vec<String>,
    /// Their hash.
    exclusions: u64,
    shared: Shared,
    seat: Seat,
    leader: Option<Leader>,
    shelf: Shelf,
    uploads: Uploads,
    outbox: Outbox,
    /// Hashes of the tokens that it has sampled since it last `reported`.
    sampled: [u32; 256],
    reported: Duration,
    /// Dictionaries learned since a request last came by to count them.
    uncounted: u64,
}

/// What the learner has to say of a token that is about to be packed.
pub(crate) struct Advice {
    pub(crate) course: Course,
    /// On the clock that all learners go by.
    pub(crate) now: Duration,
    /// What the pupil has promised to hold.
    pub(crate) promised: Option<Arc<Learned>>,
    /// The call may bring the course further.
    pub(crate) is_active: bool,
    /// A newer dictionary, to try on this token.
    pub(crate) candidate: Option<Arc<Learned>>,
    pub(crate) wants_sample: bool,
    pub(crate) newly_learned: u64,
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
        let now = self.seat.renew(&self.shared, self.shelf.bytes() + self.uploads.bytes(), reading);
        self.shelf.sweep(now);
        if now.abs_diff(self.reported) >= REPORT_EVERY {
            (self.sampled, self.reported) = ([0; 256], now);
            self.shelf.in_use().for_each(|topic| self.outbox.add(Letter::InUse(topic)));
        }
        if self.seat.leads {
            let leader = self.leader.get_or_insert_with(|| Leader::new(&self.shared, now));
            let letters = mail::receive(&self.shared).into_iter().chain(self.outbox.take());
            leader.tend(letters, &self.shared, now);
        } else {
            self.leader = None;
            self.outbox.send(&self.shared);
        }
        self.uploads.keep_within(self.seat.limit / 4);
        let limit = self.seat.limit.saturating_sub(self.uploads.bytes());
        if let Some((topic, line)) = self.shelf.update(Board::read(&self.shared), limit, now) {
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

    /// The token may be forged, so it takes no room until it has been [accepted](Self::on_accepted).
    pub(crate) fn advise(
        &mut self,
        token: &[u8],
        origin: Origin,
        pupil: Pupil,
        reading: Duration,
    ) -> Advice {
        let (course, now) =
            (pupil.course(origin, self.exclusions), self.seat.clock.advance(reading));
        let mut advice = Advice {
            course,
            now,
            promised: None,
            is_active: false,
            candidate: None,
            wants_sample: self.shelf.has_room_for_topics(),
            newly_learned: mem::take(&mut self.uncounted),
        };
        let Some(topic) = self.shelf.get(course.topic) else { return advice };
        topic.on_token(now);
        advice.wants_sample = topic.wants_samples && {
            let (slot, mark) = sample_mark(fingerprint(token, 0), course);
            self.sampled.get(slot) != Some(&mark)
        };
        let Some(copy) = self.uploads.get(course) else { return advice };
        copy.calls_unheard = copy.calls_unheard.saturating_add(1);
        let mut upload = copy.upload;
        if let Some((learned, line)) = topic.latest()
            && upload.is_active(line, copy.calls_unheard, now)
        {
            upload = self.uploads.change(course, &self.shared, |upload| *upload).unwrap_or(upload);
            advice.candidate = upload.wants_trial(line, now).then(|| Arc::clone(learned));
            advice.is_active = true;
        }
        advice.promised = upload.promised(now).and_then(|name| topic.find(name)).cloned();
        advice
    }

    /// The dictionary of this name has packed a new token.
    pub(crate) fn on_packed(&mut self, course: Course, name: Name, sizes: Sizes) {
        self.shelf.get(course.topic).into_iter().for_each(|topic| topic.on_packed(name, sizes));
    }

    /// Gives the lesson that is due, if the request has `room` for one. `trial` is the bytes of its
    /// token as it is sent, and as the candidate packs it.
    pub(crate) fn teach(
        &mut self,
        advice: &Advice,
        trial: Option<[usize; 2]>,
        room: Option<usize>,
        is_observed: bool,
    ) -> Option<Lesson> {
        let (&Advice { course, now, .. }, shared) = (advice, &self.shared);
        let (learned, latest) = self.shelf.get(course.topic)?.latest()?;
        let trial = trial.filter(|_| advice.candidate.iter().any(|it| Arc::ptr_eq(it, learned)));
        let due = self.uploads.change(course, shared, |upload| {
            upload.on_call(latest, trial, now);
            is_observed.then(|| upload.assume_taught());
            upload.lesson(room.filter(|_| !is_observed)?, now)
        });
        Some(match due?? {
            Due::Question(dictionary) => Lesson { dictionary, piece: None },
            Due::Piece { line, offset, len } => {
                let text = line.load(shared)?.into_iter().skip(offset).take(len).collect();
                let piece = Some(Piece { offset, line_len: line.len, text });
                Lesson { dictionary: line.name, piece }
            }
        })
    }

    /// The pupil has answered an [active](Advice::is_active) call, which may have had a lesson.
    pub(crate) fn on_answer(
        &mut self,
        (course, sent): (Course, Duration),
        lesson: Option<(Name, Option<Progress>)>,
        is_accepted: bool,
    ) {
        self.uploads.change(course, &self.shared, |upload| {
            upload.is_cleared |= is_accepted;
            lesson
                .into_iter()
                .for_each(|(name, progress)| upload.on_lesson_over(name, progress, sent));
        });
    }

    /// The pupil of this course has lost a dictionary.
    pub(crate) fn on_miss(&mut self, course: Course) {
        self.uploads.forget(course, &self.shared);
    }

    /// The host should then be woken.
    pub(crate) fn on_accepted(&mut self, course: Course, specimen: Specimen) {
        let Some(topic) = self.shelf.get_or_add(course.topic, self.seat.clock.now()) else {
            return;
        };
        let (slot, mark) = sample_mark(specimen.fingerprint, course);
        self.sampled.get_mut(slot).into_iter().for_each(|slot| *slot = mark);
        let (excluded_claims, slipped) = (self.excluded_claims.clone(), topic.slipped());
        self.outbox.add(Letter::Sample { topic: course.topic, excluded_claims, specimen, slipped });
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
        self.leader = None;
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

fn sample_mark(fingerprint: u64, course: Course) -> (usize, u32) {
    let hash = fingerprint ^ course.topic.0;
    (usize::from((hash >> 32) as u8), hash as u32)
}

const REPORT_EVERY: Duration = Duration::from_secs(10);
