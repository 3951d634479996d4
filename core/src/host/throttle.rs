//! Limits how often something is logged.

use core::{
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    time::Duration,
};

/// Holds the minute in its upper bits, and how many have passed in it in the lowest byte.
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
