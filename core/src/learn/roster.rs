//! The learners that are at work in one proxy: who leads, what time it is, and whose memory is whose.

use alloc::vec::Vec;
use core::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{shared::Shared, time::SteadyClock};

#[derive(Default, Deserialize, Serialize)]
struct Roster {
    members: Vec<Member>,
    last_id: u64,
    clock: SteadyClock,
}

#[derive(Deserialize, Serialize)]
struct Member {
    id: u64,
    bytes: usize,
    /// One that crashes cannot take itself off.
    until: Duration,
}

/// One learner's place on the roster.
#[derive(Default)]
pub(super) struct Seat {
    id: Option<u64>,
    /// The most that it has held. A Wasm VM gives no memory back, so no other can have any of that.
    most_bytes: usize,
    pub(super) leads: bool,
    /// The most that it may hold.
    pub(super) limit: usize,
    pub(super) clock: SteadyClock,
}

impl Seat {
    /// It holds `bytes`, and the host's clock shows `reading`. Gives the time that all go by.
    pub(super) fn renew(&mut self, shared: &Shared, bytes: usize, reading: Duration) -> Duration {
        self.most_bytes = self.most_bytes.max(bytes);
        if let Some(renewed) = shared.change(KEY, |roster| self.renewed(roster, reading)) {
            *self = renewed;
        }
        self.clock.now()
    }

    /// Tells whether it was the last.
    pub(super) fn leave(&mut self, shared: &Shared) -> bool {
        let Some(id) = self.id.take() else { return false };
        let is_last = shared.change(KEY, |roster: &mut Roster| {
            roster.members.retain(|member| member.id != id);
            roster.members.is_empty()
        });
        is_last == Some(true)
    }

    fn renewed(&self, roster: &mut Roster, reading: Duration) -> Self {
        let now = roster.clock.advance_unless_overtaken(reading);
        let id = self.id.unwrap_or(roster.last_id.wrapping_add(1));
        roster.last_id = roster.last_id.max(id);
        roster.members.retain(|member| now < member.until || member.id == id);
        let own = Member { id, bytes: self.most_bytes, until: now.saturating_add(LEASE) };
        match roster.members.iter_mut().find(|member| member.id == id) {
            Some(member) => *member = own,
            None => roster.members.push(own),
        }

        let others = roster.members.iter().filter(|member| member.id != id);
        let left = others.fold(MAX_BYTES, |left, member| left.saturating_sub(member.bytes));
        // Each leaves some for those that come later.
        let limit = (left / 8 * 7).max(self.most_bytes.min(left));
        let leads = roster.members.first().is_some_and(|first| first.id == id);
        Self { id: Some(id), leads, limit, clock: roster.clock, ..*self }
    }
}

/// The number in each key of learning is that of its layout.
const KEY: &str = "jwt_split.learning1.roster";
/// Far longer than any training, during which a seat is not renewed.
const LEASE: Duration = Duration::from_secs(30);
/// For the dictionaries of all the learners together, room to open them, and their tables.
const MAX_BYTES: usize = 18 << 20;
