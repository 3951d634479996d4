//! The statuses that ask for a retry, and what keeps one from asking twice.
//!
//! Envoy counts an attempt towards ejection before it retries, so none of them is a server error.

use alloc::{vec, vec::Vec};

use crate::host::Host;
use crate::metrics::Total;
use crate::wire::header::{ERROR, Edit, Header, has, values};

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
pub(crate) fn is_grpc_request(request: &[Header<'_>]) -> bool {
    values(request, "content-type")
        .any(|value| matches!(value.strip_prefix(b"application/grpc"), Some([] | [b'+', ..])))
}

/// Whether the router could send the request again. If not, it must not lean on the receiver's
/// memory.
pub(crate) fn seems_possible(request: &[Header<'_>], host: &impl Host) -> bool {
    let parse = |length| str::from_utf8(length).ok()?.parse::<u64>().ok();
    let has_body = |method: &[u8]| matches!(method, b"POST" | b"PUT" | b"PATCH");
    let is_buffered = match values(request, "content-length").next() {
        Some(length) => parse(length).is_some_and(|length| length <= MAX_BODY_LEN),
        // A gRPC call never shows its size. Any other body that does not is being streamed.
        None => is_grpc_request(request) || !values(request, ":method").any(has_body),
    };
    // The router gives up retrying once it has passed on a 100, and never retries a mirror's copy.
    is_buffered && !has(request, "expect") && host.downstream_connection().is_some()
}

pub(crate) fn is_grpc_response(host: &impl Host) -> bool {
    host.response_header(STATUS).is_none_or(|status| *status == *b"200")
}

/// As far as the response's headers tell. A gRPC call that fails at once has its status there.
pub(crate) fn is_success(host: &impl Host) -> bool {
    host.response_header(STATUS).is_some_and(|status| status.starts_with(b"2"))
        && host.response_header(GRPC_STATUS).is_none_or(|status| *status == *b"0")
}

/// Whether the response's header has one of these values.
pub(crate) fn is_among(host: &impl Host, name: &str, values: &[&str]) -> bool {
    host.response_header(name).is_some_and(|found| values.iter().any(|it| *found == *it.as_bytes()))
}

pub(crate) fn is_asked_for(host: &impl Host) -> bool {
    is_among(host, GRPC_STATUS, &[CANCELLED, UNAVAILABLE])
}

/// An application may pass back the refusal of a call that it made. It has run by then, so these
/// edits keep its own caller from retrying. None for any other response.
pub(crate) fn disarm(host: &impl Host) -> Vec<Edit> {
    if !is_asked_for(host) || !is_from_a_filter(host) {
        return Vec::new();
    }
    host.count(Total::PassedBack.into(), 1);
    if is_grpc_response(host) {
        return set_grpc_status(ABORTED);
    }
    let mut edits = vec![Edit::remove(GRPC_STATUS)];
    // Browsers repeat a 421 by themselves.
    if is_among(host, STATUS, &["421", "503"]) {
        edits.push(Edit::set(STATUS, FAILED_DEPENDENCY));
    }
    edits
}

pub(crate) fn set_grpc_status(status: &str) -> Vec<Edit> {
    // Clients check that the details carry the same status.
    vec![Edit::set(GRPC_STATUS, status), Edit::remove("grpc-status-details-bin")]
}

/// Whether some filter of ours wrote the response, for this request or for another.
fn is_from_a_filter(host: &impl Host) -> bool {
    match host.response_header(GRPC_MESSAGE) {
        Some(message) if message.windows(SIGNATURE.len()).any(|part| part == SIGNATURE) => true,
        // No gRPC status maps to 421, so no transcoder or bridge writes the two together.
        None if is_among(host, STATUS, &["421"]) => true,
        _ => host.response_header(ERROR).is_some(),
    }
}

/// Envoy buffers 1 MiB by default, and advises 32 KiB at an edge. Beside a body of this size, a
/// reference would save about 2%.
const MAX_BODY_LEN: u64 = 16 << 10;
/// No retry condition of Envoy's covers these two.
const FAILED_DEPENDENCY: &str = "424";
const ABORTED: &str = "10";
/// How every message of the filters begins.
const SIGNATURE: &[u8] = b"jwt-split:";
