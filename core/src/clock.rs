//! Time that never runs backwards, from a host whose clock may.

use core::time::Duration;

#[derive(Default)]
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

    /// As of the last reading.
    pub(crate) fn now(&self) -> Duration {
        self.now
    }
}
