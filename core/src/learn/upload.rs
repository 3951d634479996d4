//! Uploads one topic's dictionary to one pupil, lesson by lesson, where that will repay its bytes.
//!
//! Any request for that pupil can carry the next lesson, on any connection of any worker.

use core::time::Duration;

use serde::{Deserialize, Serialize};

use super::board::Line;
use crate::wire::{answer::Progress, name::Name, offer::Lesson};

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub(super) struct Upload {
    pub(super) calls: u32,
    pub(super) promise: Option<Promise>,
    candidate: Option<Candidate>,
    /// The receiver has accepted a call since the last lesson.
    pub(super) is_cleared: bool,
    next_lesson: Duration,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
pub(super) struct Promise {
    name: Name,
    renewal: Duration,
    until: Duration,
}

/// A newer dictionary than the promised one.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
struct Candidate {
    line: Line,
    trials: u32,
    /// The bytes of the tokens in those trials as they were sent, and as it would have packed them.
    sent_bytes: u32,
    its_bytes: u32,
    /// How much of it the receiver has, once it has said.
    offset: Option<usize>,
    /// Characters of it that have been sent.
    taught: usize,
}

/// A lesson, short of its text.
pub(super) enum Due {
    Question(Name),
    Piece { line: Line, offset: usize, len: usize },
}

impl Upload {
    pub(super) fn promised(&self, now: Duration) -> Option<Name> {
        self.promise.filter(|promise| now < promise.until).map(|promise| promise.name)
    }

    /// Whether a call might change more than the count. If not, the other workers need not hear of it.
    pub(super) fn is_active(&self, latest: Line, calls_unheard: u32, now: Duration) -> bool {
        let is_held_back = self.next_lesson.saturating_sub(now) > PATIENCE;
        let is_renewal_due = self.promise.is_some_and(|promise| now >= promise.renewal);
        let has_news = match self.candidate.filter(|candidate| candidate.line == latest) {
            _ if self.promised(now) == Some(latest.name) => false,
            Some(candidate)
                if candidate.trials >= FIRST_TRIALS && !candidate.repays(self.calls) =>
            {
                calls_unheard >= (self.calls / 8).min(TRIAL_EVERY)
            }
            _ => true,
        };
        !is_held_back && (has_news || is_renewal_due)
    }

    pub(super) fn wants_trial(&self, latest: Line, now: Duration) -> bool {
        let is_proved = |it: Candidate| {
            it.line == latest
                && (it.taught > 0 || it.trials >= FIRST_TRIALS && it.repays(self.calls))
        };
        self.promised(now) != Some(latest.name) && !self.candidate.is_some_and(is_proved)
    }

    /// `trial` is the bytes of this call's token as it is sent, and as the `latest` packs it.
    pub(super) fn on_call(&mut self, latest: Line, trial: Option<[usize; 2]>, now: Duration) {
        self.promise.take_if(|promise| now >= promise.until);
        self.candidate.take_if(|candidate| candidate.line != latest);
        if self.promised(now) != Some(latest.name) {
            let new = Candidate { line: latest, ..Candidate::default() };
            let candidate = self.candidate.get_or_insert(new);
            trial.into_iter().for_each(|trial| candidate.add_trial(trial));
        }
    }

    /// The lesson that is due, for a request with `room` for this many characters.
    pub(super) fn lesson(&mut self, room: usize, now: Duration) -> Option<Due> {
        if !self.is_cleared || now < self.next_lesson {
            return None;
        }
        let due = match self.candidate.as_mut().filter(|candidate| candidate.repays(self.calls)) {
            Some(candidate) => candidate.next(room),
            None => Due::Question(self.promise.filter(|promise| now >= promise.renewal)?.name),
        };
        (self.is_cleared, self.next_lesson) = (false, now.saturating_add(PATIENCE));
        Some(due)
    }

    /// Takes a dictionary that would repay its lessons for promised.
    pub(super) fn assume_taught(&mut self) {
        if let Some(Candidate { line, .. }) = self.candidate.take_if(|it| it.repays(self.calls)) {
            let never = Duration::MAX;
            self.promise = Some(Promise { name: line.name, renewal: never, until: never });
        }
    }

    /// `progress` is `None` if the receiver did not take the lesson, as when it refused the call.
    pub(super) fn on_lesson_over(
        &mut self,
        name: Name,
        progress: Option<Progress>,
        sent: Duration,
    ) {
        self.next_lesson = sent;
        let candidate = self.candidate.as_mut().filter(|it| it.line.name == name);
        let has_patience = |it: &Candidate| it.taught / MAX_REPEATS <= it.line.len;
        match (progress, candidate) {
            (Some(Progress::Holds(time)), _) => {
                // Counted from the sending, and with a quarter to spare for the way there.
                let [renewal, until] =
                    [2, 3].map(|quarters| sent.saturating_add(time * quarters / 4));
                self.promise = Some(Promise { name, renewal, until });
                self.candidate.take_if(|it| it.line.name == name);
            }
            (Some(Progress::Has(offset)), Some(candidate)) if has_patience(candidate) => {
                candidate.offset = Some(offset);
            }
            // It has lost what it promised, or there is a newer dictionary by now.
            (Some(Progress::Has(_)), None) => drop(self.promise.take_if(|it| it.name == name)),
            (None, None) => {}
            (None, Some(candidate)) if has_patience(candidate) => {}
            _ => (self.candidate, self.next_lesson) = (None, sent.saturating_add(AFTER_FAILURE)),
        }
    }
}

impl Candidate {
    fn add_trial(&mut self, [sent_bytes, its_bytes]: [usize; 2]) {
        // Older trials fade.
        let share = if self.trials >= MAX_TRIALS { 2 } else { 1 };
        self.trials = self.trials / share + 1;
        self.sent_bytes = (self.sent_bytes / share).saturating_add(sent_bytes as u32);
        self.its_bytes = (self.its_bytes / share).saturating_add(its_bytes as u32);
    }

    /// A large gain may take twice the calls that the pupil has had to repay its lessons. A small one
    /// is less certain, and must do so in half.
    fn repays(&self, calls: u32) -> bool {
        let gain = u128::from(self.sent_bytes.saturating_sub(self.its_bytes));
        let is_large = gain * 10 >= self.sent_bytes.into();
        let horizon = if is_large { u128::from(calls) * 2 } else { u128::from(calls) / 2 };
        let cost =
            (self.line.len as u128 + 2 * Lesson::OVERHEAD as u128) * u128::from(self.trials.max(1));
        self.taught > 0 || calls >= FEWEST_CALLS && gain * horizon >= cost
    }

    /// It first asks how much the receiver has: another caller may have learned the very same.
    fn next(&mut self, room: usize) -> Due {
        let Some(offset) = self.offset else { return Due::Question(self.line.name) };
        let len = self.line.len.saturating_sub(offset).min(room);
        self.taught = self.taught.saturating_add(len.max(Lesson::OVERHEAD));
        Due::Piece { line: self.line, offset, len }
    }
}

/// Fewer would not even repay the question.
const FEWEST_CALLS: u32 = 3;
const FIRST_TRIALS: u32 = 8;
const TRIAL_EVERY: u32 = 32;
const MAX_TRIALS: u32 = 64;
/// How long a lesson's answer is waited for, since its call may be a quiet stream.
const PATIENCE: Duration = Duration::from_secs(2);
/// How many times over a line is sent to a receiver that never has it all.
const MAX_REPEATS: usize = 3;
const AFTER_FAILURE: Duration = Duration::from_secs(120);
