//! What is known of a covered service's endpoints, where the filter cannot tell which gets a request.

use alloc::vec::Vec;
use core::{mem, time::Duration};

use crate::{host::EgressHost, wire::terms::Terms};

/// What was heard in this period and the one before.
#[derive(Default)]
pub(super) struct Service {
    periods: [Heard; 2],
    since: Duration,
}

#[derive(Default)]
struct Heard {
    /// What every answer allowed.
    terms: Option<Terms>,
    /// By the hash of their addresses.
    endpoints: Vec<u32>,
}

impl Service {
    pub(super) fn on_response(&mut self, terms: Option<&Terms>, host: &impl EgressHost) {
        let (now, [current, earlier]) = (host.now(), &mut self.periods);
        if now.abs_diff(self.since) >= PERIOD {
            (*earlier, self.since) = (mem::take(current), now);
        }
        if let Some(terms) = terms {
            current.terms = Some(terms.and(current.terms.as_ref().unwrap_or(terms)));
        }
        if current.endpoints.len() < MAX_ENDPOINTS {
            let endpoint = host.endpoint().map(|endpoint| endpoint.address as u32);
            current.endpoints.extend(endpoint.filter(|it| !current.endpoints.contains(it)));
        }
    }

    /// Endpoints differ while a change rolls out, and a request must suit any of them.
    pub(super) fn narrow(&self, terms: &Terms) -> Terms {
        let heard = self.periods.iter().filter_map(|heard| heard.terms.as_ref());
        heard.fold(terms.clone(), |terms, heard| terms.and(heard))
    }

    /// Each has an HPACK table of its own.
    pub(super) fn endpoint_count(&self) -> u32 {
        self.periods.iter().fold(1, |most, heard| most.max(heard.endpoints.len() as u32))
    }
}

const PERIOD: Duration = Duration::from_secs(5);
/// With this many, no token is found in a table again.
const MAX_ENDPOINTS: usize = 256;
