//! One timeline for inputs whose times may be missing, out of order or from several origins.

use std::time::Duration;

use serde::Serialize;

use crate::sums::rounded;

#[derive(Default)]
pub(crate) struct Clock {
    /// From `--rate`.
    given_rate: Option<f64>,
    now: Duration,
    latest_reading: Option<Duration>,
    requests: u64,
    guesses: u64,
}

impl Clock {
    pub(crate) fn new(given_rate: Option<f64>) -> Self {
        Self { given_rate, ..Self::default() }
    }

    pub(crate) fn advance(&mut self, reading: Option<Duration>) -> Duration {
        self.requests += 1;
        let step = reading.map(|reading| {
            let latest = self.latest_reading.unwrap_or(reading);
            let is_only_late = reading < latest && latest - reading < MOST_LATENESS;
            self.latest_reading = Some(if is_only_late { latest } else { reading });
            reading.saturating_sub(latest)
        });
        self.guesses += u64::from(step.is_none());
        let guess = || Duration::from_secs_f64(self.given_rate.unwrap_or(ASSUMED_RATE).recip());
        self.now = self.now.saturating_add(step.unwrap_or_else(guess));
        self.now
    }

    pub(crate) fn rate(&self) -> Rate {
        let measured = || rounded((self.requests - 1) as f64 / self.now.as_secs_f64());
        let is_measurable = !self.mostly_guessed() && self.now >= SHORTEST_SPAN;
        let (requests_per_second, rate_source) = match self.given_rate {
            Some(rate) => (rate, RateSource::Given),
            None if is_measurable => (measured(), RateSource::Input),
            None => (ASSUMED_RATE, RateSource::Assumed),
        };
        Rate { requests_per_second, rate_source }
    }

    pub(crate) fn note(&self) -> Option<&'static str> {
        match self.given_rate {
            None if self.mostly_guessed() => Some(
                "Requests with no time were taken to come 1,000 a second. The money follows the \
                 rate, and at a lower one more references expire; give yours with --rate.",
            ),
            None if self.now < SHORTEST_SAMPLE => Some(
                "The input spans under 10 seconds, which says little of a month's rate; give \
                 yours with --rate.",
            ),
            _ => None,
        }
    }

    fn mostly_guessed(&self) -> bool {
        self.guesses * 2 > self.requests
    }
}

#[derive(Clone, Copy, Serialize)]
pub(crate) struct Rate {
    pub(crate) requests_per_second: f64,
    pub(crate) rate_source: RateSource,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RateSource {
    Given,
    Input,
    Assumed,
}

const ASSUMED_RATE: f64 = 1000.0;
/// A few requests in one burst would make a rate of millions.
const SHORTEST_SPAN: Duration = Duration::from_secs(1);
const SHORTEST_SAMPLE: Duration = Duration::from_secs(10);
/// Logs list a request when it ends. A longer step back starts another recording.
const MOST_LATENESS: Duration = Duration::from_secs(30);
