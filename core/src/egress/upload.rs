//! Uploads one topic's dictionary over one connection, lesson by lesson, where that will repay its
//! bytes.

use alloc::sync::{Arc, Weak};
use core::time::Duration;

use crate::dictionary::Learned;
use crate::wire::answer::Progress;
use crate::wire::offer::{Lesson, Piece};

/// It keeps no dictionary alive: that is for the learner, whose memory is bounded.
#[derive(Default)]
pub(super) struct Upload {
    calls: u32,
    promise: Option<Promise>,
    candidate: Option<Candidate>,
    /// The receiver has accepted a call since the last lesson.
    pub(super) is_cleared: bool,
    next_lesson: Duration,
}

struct Promise {
    learned: Weak<Learned>,
    renewal: Duration,
    until: Duration,
}

/// A newer dictionary than the promised one.
#[derive(Default)]
struct Candidate {
    learned: Weak<Learned>,
    trials: usize,
    /// The bytes of the tokens in those trials as they were sent, and as it would have packed them.
    sent_bytes: usize,
    its_bytes: usize,
    /// How much of it the receiver has, once it has said.
    offset: Option<usize>,
    /// Characters of it that have been sent.
    taught: usize,
}

impl Upload {
    pub(super) fn promised(&self, now: Duration) -> Option<Arc<Learned>> {
        self.promise.as_ref().filter(|promise| now < promise.until)?.learned.upgrade()
    }

    /// `trial` gives the bytes of this call's token as it is sent, and as a dictionary packs it.
    pub(super) fn on_call(
        &mut self,
        latest: Option<&Arc<Learned>>,
        trial: impl FnOnce(&Learned) -> (usize, usize),
        now: Duration,
    ) {
        self.calls = self.calls.saturating_add(1);
        let Some(latest) = latest else { return };
        if self.promised(now).is_some_and(|promised| Arc::ptr_eq(&promised, latest)) {
            self.candidate = None;
            return;
        }
        // One that is half taught is finished first.
        self.candidate.take_if(|candidate| {
            let is_under_way = candidate.taught > 0 && candidate.learned.strong_count() > 0;
            !is_under_way && !is(&candidate.learned, latest)
        });
        let new = || Candidate { learned: Arc::downgrade(latest), ..Candidate::default() };
        let candidate = self.candidate.get_or_insert_with(new);
        let is_trial_due =
            candidate.trials < FIRST_TRIALS || self.calls.is_multiple_of(TRIAL_EVERY);
        if is_trial_due && is(&candidate.learned, latest) {
            candidate.add_trial(trial(latest));
        }
    }

    /// The lesson that is due, if there is `room` for one, and its dictionary.
    pub(super) fn lesson(
        &mut self,
        room: impl FnOnce() -> Option<usize>,
        now: Duration,
    ) -> Option<(Lesson, Arc<Learned>)> {
        if !self.is_cleared || now < self.next_lesson {
            return None;
        }
        let worthwhile = self.candidate.as_mut().filter(|candidate| candidate.repays(self.calls));
        let (piece, learned) = match worthwhile {
            Some(candidate) => {
                let learned = candidate.learned.upgrade()?;
                (candidate.next_piece(learned.dictionary.line(), room()?), learned)
            }
            None => {
                self.promise.as_ref().filter(|promise| now >= promise.renewal)?;
                room()?;
                (None, self.promised(now)?)
            }
        };
        (self.is_cleared, self.next_lesson) = (false, now.saturating_add(PATIENCE));
        Some((Lesson { dictionary: learned.name, piece }, learned))
    }

    /// Takes a dictionary that would repay its lessons for promised.
    pub(super) fn assume_taught(&mut self) {
        if let Some(Candidate { learned, .. }) = self.candidate.take_if(|it| it.repays(self.calls))
        {
            self.promise = Some(Promise { learned, renewal: Duration::MAX, until: Duration::MAX });
        }
    }

    /// `progress` is `None` if the receiver did not take the lesson, as when it refused the call.
    pub(super) fn on_lesson_over(
        &mut self,
        learned: &Arc<Learned>,
        progress: Option<Progress>,
        sent: Duration,
    ) {
        self.next_lesson = sent;
        let candidate = self.candidate.as_mut().filter(|it| is(&it.learned, learned));
        let most = MAX_REPEATS * learned.dictionary.line().len();
        match (progress, candidate) {
            (Some(Progress::Holds(time)), _) => {
                // Counted from the sending, and with a quarter to spare for the way there.
                let [renewal, until] =
                    [2, 3].map(|quarters| sent.saturating_add(time * quarters / 4));
                self.promise = Some(Promise { learned: Arc::downgrade(learned), renewal, until });
                self.candidate.take_if(|it| is(&it.learned, learned));
            }
            (Some(Progress::Has(offset)), Some(candidate)) if candidate.taught <= most => {
                candidate.offset = Some(offset);
            }
            (None, None) => {}
            (None, Some(candidate)) if candidate.taught <= most => {}
            _ => (self.candidate, self.next_lesson) = (None, sent.saturating_add(AFTER_FAILURE)),
        }
    }

    /// The far end may be another by now.
    pub(super) fn forget_receiver(&mut self) {
        *self = Self { calls: self.calls, ..Self::default() };
    }

    pub(super) fn is_over(&self) -> bool {
        let promised = self.promise.iter().map(|promise| &promise.learned);
        let mut all = promised.chain(self.candidate.iter().map(|candidate| &candidate.learned));
        all.all(|learned| learned.strong_count() == 0)
    }
}

impl Candidate {
    fn add_trial(&mut self, (sent_bytes, its_bytes): (usize, usize)) {
        // Older trials fade.
        let share = if self.trials == MAX_TRIALS { 2 } else { 1 };
        self.trials = self.trials / share + 1;
        self.sent_bytes = self.sent_bytes / share + sent_bytes;
        self.its_bytes = self.its_bytes / share + its_bytes;
    }

    /// A large gain may take twice the calls that the connection has carried to repay its lessons.
    /// A small one is less certain, and must do so in half.
    fn repays(&self, calls: u32) -> bool {
        let Some(learned) = self.learned.upgrade() else { return false };
        let gain = self.sent_bytes.saturating_sub(self.its_bytes);
        let horizon =
            if gain * 10 >= self.sent_bytes { u64::from(calls) * 2 } else { u64::from(calls) / 2 };
        let cost = (learned.dictionary.line().len() + 2 * Lesson::OVERHEAD) * self.trials.max(1);
        self.taught > 0 || calls >= FEWEST_CALLS && gain as u64 * horizon >= cost as u64
    }

    /// `None` asks how much the receiver has: it may know the dictionary from another connection.
    fn next_piece(&mut self, line: &str, room: usize) -> Option<Piece> {
        let offset = self.offset?;
        let rest = line.as_bytes().get(offset..).unwrap_or_default();
        let text = rest.get(..room).unwrap_or(rest).to_vec();
        self.taught += text.len().max(Lesson::OVERHEAD);
        Some(Piece { offset, line_len: line.len(), text })
    }
}

fn is(weak: &Weak<Learned>, strong: &Arc<Learned>) -> bool {
    weak.as_ptr() == Arc::as_ptr(strong)
}

/// A shorter connection would not even repay the question.
const FEWEST_CALLS: u32 = 3;
const FIRST_TRIALS: usize = 8;
const TRIAL_EVERY: u32 = 32;
const MAX_TRIALS: usize = 64;
/// How long a lesson's answer is waited for, since its call may be a quiet stream.
const PATIENCE: Duration = Duration::from_secs(2);
/// How many times over a line is sent to a receiver that never has it all.
const MAX_REPEATS: usize = 3;
const AFTER_FAILURE: Duration = Duration::from_secs(120);
