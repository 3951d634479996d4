//! Tells the operator why tokens stay whole, where that is news or calls for a change.

use alloc::{format, vec::Vec};

use hashlink::LruCache;

use super::peers::cluster_hash;
use crate::{host::EgressHost, metrics::EgressOutcome as Outcome, time::Throttle};

pub(super) struct Warnings {
    /// The clusters that tokens were compressed for, by the hash of their names. Of any other it is no
    /// news that it has no filter.
    destinations: LruCache<u64, Throttle<1>>,
    all: Throttle<10>,
    /// The causes that are told only once, and have been.
    told: Vec<&'static str>,
}

impl Warnings {
    pub(super) fn new() -> Self {
        let destinations = LruCache::new(MAX_DESTINATIONS);
        Self { destinations, all: Throttle::default(), told: Vec::new() }
    }

    /// The current response has changed the standing of its peer.
    #[cold]
    pub(super) fn on_change(&mut self, standing: Result<(), Outcome>, host: &impl EgressHost) {
        let Some(key) = cluster_hash(host) else { return };
        let cause = match standing {
            Ok(()) => {
                self.destinations.entry(key).or_insert_with(Throttle::default);
                return;
            }
            Err(Outcome::Unsupported) => UNSUPPORTED,
            Err(Outcome::Unproven) => UNPROVEN,
            Err(_) => UNANSWERED,
        };
        match self.destinations.get(&key) {
            Some(throttle) if throttle.lets_pass(host.now()) && self.all.lets_pass(host.now()) => {
                warn("stopped splitting", cause, host);
            }
            None if cause == UNPROVEN => self.once(cause, host),
            _ => {}
        }
    }

    pub(super) fn on_no_contact(&mut self, reason: Outcome, host: &impl EgressHost) {
        if reason == Outcome::ConnectionUnknown {
            self.once(UNKNOWN_CONNECTION, host);
        }
    }

    fn once(&mut self, cause: &'static str, host: &impl EgressHost) {
        if !self.told.contains(&cause) {
            self.told.push(cause);
            warn("leaves tokens whole", cause, host);
        }
    }
}

#[cold]
fn warn(effect: &str, cause: &str, host: &impl EgressHost) {
    let name = host.cluster().unwrap_or_default();
    let name = name.get(..MAX_NAME_LEN).unwrap_or(&name).escape_ascii();
    host.warn(&format!("jwt-split egress {effect} for \"{name}\": {cause}"));
}

const UNANSWERED: &str = "a response had no answer, so an endpoint has no ingress filter that reads \
    the token's header, or a filter ahead of it replied";
const UNSUPPORTED: &str = "the answer allows none of this filter's headers, so `headers` differs \
    there, or a proxy on the way takes the token or has compressed it";
const UNPROVEN: &str = "the answer does not prove to come from the next hop. Upgrade the receiver \
    if it is older, or if only NAT or a TCP relay lies between, list it in `covered_destinations`";
const UNKNOWN_CONNECTION: &str = "it cannot see the connection before routing, nor in Wasm through \
    a tunnel or a Unix socket. If every endpoint has the ingress filter, with no HTTP proxy on the \
    way, list the destination in `covered_destinations`";
const MAX_DESTINATIONS: usize = 4096;
/// Room for the longest host name, within one of Istio's cluster names.
const MAX_NAME_LEN: usize = 384;
