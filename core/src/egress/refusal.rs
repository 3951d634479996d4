//! Reads refusals, and makes retryable those that a wire form brought about.

use alloc::{vec, vec::Vec};

use crate::{
    Edit,
    host::EgressHost,
    wire::{self, GRPC_STATUS, UNAVAILABLE},
};

/// What is known of a request whose wire form may not have been rejoined.
#[derive(Clone, Copy)]
pub(super) struct Failure {
    /// The filter runs for each attempt, so the router can retry with the whole token.
    pub(super) is_upstream: bool,
    pub(super) cause: Cause,
}

/// Why a wire form may not have been rejoined.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cause {
    NoIngress,
    /// An ingress filter answered, but on other terms than the request was sent on.
    OtherTerms,
    /// They differ only in a dictionary, which may be retired and still read.
    OtherDictionaries,
}

impl Cause {
    pub(super) fn label(self) -> &'static str {
        match self {
            Self::NoIngress => "no_ingress_filter",
            Self::OtherTerms | Self::OtherDictionaries => "other_terms",
        }
    }
}

impl Failure {
    /// The changes that make the response retryable; none if it is no refusal of the credential.
    pub(super) fn retry_edits(self, host: &impl EgressHost) -> Vec<Edit> {
        let (status, grpc_status) =
            (host.response_header(STATUS), host.response_header(GRPC_STATUS));
        // Envoy adds this header to what its application sent, and not to replies of its own.
        let is_from_proxy = || host.response_header("x-envoy-upstream-service-time").is_none();
        let is_refusal = match (status.as_deref(), grpc_status.as_deref()) {
            // How a 0.1.0 ingress filter refuses an unknown dictionary or version.
            (Some(b"503"), None) => {
                self.is_upstream && self.cause != Cause::NoIngress && is_from_proxy()
            }
            // An unknown dictionary brings no other refusal, so this one is of the token itself.
            _ if self.cause == Cause::OtherDictionaries => false,
            // By definition these mean that the request was not applied.
            (Some(b"401"), _) | (_, Some(UNAUTHENTICATED)) => true,
            // An application may say this halfway through its work.
            (Some(b"403"), _) | (_, Some(PERMISSION_DENIED)) => {
                !self.is_upstream || is_from_proxy()
            }
            _ => false,
        };
        if !is_refusal {
            return Vec::new();
        }

        let cause = if self.cause == Cause::NoIngress { NO_INGRESS } else { OTHER_TERMS };
        let mut edits = Vec::new();
        if matches!(status.as_deref(), Some(b"401" | b"403" | b"503")) {
            edits.extend([Edit::set(STATUS, b"503"), Edit::set(wire::ERROR, cause)]);
        }
        if grpc_status.is_some() {
            edits.extend(unavailable(cause));
        } else if self.is_upstream {
            edits.push(Edit::set(GRPC_STATUS, UNAVAILABLE));
        }
        edits.push(Edit::remove("www-authenticate"));
        edits
    }
}

/// The changes that make a refusal in trailers retryable; none if `grpc_status` is no refusal.
pub(super) fn in_trailers(grpc_status: &[u8]) -> Vec<Edit> {
    match grpc_status {
        PERMISSION_DENIED | UNAUTHENTICATED => unavailable(NO_INGRESS),
        _ => Vec::new(),
    }
}

/// Whether the response is one that limiters, time-outs and overloaded proxies give, whatever the
/// credential.
pub(super) fn is_load_shedding(host: &impl EgressHost) -> bool {
    match host.response_header(GRPC_STATUS).as_deref() {
        // Cancelled, deadline exceeded, resource exhausted, unavailable.
        Some(grpc_status) => matches!(grpc_status, b"1" | b"4" | b"8" | b"14"),
        None => matches!(
            host.response_header(STATUS).as_deref(),
            Some(b"408" | b"413" | b"429" | b"431" | b"502" | b"503" | b"504")
        ),
    }
}

fn unavailable(cause: &str) -> Vec<Edit> {
    vec![
        Edit::set(GRPC_STATUS, UNAVAILABLE),
        Edit::set("grpc-message", cause),
        // Clients check that the details carry the same status.
        Edit::remove("grpc-status-details-bin"),
    ]
}

const STATUS: &str = ":status";
const PERMISSION_DENIED: &[u8] = b"7";
const UNAUTHENTICATED: &[u8] = b"16";
const NO_INGRESS: &str =
    "jwt-split: the destination has no ingress filter to rejoin the token; try again";
const OTHER_TERMS: &str = "jwt-split: the destination no longer rejoins this wire form; try again";
