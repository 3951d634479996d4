//! The tokens that callers may refer to by name.

use alloc::{boxed::Box, sync::Arc, vec::Vec};
use core::{
    hash::BuildHasher,
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use foldhash::fast::FixedState;
use hashlink::LinkedHashMap;
use zeroize::Zeroizing;

use super::Ingress;
use crate::{
    Config,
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
    /// By connection and name, in the order in which they expire.
    tokens: LinkedHashMap<(u64, Name), Kept, FixedState>,
}

struct Kept {
    token: Zeroizing<Box<[u8]>>,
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

    pub(super) fn get(&mut self, connection: u64, name: Name, now: Duration) -> Option<&[u8]> {
        self.advance(now);
        Some(&self.queues.iter().find_map(|queue| queue.tokens.get(&(connection, name)))?.token)
    }

    /// `None` if there is no room.
    pub(super) fn keep(
        &mut self,
        config: &Config,
        connection: u64,
        token: &[u8],
        now: Duration,
    ) -> Option<Keeping> {
        let time =
            Duration::from_secs(config.reference_seconds.into()).saturating_sub(TIME_TO_SWEEP);
        let until = self.advance(now).saturating_add(time);
        if self.queues.iter().all(|queue| queue.time != time) {
            self.queues
                .push(Queue { time, tokens: LinkedHashMap::with_hasher(self.hasher.clone()) });
        }
        let tokens = &mut self.queues.iter_mut().find(|queue| queue.time == time)?.tokens;

        let key = (connection, Name::of(token));
        match tokens.to_back(&key) {
            Some(kept) => kept.until = until,
            None => {
                let with_token = |bytes: usize| {
                    let sum = bytes.checked_add(size(token))?;
                    (sum <= config.reference_store_bytes as usize).then_some(sum)
                };
                self.bytes.fetch_update(Ordering::Relaxed, Ordering::Relaxed, with_token).ok()?;
                tokens.insert(key, Kept { token: Zeroizing::new(token.into()), until });
            }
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
        self.queues.retain_mut(|Queue { tokens, .. }| {
            while tokens.front().is_some_and(|(_, kept)| kept.until <= now)
                && let Some((_, kept)) = tokens.pop_front()
            {
                self.bytes.fetch_sub(size(&kept.token), Ordering::Relaxed);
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

/// With its entry in the map, and the allocator's own bytes.
fn size(token: &[u8]) -> usize {
    token.len() + 160
}

/// Callers are promised this much less than the limit.
const TIME_TO_SWEEP: Duration = Duration::from_secs(1);
