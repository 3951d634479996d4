//! Learns from answers whether every endpoint of one destination can rejoin.
//!
//! ```text
//!            a run of answers                 each run renews what is shared
//!  probing ───────────────────▶ rewriting ◀──┘
//!    ▲  │ a missing answer          │ a missing answer
//!    │  ▼                           │
//!  backing off ◀────────────────────┘
//! ```

use core::time::Duration;

use crate::answer::Support;

pub(super) struct Negotiation {
    state: State,
    run: Run,
    /// Doubles the back-off; each run completed while rewriting takes one away.
    misses: u32,
}

enum State {
    Probing,
    Rewriting(Support),
    /// The wait starts with the next request, which spares the response path a clock.
    BackingOff {
        until: Option<Duration>,
    },
}

/// Answers in a row.
struct Run {
    number: u32,
    offers: u32,
    answers: u32,
    /// Which of the run's first offers still await a response. Without this, fast endpoints could
    /// finish the run while a slow one with no filter has yet to be heard.
    awaited: u64,
    shared: Support,
}

/// Ties a response to its request's place in a run.
#[derive(Clone, Copy, Debug)]
pub(super) struct Offer {
    run: u32,
    bit: u64,
}

pub(super) enum Stance {
    Wait,
    Probe(Offer),
    Rewrite(Offer, Support),
}

impl Negotiation {
    pub(super) fn new() -> Self {
        Self { state: State::Probing, run: Run::new(0), misses: 0 }
    }

    pub(super) fn on_request(&mut self, now: impl FnOnce() -> Duration) -> Stance {
        if let State::BackingOff { until } = &mut self.state {
            let (now, wait) = (now(), Duration::from_secs(1 << self.misses.saturating_sub(1)));
            let until = *until.get_or_insert(now.saturating_add(wait));
            // A wait longer than it should be means that the clock was set back.
            if now < until && until - now <= wait {
                return Stance::Wait;
            }
            self.state = State::Probing;
            self.start_run();
        }
        let offer =
            Offer { run: self.run.number, bit: 1u64.checked_shl(self.run.offers).unwrap_or(0) };
        self.run.offers = self.run.offers.saturating_add(1);
        self.run.awaited |= offer.bit;
        match self.state {
            State::Rewriting(support) => Stance::Rewrite(offer, support),
            _ => Stance::Probe(offer),
        }
    }

    pub(super) fn on_answer(&mut self, offer: Offer, support: Support, endpoints: u32) {
        self.on_silence(offer);
        self.run.shared = self.run.shared.shared_with(support);
        match &mut self.state {
            State::BackingOff { .. } => return,
            State::Rewriting(shared) => *shared = shared.shared_with(support),
            State::Probing => {}
        }
        self.run.answers += 1;

        // Long enough that random balancing is all but sure to reach every endpoint.
        let needed = 16 + 8 * endpoints;
        // A cancelled request, or a quiet stream, never gets its response.
        let patience = if self.run.awaited == 0 { 1 } else { 16 };
        if self.run.answers >= needed * patience {
            if self.is_rewriting() {
                self.misses = self.misses.saturating_sub(1);
            }
            self.state = State::Rewriting(self.run.shared);
            self.start_run();
        }
    }

    pub(super) fn on_missing_answer(&mut self) {
        if !matches!(self.state, State::BackingOff { .. }) {
            self.misses = (self.misses + 1).min(MAX_MISSES);
            self.state = State::BackingOff { until: None };
        }
    }

    /// A local reply says nothing either way.
    pub(super) fn on_silence(&mut self, offer: Offer) {
        if offer.run == self.run.number {
            self.run.awaited &= !offer.bit;
        }
    }

    pub(super) fn is_rewriting(&self) -> bool {
        matches!(self.state, State::Rewriting(_))
    }

    fn start_run(&mut self) {
        self.run = Run::new(self.run.number.wrapping_add(1));
    }
}

impl Run {
    fn new(number: u32) -> Self {
        Self { number, offers: 0, answers: 0, awaited: 0, shared: Support::ALL }
    }
}

/// Makes the longest back-off 64 seconds.
const MAX_MISSES: u32 = 7;
