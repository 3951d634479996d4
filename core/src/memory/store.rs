//! The tokens that callers may refer to by name.

use alloc::{sync::Arc, vec::Vec};
use core::hash::BuildHasher;
use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering};
use core::time::Duration;

use foldhash::fast::FixedState;
use hashlink::LinkedHashMap;

use super::log::Log;
use crate::wire::{answer::Keeping, name::Name};
use crate::{config::Config, time::SteadyClock};

/// The tokens that one worker keeps for its connections. None leaves before its time is up.
pub struct Store {
    /// One, unless `reference_seconds` has lately changed.
    queues: Vec<Queue>,
    hasher: FixedState,
    clock: SteadyClock,
    /// Shared with the other workers' stores.
    bytes: Arc<AtomicUsize>,
}

/// The tokens that are kept for the same time.
struct Queue {
    time: Duration,
    /// By the connection that may refer to them, in the order in which they expire.
    tokens: LinkedHashMap<(u64, Name), Kept, FixedState>,
    log: Log,
}

struct Kept {
    place: Range<u64>,
    until: Duration,
}

impl Store {
    /// How often to call [`Self::sweep`] at least, so that no token outlives `reference_seconds`.
    pub const SWEEP_EVERY: Duration = Duration::from_millis(250);

    pub(crate) fn new(bytes: Arc<AtomicUsize>, seed: u64) -> Self {
        let hasher = FixedState::with_seed(seed);
        Self { queues: Vec::new(), hasher, clock: SteadyClock::default(), bytes }
    }

    /// Wipes the tokens whose time is up. `now` is as [`Host::now`](crate::host::Host::now) has it.
    pub fn sweep(&mut self, now: Duration) {
        let now = self.clock.advance(now);
        self.remove_until(now);
    }

    pub(crate) fn get(&mut self, connection: u64, name: Name, now: Duration) -> Option<Vec<u8>> {
        self.sweep(now);
        let copy = |Queue { tokens, log, .. }: &Queue| {
            Some(log.copy(&tokens.get(&(connection, name))?.place))
        };
        self.queues.iter().find_map(copy)
    }

    /// `None` if there is no room.
    pub(crate) fn keep(
        &mut self,
        config: &Config,
        connection: u64,
        token: &[u8],
        now: Duration,
    ) -> Option<Keeping> {
        let time =
            Duration::from_secs(config.reference_seconds.into()).saturating_sub(TIME_TO_SWEEP);
        self.sweep(now);
        let until = self.clock.now().saturating_add(time);
        let with_token = |bytes: usize| {
            let sum = bytes.checked_add(token.len() + ENTRY_BYTES)?;
            (sum <= config.reference_store_bytes as usize).then_some(sum)
        };
        self.bytes.fetch_update(Ordering::Relaxed, Ordering::Relaxed, with_token).ok()?;

        if self.queues.iter().all(|queue| queue.time != time) {
            let tokens = LinkedHashMap::with_hasher(self.hasher.clone());
            self.queues.push(Queue { time, tokens, log: Log::default() });
        }
        let Queue { tokens, log, .. } = self.queues.iter_mut().find(|queue| queue.time == time)?;
        let kept = Kept { place: log.append(token), until };
        // Its earlier copy is wiped in its turn.
        if tokens.insert((connection, Name::of(token)), kept).is_some() {
            self.bytes.fetch_sub(ENTRY_BYTES, Ordering::Relaxed);
        }
        Some(Keeping::Kept { store: self.hasher.hash_one(connection) as u32, time })
    }

    fn remove_until(&mut self, now: Duration) {
        self.queues.retain_mut(|Queue { tokens, log, .. }| {
            let mut freed = 0;
            while tokens.front().is_some_and(|(_, kept)| kept.until <= now) {
                tokens.pop_front();
                freed += ENTRY_BYTES;
            }
            freed += log.wipe_before(tokens.front().map(|(_, kept)| kept.place.start));
            if freed > 0 {
                self.bytes.fetch_sub(freed, Ordering::Relaxed);
            }
            !tokens.is_empty()
        });
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.remove_until(Duration::MAX);
    }
}

/// A token's node and slot in the map, with the allocator's own bytes.
const ENTRY_BYTES: usize = 160;
/// Callers are promised this much less than the limit.
const TIME_TO_SWEEP: Duration = Duration::from_secs(1);
