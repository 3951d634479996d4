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

#[derive(Default)]
struct Seen {
    at: Option<Duration>,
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
pub(super) struct Use {
    pub(super) name: Name,
    /// It sends only the name. If not, it sends the token and asks that it be kept.
    pub(super) refers: bool,
    key: u64,
    epoch: u32,
    sent: Duration,
}

impl References {
    pub(super) fn new() -> Self {
        Self { tokens: LruCache::new(MAX_TOKENS), reuse: MAX_REUSE }
    }

    pub(super) fn plan(&mut self, token: &[u8], store: &RemoteStore, now: Duration) -> Option<Use> {
        if store.reliance.is_paused(now) {
            return None;
        }
        let (key, epoch) = (fingerprint(token, store.connection), store.reliance.epoch);
        if !self.tokens.contains_key(&key) {
            self.tokens.insert(key, Seen::default());
        }
        let seen = self.tokens.get_mut(&key)?;
        let gap = seen.at.replace(now).map(|at| now.saturating_sub(at));
        let is_repeat = gap.is_some_and(|gap| gap <= store.keeps_for);
        self.reuse += if is_repeat { WORTH_OF_A_REPEAT } else { -1 };
        self.reuse = self.reuse.clamp(MIN_REUSE, MAX_REUSE);
        let name = (is_repeat || self.reuse > 0).then(|| Name::of(token))?;
        let holds = |it: &Promise| it.name == name && it.epoch == epoch && now < it.until;
        let refers = is_repeat && seen.promise.as_ref().is_some_and(holds);
        Some(Use { name, refers, key, epoch, sent: now })
    }

    pub(super) fn settle(
        &mut self,
        used: Use,
        keeping: Keeping,
        store: &mut RemoteStore,
        now: Duration,
    ) {
        match keeping {
            Keeping::Kept { store: id, time } if !used.refers => {
                store.reliance.on_word_from(id, now);
                store.keeps_for = time;
                // Counted from the sending, and with a quarter to spare for the way there.
                let until = used.sent.saturating_add(time * 3 / 4);
                let promise = Promise { name: used.name, until, epoch: store.reliance.epoch };
                if let Some(seen) = self.tokens.get_mut(&used.key) {
                    seen.promise = Some(promise);
                }
            }
            Keeping::Missed if used.refers => store.reliance.on_miss(used.epoch, now),
            _ => {}
        }
    }
}

impl RemoteStore {
    pub(super) fn new(connection: u64) -> Self {
        Self { connection, reliance: Reliance::default(), keeps_for: Duration::MAX }
    }
}

const MAX_TOKENS: usize = 16_384;
/// Keeping a token costs about a quarter of what one reference saves.
const WORTH_OF_A_REPEAT: i32 = 4;
const MAX_REUSE: i32 = 128;
const MIN_REUSE: i32 = -32;
