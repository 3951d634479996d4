//! The statuses that ask for a retry, and what keeps one from asking twice.
//!
//! Envoy counts an attempt towards ejection before it retries, so none of them is a server error.

use alloc::{borrow::Cow, vec, vec::Vec};

use super::{ERROR, Edit, Header, values};
use crate::host::{Counter, Host, Total};

pub(crate) const STATUS: &str = ":status";
pub(crate) const GRPC_STATUS: &str = "grpc-status";
pub(crate) const GRPC_MESSAGE: &str = "grpc-message";

pub(crate) const MISDIRECTED: u16 = 421;
/// Istio's default policy retries it, and Envoy counts it as 499.
pub(crate) const CANCELLED: &str = "1";
/// The policy retries it too, and on a REST response only `:status` counts.
pub(crate) const UNAVAILABLE: &str = "14";
pub(crate) const UNAUTHENTICATED: &str = "16";

/// As Envoy's router judges it, which leaves out gRPC-Web.
pub(crate) fn is_grpc(request: &[Header<'_>]) -> bool {
    values(request, "content-type")
        .any(|value| matches!(value.strip_prefix(b"application/grpc"), Some([] | [b'+', ..])))
}

/// A response, whose headers are asked for one by one.
pub(crate) struct Response<F>(pub(crate) F);

impl<'a, F: Fn(&str) -> Option<Cow<'a, [u8]>>> Response<F> {
    pub(crate) fn is_grpc(&self) -> bool {
        self.0(STATUS).is_none_or(|status| *status == *b"200")
    }

    /// As far as its headers tell. A gRPC call that fails at once has its status there.
    pub(crate) fn is_success(&self) -> bool {
        self.0(STATUS).is_some_and(|status| status.starts_with(b"2"))
            && self.0(GRPC_STATUS).is_none_or(|status| *status == *b"0")
    }

    pub(crate) fn asks_for_retry(&self) -> bool {
        let is_retried =
            |status: &[u8]| [CANCELLED, UNAVAILABLE].map(str::as_bytes).contains(&status);
        self.0(GRPC_STATUS).is_some_and(|status| is_retried(&status))
    }

    /// An application may pass back the refusal of a call that it made. It has run by then, so
    /// these edits keep its own caller from retrying. None for any other response.
    pub(crate) fn disarm(&self, host: &impl Host) -> Vec<Edit> {
        if !self.is_our_request_for_retry() {
            return Vec::new();
        }
        host.count(Counter::Total(Total::PassedBack), 1);
        if self.is_grpc() {
            return set_grpc_status(ABORTED);
        }
        let mut edits = vec![Edit::remove(GRPC_STATUS)];
        // Browsers repeat a 421 by themselves.
        if matches!(self.0(STATUS).as_deref(), Some(b"421" | b"503")) {
            edits.push(Edit::set(STATUS, FAILED_DEPENDENCY));
        }
        edits
    }

    /// Whether some filter of ours wrote it, for this request or for another.
    fn is_our_request_for_retry(&self) -> bool {
        let names_us = |text: &[u8]| text.windows(SIGNATURE.len()).any(|part| part == SIGNATURE);
        let is_ours = || match self.0(GRPC_MESSAGE) {
            Some(message) if names_us(&message) => true,
            // No gRPC status maps to 421, so no transcoder or bridge writes the two together.
            None if self.0(STATUS).as_deref() == Some(b"421") => true,
            _ => self.0(ERROR).is_some(),
        };
        self.asks_for_retry() && is_ours()
    }
}

pub(crate) fn set_grpc_status(status: &str) -> Vec<Edit> {
    // Clients check that the details carry the same status.
    vec![Edit::set(GRPC_STATUS, status), Edit::remove("grpc-status-details-bin")]
}

/// No retry condition of Envoy's covers these two.
const FAILED_DEPENDENCY: &str = "424";
const ABORTED: &str = "10";
/// How every message of the filters begins.
const SIGNATURE: &[u8] = b"jwt-split:";
