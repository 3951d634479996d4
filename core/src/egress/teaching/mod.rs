//! A request's part in learning: its tokens may be sampled, and it may carry a lesson.
//!
//! Nothing here can make a token decode with another dictionary than the one that packed it. A
//! frame names its dictionary by hash, so whatever is wrong in these tables costs a miss at most.

mod course;
mod pupil;

use alloc::{sync::Arc, vec::Vec};
use core::{fmt, time::Duration};

use self::course::Course;
pub(super) use self::pupil::Pupil;
use super::{fingerprint, stock::Packing};
use crate::{
    Header,
    dictionary::Learned,
    host::{Counter, EgressHost, Total},
    learn::{Sighting, Sizes, Specimen, Topic},
    packed::frame::Decoded,
    wire::{Answer, Keeping, Lesson, Progress, status::Response},
};

/// What the response to a request has to settle.
pub(super) struct Homework {
    sent: Duration,
    epoch: u32,
    /// Tokens of which it matters whether the receiver accepts them.
    watched: Vec<(Topic, Option<Unsigned>)>,
    lesson: Option<LessonSent>,
    pub(super) has_used_learned: bool,
}

/// A token up to its signature.
struct Unsigned {
    text: Vec<u8>,
    token_len: usize,
    fingerprint: u64,
}

struct LessonSent {
    topic: Topic,
    learned: Arc<Learned>,
    has_piece: bool,
}

impl Homework {
    /// `room` tells how much there is for a lesson's text, if the request can carry one.
    pub(super) fn set(
        pupil: &mut Pupil,
        tokens: &[(&[u8], Packing)],
        room: impl Fn() -> Option<usize>,
        now: Duration,
        host: &impl EgressHost,
    ) -> (Self, Option<Lesson>) {
        let mut homework = Self {
            sent: now,
            epoch: pupil.reliance().epoch(),
            watched: Vec::new(),
            lesson: None,
            has_used_learned: tokens.iter().any(|(_, packing)| packing.learned.is_some()),
        };
        let (mut lesson, is_paused) = (None, pupil.reliance().is_paused(now));
        for (token, packing) in tokens {
            let topic = pupil.topic(packing.origin);
            let Some((latest, unsigned)) = consult(topic, token, packing, now, host) else { break };
            let mut is_watched = unsigned.is_some();
            if !is_paused
                && (is_watched || latest.is_some())
                && let Some(course) = pupil.enrol(topic)
            {
                course.on_call(latest.as_ref(), |learned| trial(token, packing, learned), now);
                let due = lesson.is_none().then(|| course.lesson(&room, now)).flatten();
                if let Some((due, learned)) = due {
                    homework.lesson =
                        Some(LessonSent { topic, learned, has_piece: due.piece.is_some() });
                    lesson = Some(due);
                }
                is_watched |= !course.is_cleared();
            }
            homework.watched.extend(is_watched.then_some((topic, unsigned)));
        }
        (homework, lesson)
    }

    /// For `observe_only`, which sends no lesson: each that would be sent counts as taken.
    pub(super) fn observe(
        pupil: &mut Pupil,
        tokens: &[(&[u8], Packing)],
        now: Duration,
        host: &impl EgressHost,
    ) -> Self {
        let (homework, _) = Self::set(pupil, tokens, || None, now, host);
        pupil.assume_taught();
        homework
    }

    pub(super) fn settle(self, pupil: &mut Pupil, answer: Option<&Answer>, host: &impl EgressHost) {
        let receipt = match answer {
            Some(Answer::Receipt(receipt)) => Some(receipt),
            _ => None,
        };
        if self.has_used_learned && receipt.is_some_and(|it| it.keeping == Some(Keeping::Untaught))
        {
            host.count(Counter::Total(Total::LearnedMissed), 1);
            pupil.reconsider(|reliance| reliance.on_miss(self.epoch, self.sent));
        }
        // What was sent before a loss says nothing of how things stand since.
        let is_current = |pupil: &Pupil| pupil.reliance().epoch() == self.epoch;
        if let Some(holder) = receipt.and_then(|it| it.holder).filter(|_| is_current(pupil)) {
            pupil.reconsider(|reliance| reliance.on_word_from(holder, self.sent));
        }
        if let Some(LessonSent { topic, learned, has_piece }) = &self.lesson
            && is_current(pupil)
            && let Some(course) = pupil.course(*topic)
        {
            let progress = receipt.and_then(|receipt| receipt.progress);
            course.on_lesson_over(learned, progress, self.sent);
            if *has_piece && matches!(progress, Some(Progress::Holds(_))) {
                host.count(Counter::Total(Total::Taught), 1);
            }
        }
        // With no receipt, it may not be the receiver that replied.
        if receipt.is_some() {
            let clear = |topic| pupil.course(topic).into_iter().for_each(Course::on_accepted);
            self.if_accepted(clear, host);
        }
    }

    /// If the call succeeded, tells `each` of every watched topic, and gives the learner its samples.
    pub(super) fn if_accepted(self, mut each: impl FnMut(Topic), host: &impl EgressHost) {
        if self.watched.is_empty()
            || !Response(|name: &str| host.response_header(name)).is_success()
        {
            return;
        }
        for (topic, unsigned) in self.watched {
            each(topic);
            let specimen =
                unsigned.and_then(|it| Specimen::new(&it.text, it.token_len, it.fingerprint));
            if specimen
                .is_some_and(|it| host.learner().is_some_and(|mut l| l.on_accepted(topic, it)))
            {
                host.wake_trainer();
            }
        }
    }
}

/// How many characters of a dictionary a request can carry, if packing `saved` this many.
///
/// It stays shorter than it came, so it passes any limit that it would have passed.
pub(super) fn room(request: &[Header<'_>], saved: usize) -> Option<usize> {
    let plain: usize = request.iter().map(|(name, value)| name.len() + value.len() + 4).sum();
    let free = saved.min((MAX_REQUEST_LEN + saved).checked_sub(plain)?);
    let room = free.checked_sub(Lesson::OVERHEAD + SIDE_HEADER_OVERHEAD)?;
    (room >= SHORTEST_PIECE).then_some(room.min(LONGEST_PIECE))
}

/// The topic's latest dictionary, and the token if it is wanted as a sample.
fn consult(
    topic: Topic,
    token: &[u8],
    packing: &Packing,
    now: Duration,
    host: &impl EgressHost,
) -> Option<(Option<Arc<Learned>>, Option<Unsigned>)> {
    let sizes = Sizes { whole: token.len() as u64, packed: packing.frame_len as u64 };
    let fit = packing.learned.filter(|_| packing.is_new).map(|name| (name, sizes));
    let fingerprint = fingerprint(token, 0);
    let advice = host.learner()?.on_sighting(&Sighting { topic, fingerprint, fit }, now);
    if advice.newly_learned > 0 {
        host.count(Counter::Total(Total::Learned), advice.newly_learned);
    }
    let unsigned = (advice.wants_sample && token.len() <= MAX_SAMPLED_LEN).then(|| {
        let text = token.get(..=memchr::memrchr(b'.', token)?)?.to_vec();
        Some(Unsigned { text, token_len: token.len(), fingerprint })
    });
    Some((advice.latest, unsigned.flatten()))
}

fn trial(token: &[u8], packing: &Packing, learned: &Learned) -> (usize, usize) {
    let frame = Decoded::parse(token).map(|token| token.to_learned_frame(learned));
    (packing.frame_len, frame.map_or(packing.frame_len, |frame| frame.len()))
}

impl fmt::Debug for Homework {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Homework")
    }
}

/// nginx fills four buffers of 8 KiB line by line, so only half of that is sure to fit.
const MAX_REQUEST_LEN: usize = 15 << 10;
const SIDE_HEADER_OVERHEAD: usize = 16;
const SHORTEST_PIECE: usize = 24;
const LONGEST_PIECE: usize = 6 << 10;
/// Keeps each step of training short.
const MAX_SAMPLED_LEN: usize = 32 << 10;
