//! What `filter_state: true` tells access logs and metrics' tags: labels and lengths, and no more.

use alloc::string::ToString;

use super::Host;

pub(crate) struct Keys {
    outcome: &'static str,
    bytes_before: &'static str,
    bytes_after: &'static str,
}

pub(crate) const EGRESS: Keys = Keys {
    outcome: "wasm.jwt_split_egress_outcome",
    bytes_before: "wasm.jwt_split_egress_bytes_before",
    bytes_after: "wasm.jwt_split_egress_bytes_after",
};

pub(crate) const INGRESS: Keys = Keys {
    outcome: "wasm.jwt_split_ingress_outcome",
    bytes_before: "wasm.jwt_split_ingress_bytes_before",
    bytes_after: "wasm.jwt_split_ingress_bytes_after",
};

/// Why a response was made retryable. No filter can set the code details of an upstream's response.
pub(crate) const RETRY_CAUSE: &str = "wasm.jwt_split_egress_retry_cause";

impl Keys {
    /// Sets zeros too, or a retry would show the bytes of the attempt before it.
    #[inline(never)]
    pub(crate) fn set(&self, outcome: &str, before: usize, after: usize, host: &impl Host) {
        host.set_filter_state(self.outcome, outcome);
        host.set_filter_state(self.bytes_before, &before.to_string());
        host.set_filter_state(self.bytes_after, &after.to_string());
    }
}
