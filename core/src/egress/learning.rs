//! A request's part in learning: its tokens may be sampled, and it may carry a lesson.

use alloc::vec::Vec;
use core::time::Duration;

use super::{compress::Compressed, packer::Packing, reliance::Reliance};
use crate::dictionary::Dictionary;
use crate::learn::{Advice, Course, Unsigned};
use crate::wire::answer::{Answer, Keeping, Progress};
use crate::wire::offer::{Lesson, Offer};
use crate::wire::{header, name::Name, span::Sizes};
use crate::{host::EgressHost, metrics::Total, packed::frame::Decoded, retry};

/// What the response to a request has to settle.
#[derive(Default)]
pub(super) struct Learning {
    epoch: u32,
    /// The course of a token that a learned dictionary packed.
    used: Option<Course>,
    samples: Vec<(Course, Unsigned)>,
    calls: Vec<Call>,
}

/// A token that may bring its course further.
struct Call {
    course: Course,
    sent: Duration,
    /// The dictionary of the lesson that it carries, and whether that has a piece of it.
    lesson: Option<(Name, bool)>,
}

impl Learning {
    /// With a lesson, if one is due and the request can carry it. Under `observe_only` none is sent,
    /// and each that would be counts as taken.
    pub(super) fn start(
        compressed: &Compressed<'_>,
        epoch: u32,
        is_observed: bool,
        host: &impl EgressHost,
    ) -> (Self, Option<Offer>) {
        let (mut learning, mut lesson) = (Self { epoch, ..Self::default() }, None);
        for (token, packing, advice) in compressed.advised() {
            learning.watch(token, packing, advice, host);
            if advice.is_active {
                // The learner is let go of meanwhile, so that other workers need not wait for this.
                let trial = trial(token, packing, advice);
                let room = room(compressed).filter(|_| lesson.is_none());
                let due =
                    host.learner().and_then(|mut it| it.teach(advice, trial, room, is_observed));
                let about = due.as_ref().map(|it| (it.dictionary, it.piece.is_some()));
                learning.calls.push(Call {
                    course: advice.course,
                    sent: advice.now,
                    lesson: about,
                });
                lesson = lesson.or(due);
            }
        }
        if learning.used.is_some() && !is_observed {
            host.count(Total::PackedWithLearned.into(), 1);
        }
        let text = lesson.map(Lesson::into_text);
        let text = text.inspect(|text| host.count(Total::LessonBytes.into(), text.len() as u64));
        (learning, text.map(Offer::Lesson))
    }

    /// The answer may refuse the request for a dictionary that was promised.
    pub(super) fn heed_miss(
        &self,
        answer: &Answer,
        reliance: &mut Reliance,
        now: Duration,
        host: &impl EgressHost,
    ) {
        let Some(course) = self.used.filter(|_| answer.keeping == Some(Keeping::Untaught)) else {
            return;
        };
        host.count(Total::LearnedMissed.into(), 1);
        if reliance.epoch == self.epoch {
            host.learner().into_iter().for_each(|mut learner| learner.on_miss(course));
        }
        reliance.on_miss(self.epoch, now);
    }

    /// With no `receipt`, it may not be the pupil that replied.
    pub(super) fn settle(
        self,
        receipt: Option<&Answer>,
        built_in: &Dictionary,
        host: &impl EgressHost,
    ) {
        let matters = !(self.calls.is_empty() && self.samples.is_empty());
        let is_accepted = matters && receipt.is_some() && retry::is_success(host);
        let progress = receipt.and_then(|receipt| receipt.progress);
        for &Call { course, sent, lesson } in &self.calls {
            let taken = lesson.map(|(name, _)| (name, progress));
            host.learner()
                .into_iter()
                .for_each(|mut it| it.on_answer(course, sent, taken, is_accepted));
            if matches!((lesson, progress), (Some((_, true)), Some(Progress::Holds(_)))) {
                host.count(Total::Taught.into(), 1);
            }
        }
        if is_accepted {
            self.hand_in_samples(built_in, host);
        }
    }

    /// The same under `observe_only`, where no receipt is expected.
    pub(super) fn settle_observed(self, built_in: &Dictionary, host: &impl EgressHost) {
        if !self.samples.is_empty() && retry::is_success(host) {
            self.hand_in_samples(built_in, host);
        }
    }

    fn hand_in_samples(self, built_in: &Dictionary, host: &impl EgressHost) {
        for (course, sample) in self.samples {
            let accept = |specimen| host.learner().map(|mut it| it.on_accepted(course, specimen));
            sample.read(built_in).and_then(accept);
            host.wake_trainer();
        }
    }

    fn watch(&mut self, token: &[u8], packing: &Packing, advice: &Advice, host: &impl EgressHost) {
        if advice.newly_learned > 0 {
            host.count(Total::Learned.into(), advice.newly_learned);
        }
        if let Some(learned) = &advice.promised {
            self.used = Some(advice.course);
            let sizes = Sizes { whole: token.len(), compressed: packing.frame_len };
            let learner = packing.is_new.then(|| host.learner()).flatten();
            learner.into_iter().for_each(|mut it| it.on_packed(advice.course, learned.name, sizes));
        }
        let sample = advice.wants_sample.then(|| Unsigned::new(token)).flatten();
        self.samples.extend(sample.map(|sample| (advice.course, sample)));
    }
}

/// How many characters of a dictionary the request can carry.
///
/// It stays shorter than it came, so it passes any limit that it would have passed.
fn room(compressed: &Compressed<'_>) -> Option<usize> {
    let saved = compressed.sizes.whole.saturating_sub(compressed.sizes.compressed);
    let (count, bytes) = header::size(compressed.job.request);
    let free = saved.min((MAX_REQUEST_LEN + saved).checked_sub(bytes + 4 * count)?);
    let room = free.checked_sub(Lesson::OVERHEAD + SIDE_HEADER_OVERHEAD)?;
    (room >= SHORTEST_PIECE && compressed.can_carry_lesson()).then_some(room.min(LONGEST_PIECE))
}

/// The bytes of a token as it is sent, and as the candidate packs it.
fn trial(token: &[u8], packing: &Packing, advice: &Advice) -> Option<[usize; 2]> {
    let candidate = advice.candidate.as_ref()?;
    Some([packing.frame_len, Decoded::parse(token).ok()?.to_learned_frame(candidate).len()])
}

/// nginx fills four buffers of 8 KiB line by line, so only half of that is sure to fit.
const MAX_REQUEST_LEN: usize = 15 << 10;
const SIDE_HEADER_OVERHEAD: usize = 16;
const SHORTEST_PIECE: usize = 24;
const LONGEST_PIECE: usize = 6 << 10;
