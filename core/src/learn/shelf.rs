//! The topics that one learner sees, and the dictionaries that it has open: those of the busiest.

use alloc::{collections::BTreeMap, sync::Arc, vec::Vec};
use core::time::Duration;

use super::board::{Board, Edition, Line};
use super::{fit::Fit, leader::MAX_TOPICS, topic::TopicId};
use crate::dictionary::Learned;
use crate::wire::{name::Name, span::Sizes};

#[derive(Default)]
pub(super) struct Shelf {
    topics: BTreeMap<TopicId, Topic>,
    /// The memory that its dictionaries may take.
    limit: usize,
    /// The largest that it has opened.
    largest: usize,
    halved: Duration,
}

#[derive(Default)]
pub(super) struct Topic {
    /// Older ones fade.
    calls: u32,
    last_token: Duration,
    pub(super) wants_samples: bool,
    edition: Option<Edition>,
    /// The newest first. Pupils go on with the one before it until teaching would repay.
    open: Vec<(Arc<Learned>, Fit)>,
    /// Tokens pack clearly worse than the edition says.
    has_slipped: bool,
    next_opening: Duration,
}

impl Shelf {
    pub(super) fn is_empty(&self) -> bool {
        self.topics.is_empty()
    }

    pub(super) fn has_room_for_topics(&self) -> bool {
        self.topics.len() < (self.limit / 3 / TOPIC_BYTES).clamp(FEWEST_TOPICS, MAX_TOPICS)
    }

    pub(super) fn get(&mut self, id: TopicId) -> Option<&mut Topic> {
        self.topics.get_mut(&id)
    }

    pub(super) fn get_or_add(&mut self, id: TopicId, now: Duration) -> Option<&mut Topic> {
        if self.has_room_for_topics() {
            let new = Topic { calls: 1, last_token: now, wants_samples: true, ..Topic::default() };
            self.topics.entry(id).or_insert(new);
        }
        self.get(id)
    }

    /// Those whose dictionary it has open.
    pub(super) fn in_use(&self) -> impl Iterator<Item = TopicId> {
        self.topics.iter().filter(|(_, topic)| topic.latest().is_some()).map(|(&id, _)| id)
    }

    pub(super) fn bytes(&self) -> usize {
        let open = self.topics.values().flat_map(|topic| &topic.open);
        open.map(|(learned, _)| learned.bytes()).sum::<usize>() + self.topics.len() * TOPIC_BYTES
    }

    /// What opening a dictionary takes for a moment, and leaves unusable between the others.
    pub(super) fn room_to_open(&self) -> usize {
        12 * self.largest
    }

    /// Forgets the topics that have gone quiet.
    pub(super) fn sweep(&mut self, now: Duration) {
        let is_halving = now.saturating_sub(self.halved) >= HALF_LIFE;
        self.halved = if is_halving { now } else { self.halved };
        self.topics.retain(|_, topic| {
            topic.calls >>= u32::from(is_halving);
            let patience = if topic.open.is_empty() { HALF_LIFE } else { IDLE };
            now.saturating_sub(topic.last_token) < patience
        });
    }

    /// Takes in the board. Gives the line to open next, if there is one.
    pub(super) fn update(
        &mut self,
        mut board: Board,
        limit: usize,
        now: Duration,
    ) -> Option<(TopicId, Line)> {
        let limit = limit.saturating_sub(self.room_to_open()).min(MAX_BYTES);
        self.limit = limit;
        self.trim();
        let latest = self.topics.values().filter_map(|it| Some((it.calls, it.latest()?.0.bytes())));
        let free = limit.saturating_sub(
            latest.clone().map(|it| it.1).sum::<usize>() + self.topics.len() * TOPIC_BYTES,
        );
        // It takes a clear lead to push another out, or two that are as busy would take turns.
        let lead = latest.map(|(calls, _)| calls.saturating_mul(2).saturating_add(16)).min();
        let has_place = |calls, bytes| bytes <= free || lead.is_some_and(|lead| calls > lead);

        for (id, topic) in &mut self.topics {
            let notice = board.notices.remove(id);
            let takes_samples = notice.as_ref().map_or(!board.is_full, |it| it.takes_samples);
            topic.follow(notice.and_then(|notice| notice.edition));
            let is_in_doubt = Edition::is_in_doubt(topic.edition.as_ref(), now);
            topic.wants_samples = takes_samples
                && (is_in_doubt || topic.has_slipped)
                && (!topic.open.is_empty() || has_place(topic.calls, USUAL_LARGEST));
        }
        let closed = self.topics.iter_mut().filter_map(|(&id, topic)| {
            let line = topic.edition.as_ref().filter(|_| topic.latest().is_none())?.line;
            let is_due = now >= topic.next_opening && has_place(topic.calls, line.open_bytes);
            is_due.then_some((id, line, topic))
        });
        let (id, line, topic) = closed.max_by_key(|(.., topic)| topic.calls)?;
        topic.next_opening = now.saturating_add(BETWEEN_OPENINGS);
        Some((id, line))
    }

    pub(super) fn put(&mut self, id: TopicId, learned: Learned) {
        self.largest = self.largest.max(learned.bytes());
        if let Some(topic) = self.get(id) {
            topic.open.truncate(1);
            topic.open.insert(0, (learned.into(), Fit::default()));
            topic.judge_anew();
        }
        self.trim();
    }

    /// Closes outdated dictionaries first, and of either kind those of the least busy topics.
    fn trim(&mut self) {
        while self.bytes() > self.limit {
            let holders = self.topics.values_mut().filter(|topic| !topic.open.is_empty());
            let rank = |it: &Topic| (it.open.len() == 1 && it.latest().is_some(), it.calls);
            let Some(topic) = holders.min_by_key(|topic| rank(topic)) else { return };
            topic.open.pop();
        }
    }
}

impl Topic {
    pub(super) fn on_token(&mut self, now: Duration) {
        (self.calls, self.last_token) = (self.calls.saturating_add(1), now);
    }

    /// The dictionary of this name has packed a new token.
    pub(super) fn on_packed(&mut self, name: Name, sizes: Sizes) {
        for (_, fit) in self.open.iter_mut().filter(|(learned, _)| learned.name == name) {
            let has_slipped = fit.add(sizes);
            self.has_slipped |= has_slipped;
            self.wants_samples |= has_slipped;
        }
    }

    /// The edition's dictionary, if it is open.
    pub(super) fn latest(&self) -> Option<(&Arc<Learned>, Line)> {
        let ((learned, _), line) = (self.open.first()?, self.edition.as_ref()?.line);
        (learned.name == line.name).then_some((learned, line))
    }

    pub(super) fn find(&self, name: Name) -> Option<&Arc<Learned>> {
        self.open.iter().map(|(learned, _)| learned).find(|learned| learned.name == name)
    }

    /// The moment of the edition under which tokens have come to pack clearly worse.
    pub(super) fn slipped(&self) -> Option<Duration> {
        self.edition.as_ref().filter(|_| self.has_slipped).map(|edition| edition.judged)
    }

    fn follow(&mut self, edition: Option<Edition>) {
        if self.edition != edition {
            (self.edition, self.has_slipped, self.next_opening) = (edition, false, Duration::ZERO);
            self.judge_anew();
        }
    }

    fn judge_anew(&mut self) {
        for &(name, usual) in self.edition.iter().flat_map(|edition| &edition.usual) {
            let open = self.open.iter_mut().filter(|(learned, _)| learned.name == name);
            open.for_each(|(_, fit)| *fit = Fit::new(usual));
        }
    }
}

const MAX_BYTES: usize = 8 << 20;
const FEWEST_TOPICS: usize = 32;
/// With its notice.
const TOPIC_BYTES: usize = 640;
/// Of nearly any dictionary that is learned.
const USUAL_LARGEST: usize = 128 << 10;
const HALF_LIFE: Duration = Duration::from_secs(60);
const IDLE: Duration = Duration::from_secs(600);
/// For one edition, should it fail to open or be pushed out again.
const BETWEEN_OPENINGS: Duration = Duration::from_secs(10);
