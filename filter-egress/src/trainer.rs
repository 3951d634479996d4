//! Trains between requests, a slice on each tick, since a Wasm filter has no thread of its own.

use std::time::Duration;

use jwt_split_core::Training;
use jwt_split_core::host::{EgressHost, Host};
use jwt_split_filter_host::{Pace, Proxy};

#[derive(Default)]
pub(crate) struct Trainer(Option<Training>);

impl Trainer {
    /// Tells how soon it needs the next tick.
    pub(crate) fn on_tick(&mut self, proxy: &Proxy) -> Pace {
        let Some(mut learner) = proxy.learner() else { return Pace::Stopped };
        let start = proxy.now();
        self.0 = self.0.take().or_else(|| learner.next_training(start));
        let Some(training) = &mut self.0 else {
            return if learner.is_idle() { Pace::Stopped } else { Pace::Slow };
        };
        let mut steps = (0..MAX_STEPS).take_while(|_| proxy.now().abs_diff(start) < SLICE);
        if let Some(trained) = steps.find_map(|_| training.step()) {
            learner.adopt(trained);
            self.0 = None;
        }
        Pace::Fast
    }
}

const SLICE: Duration = Duration::from_millis(1);
/// Ends a slice even if the clock stands still.
const MAX_STEPS: usize = 1024;
