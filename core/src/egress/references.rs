//! Which tokens each receiver has promised to hold, and which are worth asking it to.
//!
//! Nothing here can give a request another's token. A reference is always the name of the token in
//! hand, so whatever is wrong in these tables costs a miss at most.

use core::{fmt, time::Duration};

use hashlink::LruCache;

use super::fingerprint;
use crate::{
    clock::SteadyClock,
    wire::{Keeping, Name},
};

pub(super) struct References {
    /// By the fingerprint of a token on a connection.
    tokens: LruCache<u64, Seen>,
    clock: SteadyClock,
    /// Positive while enough tokens return to pay for keeping each at first sight.
    reuse: i32,
}

struct Seen {
    at: Duration,
    promise: Option<Promise>,
}

struct Promise {
    name: Name,
    until: Duration,
    epoch: u32,
}

/// How far the store at the end of one connection is relied on.
#[derive(Debug)]
pub(super) struct Trust {
    /// Tells this connection from every other, even one that had the same port.
    connection: u64,
    store: Option<u32>,
    /// Promises hold only within the epoch in which they were made.
    epoch: u32,
    /// How long the store keeps a token, as far as is known.
    keeps_for: Duration,
    pause: Duration,
    paused_until: Duration,
}

/// What a request does with the receiver's store.
#[derive(Clone, Copy)]
pub(super) enum Use {
    Refer { name: Name, epoch: u32 },
    Supply(Supply),
}

#[derive(Clone, Copy)]
pub(super) struct Supply {
    key: u64,
    name: Name,
    sent: Duration,
}

impl References {
    pub(super) fn new() -> Self {
        Self { tokens: LruCache::new(MAX_TOKENS), clock: SteadyClock::default(), reuse: MAX_REUSE }
    }

    pub(super) fn plan(&mut self, token: &[u8], trust: &Trust, now: Duration) -> Option<Use> {
        let now = self.clock.advance(now);
        if now < trust.paused_until {
            return None;
        }
        let key = fingerprint(token, trust.connection);
        let Some(seen) = self.tokens.get_mut(&key) else {
            self.tokens.insert(key, Seen { at: now, promise: None });
            return self.first_sight(key, token, now);
        };
        if now.saturating_sub(core::mem::replace(&mut seen.at, now)) > trust.keeps_for {
            return self.first_sight(key, token, now);
        }
        self.reuse = (self.reuse + WORTH_OF_A_REPEAT).min(MAX_REUSE);
        let name = Name::of(token);
        let is_held = seen.promise.as_ref().is_some_and(|promise| {
            promise.name == name && promise.epoch == trust.epoch && now < promise.until
        });
        Some(match is_held {
            true => Use::Refer { name, epoch: trust.epoch },
            false => Use::Supply(Supply { key, name, sent: now }),
        })
    }

    pub(super) fn on_keeping(&mut self, used: Use, keeping: Keeping, trust: &mut Trust) {
        match (used, keeping) {
            (Use::Supply(Supply { key, name, sent }), Keeping::Kept { store, time }) => {
                if trust.store.replace(store).is_some_and(|earlier| earlier != store) {
                    trust.lose(self.clock.now());
                }
                trust.keeps_for = time;
                // Counted from the sending, and with a quarter to spare for the way there.
                let promise =
                    Promise { name, until: sent.saturating_add(time * 3 / 4), epoch: trust.epoch };
                if let Some(seen) = self.tokens.get_mut(&key) {
                    seen.promise = Some(promise);
                }
            }
            // All the references that were under way miss together, which is one lesson.
            (Use::Refer { epoch, .. }, Keeping::Missed) if epoch == trust.epoch => {
                trust.store = None;
                trust.lose(self.clock.now());
            }
            _ => {}
        }
    }

    fn first_sight(&mut self, key: u64, token: &[u8], now: Duration) -> Option<Use> {
        self.reuse = (self.reuse - 1).max(MIN_REUSE);
        (self.reuse > 0).then(|| Use::Supply(Supply { key, name: Name::of(token), sent: now }))
    }
}

impl Trust {
    pub(super) fn new(connection: u64) -> Self {
        Self {
            connection,
            store: None,
            epoch: 0,
            keeps_for: Duration::MAX,
            pause: Duration::ZERO,
            paused_until: Duration::ZERO,
        }
    }

    /// After a restart one pause is enough. A proxy that mixes connections earns ever longer ones.
    fn lose(&mut self, now: Duration) {
        let is_soon_again = now < self.paused_until.saturating_add(LONGEST_PAUSE);
        let doubled = if is_soon_again { self.pause * 2 } else { Duration::ZERO };
        self.pause = doubled.clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        self.paused_until = now.saturating_add(self.pause);
        self.epoch = self.epoch.wrapping_add(1);
    }
}

impl fmt::Debug for Use {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Refer { .. } => "Refer",
            Self::Supply(_) => "Supply",
        })
    }
}

const MAX_TOKENS: usize = 16_384;
/// Keeping a token costs about a quarter of what one reference saves.
const WORTH_OF_A_REPEAT: i32 = 4;
const MAX_REUSE: i32 = 128;
const MIN_REUSE: i32 = -32;
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(256);
