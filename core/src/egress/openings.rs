//! When connections were last opened, for a host that knows them only by their ports.
//!
//! Ports come round again. So a connection is taken for a new one unless it has been heard since
//! the last that could have its port was opened. That is seldom wrong, as a pool opens one only
//! when all its others are busy.

use hashlink::LruCache;
use xxhash_rust::xxh64::xxh64;

/// By endpoint, and by pool. Its moments are the serial numbers of requests and responses.
pub(super) struct Openings(LruCache<u64, u64>);

/// The connections of one cluster to one endpoint, both by the hash of their names.
#[derive(Clone, Copy)]
pub(super) struct Pool {
    pub(super) cluster: u64,
    pub(super) endpoint: u64,
}

impl Openings {
    pub(super) fn new() -> Self {
        Self(LruCache::new(MAX_OPENINGS))
    }

    pub(super) fn record(&mut self, pool: Pool, now: u64) {
        self.0.insert(pool.endpoint, now);
        self.0.insert(pool.key(), now);
    }

    /// Whether the connection on some port is still the one of `pool` that was `heard` there.
    /// `cluster` gives the one that uses it now.
    pub(super) fn is_the_same(
        &mut self,
        pool: Pool,
        heard: u64,
        cluster: impl FnOnce() -> Option<u64>,
    ) -> bool {
        let mut is_before = |key| self.0.get(&key).is_some_and(|&opened| opened <= heard);
        is_before(pool.endpoint) || is_before(pool.key()) && cluster() == Some(pool.cluster)
    }

    /// A connection of this pool is taken for new, so any opening that was not seen is before now.
    pub(super) fn settle(&mut self, pool: Pool, now: u64) {
        for key in [pool.endpoint, pool.key()] {
            if self.0.get(&key).is_none() {
                self.0.insert(key, now);
            }
        }
    }
}

impl Pool {
    pub(super) fn key(self) -> u64 {
        xxh64(&self.cluster.to_le_bytes(), !self.endpoint)
    }
}

const MAX_OPENINGS: usize = 8192;
