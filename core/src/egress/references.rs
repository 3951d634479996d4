//! Which tokens each receiver has promised to hold, and which are worth asking it to.
//!
//! Nothing here can give a request another's token. A reference is always the name of the token in
//! hand, so whatever is wrong in these tables costs a miss at most.

use core::time::Duration;

use hashlink::LruCache;

use super::reliance::Reliance;
use crate::jws::fingerprint;
use crate::wire::{answer::Keeping, name::Name};

pub(super) struct References {
    /// By the fingerprint of a token on a connection.
    tokens: LruCache<u64, Seen>,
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

/// What is known of the store at the end of one connection.
pub(super) struct RemoteStore {
    /// Tells this connection from every other, even one that had the same port.
    connection: u64,
    reliance: Reliance,
    /// How long the store keeps a token, as far as is known.
    keeps_for: Duration,
}

/// What a request does with the receiver's store.
#[derive(Clone, Copy)]
pub(super) enum Use {
    /// Sends only the name of a token that is kept.
    Refer { name: Name, epoch: u32 },
    /// Sends the token, and asks that it be kept.
    Supply { key: u64, name: Name, sent: Duration },
}

impl References {
    pub(super) fn new() -> Self {
        Self { tokens: LruCache::new(MAX_TOKENS), reuse: MAX_REUSE }
    }

    pub(super) fn plan(&mut self, token: &[u8], store: &RemoteStore, now: Duration) -> Option<Use> {
        if store.reliance.is_paused(now) {
            return None;
        }
        let key = fingerprint(token, store.connection);
        let Some(seen) = self.tokens.get_mut(&key) else {
            self.tokens.insert(key, Seen { at: now, promise: None });
            return self.first_sight(key, token, now);
        };
        if now.saturating_sub(core::mem::replace(&mut seen.at, now)) > store.keeps_for {
            return self.first_sight(key, token, now);
        }
        self.reuse = (self.reuse + WORTH_OF_A_REPEAT).min(MAX_REUSE);
        let (name, epoch) = (Name::of(token), store.reliance.epoch);
        let is_held = seen.promise.as_ref().is_some_and(|promise| {
            promise.name == name && promise.epoch == epoch && now < promise.until
        });
        Some(match is_held {
            true => Use::Refer { name, epoch },
            false => Use::Supply { key, name, sent: now },
        })
    }

    pub(super) fn on_keeping(
        &mut self,
        used: Use,
        keeping: Keeping,
        store: &mut RemoteStore,
        now: Duration,
    ) {
        match (used, keeping) {
            (Use::Supply { key, name, sent }, Keeping::Kept { store: id, time }) => {
                store.reliance.on_word_from(id, now);
                store.keeps_for = time;
                // Counted from the sending, and with a quarter to spare for the way there.
                let until = sent.saturating_add(time * 3 / 4);
                let promise = Promise { name, until, epoch: store.reliance.epoch };
                if let Some(seen) = self.tokens.get_mut(&key) {
                    seen.promise = Some(promise);
                }
            }
            (Use::Refer { epoch, .. }, Keeping::Missed) => store.reliance.on_miss(epoch, now),
            _ => {}
        }
    }

    fn first_sight(&mut self, key: u64, token: &[u8], now: Duration) -> Option<Use> {
        self.reuse = (self.reuse - 1).max(MIN_REUSE);
        (self.reuse > 0).then(|| Use::Supply { key, name: Name::of(token), sent: now })
    }
}

impl RemoteStore {
    pub(super) fn new(connection: u64) -> Self {
        Self { connection, reliance: Reliance::default(), keeps_for: Duration::MAX }
    }
}

impl Use {
    /// Spares working it out again.
    pub(super) fn name_of(token: &[u8], planned: Option<Self>) -> Name {
        match planned {
            Some(Self::Refer { name, .. } | Self::Supply { name, .. }) => name,
            None => Name::of(token),
        }
    }
}

const MAX_TOKENS: usize = 16_384;
/// Keeping a token costs about a quarter of what one reference saves.
const WORTH_OF_A_REPEAT: i32 = 4;
const MAX_REUSE: i32 = 128;
const MIN_REUSE: i32 = -32;
