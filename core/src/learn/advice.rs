//! What requests ask of a learner and tell it, in the order in which they do.

use alloc::sync::Arc;
use core::{mem, time::Duration};

use super::topic::{Course, Origin, Pupil};
use super::{learner::Learner, mail::Letter, specimen::Specimen, upload::Due};
use crate::wire::offer::{Lesson, Piece};
use crate::wire::{answer::Progress, name::Name, span::Sizes};
use crate::{dictionary::Learned, jws::fingerprint};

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
    /// The token may be forged, so it takes no room until it has been [accepted](Self::on_accepted).
    pub(crate) fn advise(
        &mut self,
        token: &[u8],
        origin: Origin,
        pupil: Pupil,
        reading: Duration,
    ) -> Advice {
        let course = pupil.course(origin, self.exclusions);
        let now = self.seat.clock.advance_unless_overtaken(reading);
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
        let Some(known) = self.uploads.get(course) else { return advice };
        known.calls_unheard = known.calls_unheard.saturating_add(1);
        let mut upload = known.upload;
        if let Some((learned, line)) = topic.latest()
            && upload.is_active(line, known.calls_unheard, now)
        {
            upload = known.refresh(course, &self.shared);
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
            if is_observed {
                upload.assume_taught();
                return None;
            }
            upload.lesson(room?, now)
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
        course: Course,
        sent: Duration,
        lesson: Option<(Name, Option<Progress>)>,
        is_accepted: bool,
    ) {
        let was_cleared = self.uploads.get(course).is_some_and(|known| known.upload.is_cleared);
        if lesson.is_none() && (was_cleared || !is_accepted) {
            return;
        }
        self.uploads.change(course, &self.shared, |upload| {
            upload.is_cleared |= is_accepted;
            if let Some((name, progress)) = lesson {
                upload.on_lesson_over(name, progress, sent);
            }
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
        let letter = Letter::Sample { topic: course.topic, excluded_claims, specimen, slipped };
        match &mut self.leader {
            // At once, since it reads no mail while it trains.
            Some(leader) => leader.read([letter], self.seat.clock.now()),
            None => self.outbox.add(letter),
        }
    }
}

fn sample_mark(fingerprint: u64, course: Course) -> (usize, u32) {
    let hash = fingerprint ^ course.topic.0;
    (usize::from((hash >> 32) as u8), hash as u32)
}
