//! The endpoints of a cluster that have answered lately, from the addresses of some responses.

use alloc::vec::Vec;

use xxhash_rust::xxh64::xxh64;

#[derive(Default)]
pub(super) struct Endpoints {
    /// By the hash of their addresses.
    seen: Vec<Endpoint>,
    /// Samples in this window. An endpoint that goes a whole window with no answer is forgotten.
    samples: usize,
    /// How many of the next responses are all sampled.
    watched: usize,
    responses: u32,
}

struct Endpoint {
    hash: u32,
    is_in_window: bool,
}

impl Endpoints {
    /// Whether to ask for this response's address, which costs a host call.
    pub(super) fn wants_sample(&mut self) -> bool {
        self.responses = self.responses.wrapping_add(1);
        self.watched = self.watched.saturating_sub(1);
        // A prime, so that round robin cannot hide an endpoint from the samples.
        self.watched > 0 || self.responses.is_multiple_of(31)
    }

    pub(super) fn on_answer(&mut self, address: &[u8]) {
        match self.find(address) {
            Ok(position) => {
                self.seen.get_mut(position).into_iter().for_each(|seen| seen.is_in_window = true);
            }
            Err(position) if self.seen.len() < MAX_ENDPOINTS => {
                self.seen.insert(position, Endpoint { hash: hash(address), is_in_window: true });
            }
            Err(_) => {}
        }
        self.count_sample();
    }

    /// Whether this endpoint has answered lately enough for a missing answer to be let pass. One
    /// that goes on like this is soon forgotten.
    pub(super) fn excuses(&mut self, address: &[u8]) -> bool {
        self.watched = 2 * self.window();
        self.count_sample();
        self.find(address).is_ok()
    }

    pub(super) fn count(&self) -> u32 {
        self.seen.len().max(1) as u32
    }

    fn count_sample(&mut self) {
        self.samples += 1;
        if self.samples >= self.window() {
            self.seen.retain_mut(|seen| core::mem::take(&mut seen.is_in_window));
            self.samples = 0;
        }
    }

    /// Long enough that random balancing is all but sure to reach every endpoint.
    fn window(&self) -> usize {
        32 + 12 * self.seen.len()
    }

    fn find(&self, address: &[u8]) -> Result<usize, usize> {
        self.seen.binary_search_by_key(&hash(address), |seen| seen.hash)
    }
}

fn hash(address: &[u8]) -> u32 {
    xxh64(address, 0) as u32
}

/// Far more than a service has.
const MAX_ENDPOINTS: usize = 16_384;
