//! Estimates how many endpoints a destination has, from the addresses of some responses.

use xxhash_rust::xxh64::xxh64;

#[derive(Default)]
pub(super) struct Endpoints {
    /// A bit for each address seen, by hash, in this window and the one before.
    current: u128,
    previous: u128,
    samples: u32,
    responses: u32,
}

impl Endpoints {
    /// Whether to ask for this response's address, which costs a host call.
    pub(super) fn wants_sample(&mut self) -> bool {
        self.responses = self.responses.wrapping_add(1);
        // A prime, so that round robin cannot hide an endpoint from the samples.
        self.samples < 16 && self.previous == 0 || self.responses.is_multiple_of(31)
    }

    pub(super) fn add(&mut self, address: &[u8]) {
        self.current |= 1 << (xxh64(address, 0) % 128);
        self.samples += 1;
        if self.samples == WINDOW {
            self.previous = core::mem::take(&mut self.current);
            self.samples = 0;
        }
    }

    pub(super) fn count(&self) -> u32 {
        (self.current | self.previous).count_ones().max(1)
    }
}

const WINDOW: u32 = 128;
