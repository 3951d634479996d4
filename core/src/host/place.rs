//! Where an egress filter runs, which decides what it can know of the far end.

use crate::wire::hash_address;

/// Where an egress filter runs.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Place {
    /// Before an endpoint is chosen. It runs once for a request, and cannot see its connection.
    AheadOfRouter,
    /// After that. It runs for each attempt.
    #[non_exhaustive]
    Upstream {
        /// The hash of the endpoint's address.
        endpoint: u64,
        /// How well the host knows its connections to that endpoint.
        ids: ConnectionIds,
    },
}

impl Place {
    /// On the way to the endpoint with this address.
    pub fn upstream(address: &[u8], ids: ConnectionIds) -> Self {
        Self::Upstream { endpoint: hash_address(address), ids }
    }

    /// Whether an answer speaks for the very connection that the next request takes.
    pub(crate) fn knows_connection(self) -> bool {
        matches!(self, Self::Upstream { ids, .. } if ids != ConnectionIds::Shared)
    }
}

/// How far [`EgressHost::connection`](super::EgressHost::connection) can be relied on.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum ConnectionIds {
    /// No other connection ever has the same id.
    Unique,
    /// A later connection may have the same one, as with ports.
    Reused,
    /// All connections to the endpoint have the same one, as through a tunnel.
    Shared,
}
