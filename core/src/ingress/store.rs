//! The tokens that callers may refer to by name.

use alloc::{sync::Arc, vec::Vec};
use core::{
    hash::BuildHasher,
    ops::Range,
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use foldhash::fast::FixedState;
use hashlink::LinkedHashMap;

use super::{Ingress, log::Log};
use crate::{
    Config, JoinError,
    clock::SteadyClock,
    wire::{Keeping, Name},
};

/// The tokens that one worker keeps for its connections. None leaves before its time is up.
///
/// Go on using it with each [successor](Ingress::succeeding) of its [`Ingress`], even one that has
/// `references` off, or callers' references will miss.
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

    /// `None` unless `references` is on. `seed` should differ from that of any earlier store.
    pub fn new(ingress: &Ingress, seed: u64) -> Option<Self> {
        ingress.config.references.then(|| Self {
            queues: Vec::new(),
            hasher: FixedState::with_seed(seed),
            clock: SteadyClock::default(),
            bytes: Arc::clone(&ingress.store_bytes),
        })
    }

    /// Wipes the tokens whose time is up. `now` is as [`Host::now`](crate::host::Host::now) has it.
    pub fn sweep(&mut self, now: Duration) {
        self.advance(now);
    }

    pub(super) fn append_token(
        &mut self,
        connection: u64,
        name: Name,
        now: Duration,
        out: &mut Vec<u8>,
    ) -> Result<(), JoinError> {
        self.advance(now);
        let mut queues = self.queues.iter();
        let found =
            queues.find_map(|queue| Some((&queue.log, queue.tokens.get(&(connection, name))?)));
        found.map(|(log, kept)| log.copy(kept.place.clone(), out)).ok_or(JoinError::UnknownName)
    }

    /// `None` if there is no room.
    pub(super) fn keep(
        &mut self,
        config: &Config,
        connection: u64,
        (name, token): (Name, &[u8]),
        now: Duration,
    ) -> Option<Keeping> {
        let time =
            Duration::from_secs(config.reference_seconds.into()).saturating_sub(TIME_TO_SWEEP);
        let until = self.advance(now).saturating_add(time);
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
        if tokens.insert((connection, name), kept).is_some() {
            self.bytes.fetch_sub(ENTRY_BYTES, Ordering::Relaxed);
        }
        Some(Keeping::Kept { store: self.hasher.hash_one(connection) as u32, time })
    }

    /// Sweeps, and tells the time on the store's own clock.
    fn advance(&mut self, reading: Duration) -> Duration {
        let now = self.clock.advance(reading);
        self.remove_until(now);
        now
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
