//! How far the memory at the end of one connection is relied on.

use core::time::Duration;

#[derive(Default)]
pub(super) struct Reliance {
    /// Who made the promises.
    holder: Option<u32>,
    /// Promises hold only within the epoch in which they were made.
    pub(super) epoch: u32,
    pause: Duration,
    paused_until: Duration,
}

impl Reliance {
    pub(super) fn is_paused(&self, now: Duration) -> bool {
        now < self.paused_until
    }

    pub(super) fn on_word_from(&mut self, holder: u32, now: Duration) {
        if self.holder.replace(holder).is_some_and(|earlier| earlier != holder) {
            self.lose(now);
        }
    }

    /// All the requests that were under way miss together, which counts once.
    pub(super) fn on_miss(&mut self, epoch: u32, now: Duration) {
        if epoch == self.epoch {
            self.holder = None;
            self.lose(now);
        }
    }

    /// After a restart one pause is enough. A proxy that mixes connections earns ever longer ones.
    fn lose(&mut self, now: Duration) {
        let is_soon_again = now < self.paused_until.saturating_add(LONGEST_PAUSE);
        let doubled = if is_soon_again { self.pause * 2 } else { Duration::ZERO };
        self.pause = doubled.clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        self.paused_until = now.saturating_add(self.pause);
        self.epoch = self.epoch.wrapping_add(1);
    }
}

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(256);
