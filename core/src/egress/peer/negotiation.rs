//! Learns from answers whether every endpoint of a cluster, or connection of a tunnel, can rejoin.
//!
//! ```text
//!            a run of answers                 each run renews what is shared
//!  probing ───────────────────▶ rewriting ◀──┘
//!    ▲  │ a missing answer          │ a missing answer
//!    │  ▼                           │
//!  backing off ◀────────────────────┘
//! ```

use core::time::Duration;

use super::Standing;
use crate::{Config, EgressOutcome, wire::Support};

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
    answers: u32,
    /// How many of its requests still await a response. Without this, fast endpoints could finish
    /// the run while a slow one with no filter has yet to be heard.
    awaited: u32,
    shared: Support,
}

/// A request's part in a run.
#[derive(Clone, Copy, Debug)]
pub(super) struct Turn {
    run: u32,
    is_awaited: bool,
}

impl Negotiation {
    pub(super) fn new() -> Self {
        Self { state: State::Probing, run: Run::new(0), misses: 0 }
    }

    /// The request's turn in the run, and what all endpoints are believed to rejoin.
    pub(super) fn take_turn(
        &mut self,
        config: &Config,
        now: impl FnOnce() -> Duration,
        endpoints: u32,
    ) -> Result<(Option<Turn>, Option<Support>), EgressOutcome> {
        if config.observe_only {
            return Ok((None, None));
        }
        match self.next_turn(now, endpoints) {
            None if config.negotiate => Err(EgressOutcome::BackingOff),
            turn => Ok((turn, self.agreed().cloned())),
        }
    }

    /// `None` while backing off.
    fn next_turn(&mut self, now: impl FnOnce() -> Duration, endpoints: u32) -> Option<Turn> {
        if let State::BackingOff { until } = &mut self.state {
            let (now, wait) = (now(), Duration::from_secs(1 << self.misses.saturating_sub(1)));
            let until = *until.get_or_insert(now.saturating_add(wait));
            // A wait longer than it should be means that the clock was set back.
            if now < until && until - now <= wait {
                return None;
            }
            self.state = State::Probing;
            self.start_run();
        }
        let is_awaited = self.run.answers < run_length(endpoints);
        self.run.awaited = self.run.awaited.saturating_add(is_awaited.into());
        Some(Turn { run: self.run.number, is_awaited })
    }

    /// The request is over, in whatever way.
    pub(super) fn on_end(&mut self, turn: Turn) {
        if self.is_current(turn) {
            self.run.awaited = self.run.awaited.saturating_sub(turn.is_awaited.into());
        }
    }

    pub(super) fn is_current(&self, turn: Turn) -> bool {
        turn.run == self.run.number
    }

    pub(super) fn on_answer(&mut self, support: &Support, endpoints: u32) {
        self.run.shared.narrow_to(support);
        match &mut self.state {
            State::BackingOff { .. } => return,
            State::Rewriting(shared) => shared.narrow_to(support),
            State::Probing => {}
        }
        self.run.answers += 1;

        // One request that stays open is likely a quiet stream, but several are a slow endpoint.
        let patience = self.run.awaited.saturating_add(1).min(MAX_PATIENCE);
        if self.run.answers >= run_length(endpoints) * patience {
            if self.agreed().is_some() {
                self.misses = self.misses.saturating_sub(1);
            }
            self.state = State::Rewriting(self.run.shared.clone());
            self.start_run();
        }
    }

    /// An endpoint may or may not have the filter, so the run starts again.
    pub(super) fn on_doubt(&mut self) {
        self.run.answers = 0;
    }

    pub(super) fn on_missing_answer(&mut self) {
        if !matches!(self.state, State::BackingOff { .. }) {
            self.misses = (self.misses + 1).min(MAX_MISSES);
            self.state = State::BackingOff { until: None };
        }
    }

    /// There is a far end that no answer so far has come from.
    pub(super) fn start_again(&mut self) {
        if !matches!(self.state, State::BackingOff { .. }) {
            self.state = State::Probing;
            self.start_run();
        }
    }

    /// Some connections have a filter behind them and some do not, and no run would show the idle
    /// ones. So this backs off for longer than the hour that Envoy keeps those.
    pub(super) fn outwait_idle_connections(&mut self) {
        (self.misses, self.state) = (MISSES_FOR_AN_HOUR, State::BackingOff { until: None });
    }

    pub(super) fn agreed(&self) -> Option<&Support> {
        match &self.state {
            State::Rewriting(support) => Some(support),
            _ => None,
        }
    }

    pub(super) fn standing(&self) -> Option<Standing> {
        match &self.state {
            State::Probing => None,
            State::Rewriting(support) => Some(Standing::on(support)),
            State::BackingOff { .. } => Some(Standing::Unanswered),
        }
    }

    fn start_run(&mut self) {
        self.run = Run::new(self.run.number.wrapping_add(1));
    }
}

impl Run {
    fn new(number: u32) -> Self {
        Self { number, answers: 0, awaited: 0, shared: Support::ALL }
    }
}

/// Long enough that random balancing is all but sure to reach every endpoint.
fn run_length(endpoints: u32) -> u32 {
    16 + 8 * endpoints
}

const MAX_PATIENCE: u32 = 16;
/// Makes the longest back-off 64 seconds.
const MAX_MISSES: u32 = 7;
const MISSES_FOR_AN_HOUR: u32 = 13;
