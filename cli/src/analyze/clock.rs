//! One timeline for inputs whose times may be missing, out of order or from several origins.

use std::time::Duration;

#[derive(Default)]
pub(super) struct Clock {
    now: Duration,
    latest_reading: Option<Duration>,
    pub(super) has_guessed: bool,
}

impl Clock {
    pub(super) const GUESSED_CALLS_A_SECOND: u32 = 1000;

    pub(super) fn advance(&mut self, reading: Option<Duration>) -> Duration {
        let Some(reading) = reading else {
            self.has_guessed = true;
            return self.pass(Duration::from_secs(1) / Self::GUESSED_CALLS_A_SECOND);
        };
        let latest = self.latest_reading.unwrap_or(reading);
        let is_only_late = reading < latest && latest - reading < MOST_LATENESS;
        self.latest_reading = Some(if is_only_late { latest } else { reading });
        self.pass(reading.saturating_sub(latest))
    }

    fn pass(&mut self, time: Duration) -> Duration {
        self.now = self.now.saturating_add(time);
        self.now
    }
}

/// Logs list a request when it ends. A longer step back starts another recording.
const MOST_LATENESS: Duration = Duration::from_secs(30);
