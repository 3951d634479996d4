//! The plugin's timer, which runs only while there is something to do.

use std::{cell::Cell, time::Duration};

use proxy_wasm::hostcalls;

#[derive(Default)]
pub struct Timer(Cell<Pace>);

#[derive(Clone, Copy, Default, Eq, Ord, PartialEq, PartialOrd)]
pub enum Pace {
    #[default]
    Stopped,
    /// For reporting and sweeping.
    Slow,
    /// For training, a slice at a time.
    Fast,
}

impl Timer {
    pub fn at_least(&self, pace: Pace) {
        self.set(pace.max(self.0.get()));
    }

    pub(crate) fn set(&self, pace: Pace) {
        if self.0.replace(pace) != pace {
            let _ = hostcalls::set_tick_period(Duration::from_millis(match pace {
                Pace::Stopped => 0,
                Pace::Slow => 50,
                Pace::Fast => 1,
            }));
        }
    }
}
