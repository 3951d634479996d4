//! What is known of a covered service's endpoints, where the filter cannot tell which gets a request.

use alloc::vec::Vec;
use core::{mem, time::Duration};

use xxhash_rust::xxh64::xxh64;

use crate::{host::EgressHost, wire::Support};

/// What was heard in this period and the one before.
#[derive(Default)]
pub(super) struct Service {
    periods: [Heard; 2],
    since: Duration,
}

struct Heard {
    /// What every answer allowed.
    terms: Support,
    /// By the hash of their addresses.
    endpoints: Vec<u32>,
}

impl Service {
    pub(super) fn on_response(&mut self, terms: Option<&Support>, host: &impl EgressHost) {
        let (now, [current, earlier]) = (host.now(), &mut self.periods);
        if now.abs_diff(self.since) >= PERIOD {
            (*earlier, self.since) = (mem::take(current), now);
        }
        terms.into_iter().for_each(|terms| current.terms.narrow_to(terms));
        if current.endpoints.len() < MAX_ENDPOINTS {
            let endpoint = host.endpoint().map(|address| xxh64(&address, 0) as u32);
            current.endpoints.extend(endpoint.filter(|it| !current.endpoints.contains(it)));
        }
    }

    /// Endpoints differ while a change rolls out, and a request must suit any of them.
    pub(super) fn narrow(&self, terms: &mut Support) {
        self.periods.iter().for_each(|heard| terms.narrow_to(&heard.terms));
    }

    /// Each has an HPACK table of its own.
    pub(super) fn endpoint_count(&self) -> u32 {
        self.periods.iter().fold(1, |most, heard| most.max(heard.endpoints.len() as u32))
    }
}

impl Default for Heard {
    fn default() -> Self {
        Self { terms: Support::ASSUMED, endpoints: Vec::new() }
    }
}

const PERIOD: Duration = Duration::from_secs(5);
/// With this many, no token is found in a table again.
const MAX_ENDPOINTS: usize = 256;
