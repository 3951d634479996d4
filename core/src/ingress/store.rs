//! The tokens that callers may refer to by name.

use alloc::{boxed::Box, sync::Arc};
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
    clock::SteadyClock,
    wire::{Keeping, Name},
};

/// The tokens that one worker keeps for its connections. None leaves before its time is up.
pub struct Store {
    /// By connection and name, in the order in which they expire.
    tokens: LinkedHashMap<(u64, Name), Kept, FixedState>,
    time: Duration,
    clock: SteadyClock,
    max_bytes: usize,
    /// Shared with the other workers' stores.
    bytes: Arc<AtomicUsize>,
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
        let config = &ingress.config;
        config.references.then(|| Self {
            tokens: LinkedHashMap::with_hasher(FixedState::with_seed(seed)),
            time: Duration::from_secs(config.reference_seconds.into())
                .saturating_sub(TIME_TO_SWEEP),
            clock: SteadyClock::default(),
            max_bytes: config.reference_store_bytes as usize,
            bytes: Arc::clone(&ingress.store_bytes),
        })
    }

    /// Wipes the tokens whose time is up. `now` is as [`Host::now`](crate::host::Host::now) has it.
    pub fn sweep(&mut self, now: Duration) {
        self.advance(now);
    }

    pub(super) fn get(&mut self, connection: u64, name: Name, now: Duration) -> Option<&[u8]> {
        self.advance(now);
        Some(&self.tokens.get(&(connection, name))?.token)
    }

    /// `None` if there is no room.
    pub(super) fn keep(&mut self, connection: u64, token: &[u8], now: Duration) -> Option<Keeping> {
        let until = self.advance(now).saturating_add(self.time);
        let key = (connection, Name::of(token));
        match self.tokens.to_back(&key) {
            Some(kept) => kept.until = until,
            None => {
                let with_token = |bytes: usize| {
                    bytes.checked_add(size(token)).filter(|&sum| sum <= self.max_bytes)
                };
                self.bytes.fetch_update(Ordering::Relaxed, Ordering::Relaxed, with_token).ok()?;
                self.tokens.insert(key, Kept { token: Zeroizing::new(token.into()), until });
            }
        }
        let store = self.tokens.hasher().hash_one(connection) as u32;
        Some(Keeping::Kept { store, time: self.time })
    }

    /// Sweeps, and tells the time on the store's own clock.
    fn advance(&mut self, reading: Duration) -> Duration {
        let now = self.clock.advance(reading);
        self.remove_while(|kept| kept.until <= now);
        now
    }

    fn remove_while(&mut self, is_over: impl Fn(&Kept) -> bool) {
        while self.tokens.front().is_some_and(|(_, kept)| is_over(kept))
            && let Some((_, kept)) = self.tokens.pop_front()
        {
            self.bytes.fetch_sub(size(&kept.token), Ordering::Relaxed);
        }
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.remove_while(|_| true);
    }
}

/// With its entry in the map, and the allocator's own bytes.
fn size(token: &[u8]) -> usize {
    token.len() + 160
}

/// Callers are promised this much less than the limit.
const TIME_TO_SWEEP: Duration = Duration::from_secs(1);
