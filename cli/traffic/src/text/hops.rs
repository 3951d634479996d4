//! Counts a call once, though a collector has it from the access logs of both its ends.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};

/// The caller and the endpoint of a logged call, and which of them logged it.
pub(super) struct Hop {
    pub(super) ends: (IpAddr, SocketAddr),
    pub(super) is_inbound: bool,
}

/// For each pair of ends, how many calls the caller has logged, and how many were taken on the
/// receiver's word before that.
#[derive(Default)]
pub(crate) struct Hops(HashMap<(IpAddr, SocketAddr), (u64, u64)>);

impl Hops {
    /// The caller's record is preferred, since only that names the service.
    pub(super) fn is_new(&mut self, hop: Hop) -> bool {
        if self.0.len() == MAX_PAIRS {
            self.0.clear();
        }
        let (outbound, inbound) = self.0.entry(hop.ends).or_default();
        *inbound += u64::from(hop.is_inbound && *outbound == 0);
        *outbound += u64::from(!hop.is_inbound);
        if hop.is_inbound { *outbound == 0 } else { outbound > inbound }
    }
}

const MAX_PAIRS: usize = 200_000;
