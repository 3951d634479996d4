//! Tells the operator when splitting stops for a destination.

use alloc::format;

use hashlink::LruCache;
use xxhash_rust::xxh64::xxh64;

use super::peer::Standing;
use crate::host::{EgressHost, Throttle};

pub(super) struct Warnings {
    /// The clusters that tokens were split for, by the hash of their names. Of any other it is no
    /// news that it has no filter.
    destinations: LruCache<u64, Throttle<1>>,
    all: Throttle<10>,
}

impl Warnings {
    pub(super) fn new() -> Self {
        Self { destinations: LruCache::new(MAX_DESTINATIONS), all: Throttle::default() }
    }

    /// The current response has changed the standing of its cluster, or of one connection to it.
    #[cold]
    pub(super) fn on_change(&mut self, standing: Standing, host: &impl EgressHost) {
        let Some(name) = host.cluster() else { return };
        let key = xxh64(&name, 0);
        let mut is_news =
            || self.destinations.get(&key).is_some_and(|throttle| throttle.lets_pass(host.now()));
        let (whom, cause) = match standing {
            Standing::Unanswered if is_news() => ("", UNANSWERED),
            Standing::Unsupported if is_news() => ("", UNSUPPORTED),
            // It happens once to a cluster, and only the name of the other is at hand.
            Standing::Rerouted => ("a cluster whose request went to ", REROUTED),
            Standing::Splitting if !self.destinations.contains_key(&key) => {
                self.destinations.insert(key, Throttle::default());
                return;
            }
            _ => return,
        };
        if self.all.lets_pass(host.now()) {
            let name = name.get(..MAX_NAME_LEN).unwrap_or(&name).escape_ascii();
            host.warn(&format!("jwt-split egress stopped splitting for {whom}\"{name}\": {cause}"));
        }
    }
}

const UNANSWERED: &str = "a response had no answer, so an endpoint has no ingress filter that reads \
    the token's header, or a filter ahead of it replied";
const UNSUPPORTED: &str = "the answer allows none of this filter's headers, so `headers` differs \
    there, or a proxy on the way takes the token or has compressed it";
const REROUTED: &str = "a later filter changes the route; run this one after load balancing";
const MAX_DESTINATIONS: usize = 4096;
/// Room for the longest host name, within one of Istio's cluster names.
const MAX_NAME_LEN: usize = 384;
