//! Limits how often something is done, and allows a burst.

use core::time::Duration;

/// Allows `BURST` at once, and then one every `SECONDS`.
#[derive(Default)]
pub(super) struct Allowance<const BURST: u32, const SECONDS: u64> {
    whole_again_at: Duration,
}

impl<const BURST: u32, const SECONDS: u64> Allowance<BURST, SECONDS> {
    const PERIOD: Duration = Duration::from_secs(SECONDS);

    pub(super) fn is_left(&self, now: Duration) -> bool {
        self.whole_again_at.saturating_sub(now) <= Self::PERIOD * (BURST - 1)
    }

    pub(super) fn spend(&mut self, now: Duration) {
        self.whole_again_at = self.whole_again_at.max(now).saturating_add(Self::PERIOD);
    }
}
