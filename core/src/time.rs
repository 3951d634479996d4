//! Keeping time, and limiting how often something is done.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use core::time::Duration;

use serde::{Deserialize, Serialize};

/// Time that never runs backwards, from a host whose clock may.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub(crate) struct SteadyClock {
    last_reading: Duration,
    now: Duration,
}

impl SteadyClock {
    pub(crate) fn advance(&mut self, reading: Duration) -> Duration {
        self.now = self.now.saturating_add(reading.saturating_sub(self.last_reading));
        self.last_reading = reading;
        self.now
    }

    /// For threads that share it, whose readings come slightly out of order.
    pub(crate) fn advance_unless_overtaken(&mut self, reading: Duration) -> Duration {
        let lag = self.last_reading.checked_sub(reading);
        if lag.is_some_and(|lag| lag <= Duration::from_secs(1)) {
            self.now
        } else {
            self.advance(reading)
        }
    }

    /// As of the last reading.
    pub(crate) fn now(&self) -> Duration {
        self.now
    }
}

/// Limits a kind of log line on all threads. It holds the minute in its upper bits, and how many
/// have passed in it in the lowest byte.
#[derive(Default)]
pub(crate) struct Throttle<const A_MINUTE: u8>(AtomicU32);

impl<const A_MINUTE: u8> Throttle<A_MINUTE> {
    /// Any other minute starts the count again, so a clock that is set back silences nothing.
    pub(crate) fn lets_pass(&self, now: Duration) -> bool {
        let minute = ((now.as_secs() / 60) as u32) << 8;
        let one_more = |state: u32| {
            let passed = if state & !0xff == minute { state as u8 } else { 0 };
            (passed < A_MINUTE).then(|| minute | u32::from(passed + 1))
        };
        self.0.fetch_update(Relaxed, Relaxed, one_more).is_ok()
    }
}

/// Allows `BURST` at once, and then one every `MILLISECONDS`.
#[derive(Default)]
pub(crate) struct Allowance<const BURST: u32, const MILLISECONDS: u64> {
    whole_again_at: Duration,
}

impl<const BURST: u32, const MILLISECONDS: u64> Allowance<BURST, MILLISECONDS> {
    const PERIOD: Duration = Duration::from_millis(MILLISECONDS);

    pub(crate) fn is_left(&self, now: Duration) -> bool {
        self.whole_again_at.saturating_sub(now) <= Self::PERIOD * (BURST - 1)
    }

    pub(crate) fn spend(&mut self, now: Duration) {
        self.whole_again_at = self.whole_again_at.max(now).saturating_add(Self::PERIOD);
    }
}
