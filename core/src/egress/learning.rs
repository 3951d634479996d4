//! A request's part in learning: its tokens may be sampled, and it may carry a lesson.
//!
//! Nothing here can make a token decode with another dictionary than the one that packed it. A
//! frame names its dictionary by hash, so whatever is wrong in these tables costs a miss at most.

use alloc::{sync::Arc, vec::Vec};
use core::time::Duration;

use super::{compress::Compressed, packer::Packing, upload::Upload, uploads::Uploads};
use crate::learn::{TopicId, Unsigned};
use crate::wire::answer::{Answer, Keeping, Progress};
use crate::wire::offer::{Lesson, Offer};
use crate::wire::{header, span::Sizes};
use crate::{dictionary::Learned, host::EgressHost, metrics::Total, packed::frame::Decoded, retry};

/// What the response to a request has to settle.
#[derive(Default)]
pub(super) struct Learning {
    sent: Duration,
    epoch: u32,
    /// Tokens of which it matters whether the receiver accepts them.
    watched: Vec<(TopicId, Option<Unsigned>)>,
    /// The dictionary of the lesson that it carries, and whether that has a piece of it.
    lesson: Option<(TopicId, Arc<Learned>, bool)>,
    has_used_learned: bool,
}

impl Learning {
    /// With a lesson, if one is due and the request can carry it. Under `observe_only` none is sent,
    /// and each that would be counts as taken.
    pub(super) fn start(
        uploads: &mut Uploads,
        compressed: &Compressed<'_>,
        is_observed: bool,
        host: &impl EgressHost,
    ) -> (Self, Option<Offer>) {
        let room = || room(compressed).filter(|_| !is_observed);
        let (now, epoch) = (compressed.job.now, uploads.reliance.epoch);
        let has_used_learned = compressed.packings().any(|(_, packing)| packing.learned.is_some());
        let mut learning = Self { sent: now, epoch, has_used_learned, ..Self::default() };
        let (mut lesson, is_paused) = (None, uploads.reliance.is_paused(now));
        for (token, packing) in compressed.packings() {
            let topic = uploads.topic(packing.origin);
            let sizes = Sizes { whole: token.len(), compressed: packing.frame_len };
            let fit = packing.learned.filter(|_| packing.is_new).map(|name| (name, sizes));
            let advice = host.learner().map(|mut learner| learner.on_token(topic, token, fit, now));
            let Some(advice) = advice else { break };
            if advice.newly_learned > 0 {
                host.count(Total::Learned.into(), advice.newly_learned);
            }
            let sample = advice.wants_sample.then(|| Unsigned::new(token)).flatten();
            let mut is_watched = sample.is_some();
            if !is_paused
                && (is_watched || advice.latest.is_some())
                && let Some(upload) = uploads.get_or_start(topic)
            {
                upload.on_call(advice.latest.as_ref(), |it| trial(token, &packing, it), now);
                if let Some((due, learned)) =
                    lesson.is_none().then(|| upload.lesson(room, now)).flatten()
                {
                    learning.lesson = Some((topic, learned, due.piece.is_some()));
                    lesson = Some(due);
                }
                is_watched |= !upload.is_cleared;
            }
            learning.watched.extend(is_watched.then_some((topic, sample)));
        }
        if is_observed {
            uploads.for_each(Upload::assume_taught);
        } else if has_used_learned {
            host.count(Total::PackedWithLearned.into(), 1);
        }
        let text = lesson.map(Lesson::into_text);
        let text = text.inspect(|text| host.count(Total::LessonBytes.into(), text.len() as u64));
        (learning, text.map(Offer::Lesson))
    }

    /// With no `receipt`, it may not be the receiver that replied.
    pub(super) fn settle(
        self,
        uploads: &mut Uploads,
        receipt: Option<&Answer>,
        host: &impl EgressHost,
    ) {
        if self.has_used_learned && receipt.and_then(|it| it.keeping) == Some(Keeping::Untaught) {
            host.count(Total::LearnedMissed.into(), 1);
            uploads.reconsider(|reliance| reliance.on_miss(self.epoch, self.sent));
        }
        // What was sent before a loss says nothing of how things stand since.
        let is_current = |uploads: &Uploads| uploads.reliance.epoch == self.epoch;
        if let Some(holder) = receipt.and_then(|it| it.holder).filter(|_| is_current(uploads)) {
            uploads.reconsider(|reliance| reliance.on_word_from(holder, self.sent));
        }
        if let Some((topic, learned, has_piece)) = &self.lesson
            && is_current(uploads)
            && let Some(upload) = uploads.get(*topic)
        {
            let progress = receipt.and_then(|receipt| receipt.progress);
            upload.on_lesson_over(learned, progress, self.sent);
            if *has_piece && matches!(progress, Some(Progress::Holds(_))) {
                host.count(Total::Taught.into(), 1);
            }
        }
        let clear = |topic| uploads.get(topic).into_iter().for_each(|it| it.is_cleared = true);
        if receipt.is_some() {
            self.if_accepted(clear, host);
        }
    }

    /// If the call succeeded, tells `each` of every watched topic, and gives the learner its samples.
    pub(super) fn if_accepted(self, mut each: impl FnMut(TopicId), host: &impl EgressHost) {
        if self.watched.is_empty() || !retry::is_success(host) {
            return;
        }
        for (topic, sample) in self.watched {
            each(topic);
            let accept = |specimen| Some(host.learner()?.on_accepted(topic, specimen));
            if sample.and_then(Unsigned::read).and_then(accept) == Some(true) {
                host.wake_trainer();
            }
        }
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

/// The bytes of a token as it is sent, and as a dictionary packs it.
fn trial(token: &[u8], packing: &Packing, learned: &Learned) -> (usize, usize) {
    let frame = Decoded::parse(token).map(|token| token.to_learned_frame(learned));
    (packing.frame_len, frame.map_or(packing.frame_len, |frame| frame.len()))
}

/// nginx fills four buffers of 8 KiB line by line, so only half of that is sure to fit.
const MAX_REQUEST_LEN: usize = 15 << 10;
const SIDE_HEADER_OVERHEAD: usize = 16;
const SHORTEST_PIECE: usize = 24;
const LONGEST_PIECE: usize = 6 << 10;
