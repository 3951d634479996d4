use std::collections::BTreeMap;

use derive_more::{Add, AddAssign};

use crate::Notice;

/// What is known of the inputs as a whole.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// All that captures show on the hop, by [`Request::destination`](crate::Request::destination).
    pub destinations: BTreeMap<String, HopBytes>,
    /// The same for all destinations after the first 10,000.
    pub other_destinations: HopBytes,
    /// The bytes of connections with no request to read, such as encrypted ones.
    pub unread_bytes: u64,
    /// Requests that were seen but could not be decoded. Their bytes count on the hop.
    pub lost_requests: u64,
    /// What had to be left out.
    pub notices: Vec<Notice>,
}

impl Summary {
    /// The bytes of all destinations.
    pub fn total(&self) -> HopBytes {
        self.destinations.values().fold(self.other_destinations, |total, &bytes| total + bytes)
    }

    pub(crate) fn count(&mut self, destination: &str, bytes: HopBytes) {
        if let Some(sum) = self.destinations.get_mut(destination) {
            *sum += bytes;
        } else if self.destinations.len() < MAX_DESTINATIONS {
            self.destinations.insert(destination.to_owned(), bytes);
        } else {
            self.other_destinations += bytes;
        }
    }
}

/// TCP payload: heads, framing and bodies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Add, AddAssign)]
pub struct HopBytes {
    /// From clients.
    pub sent: u64,
    /// To clients.
    pub received: u64,
}

const MAX_DESTINATIONS: usize = 10_000;
