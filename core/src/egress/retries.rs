//! Which requests the router could not send again. They do not lean on the receiver's memory.

use crate::{
    Header,
    host::EgressHost,
    wire::{has, status::is_grpc, values},
};

pub(super) fn seem_possible(request: &[Header<'_>], host: &impl EgressHost) -> bool {
    let is_buffered = match values(request, "content-length").next() {
        Some(length) => parse(length).is_some_and(|length| length <= MAX_BODY_LEN),
        // A gRPC call never shows its size. Any other body that does not is being streamed.
        None => {
            is_grpc(request)
                || !values(request, ":method").any(|it| matches!(it, b"POST" | b"PUT" | b"PATCH"))
        }
    };
    // The router gives up retrying once it has passed on a 100.
    is_buffered && !has(request, "expect") && !host.is_mirror()
}

fn parse(length: &[u8]) -> Option<u64> {
    str::from_utf8(length).ok()?.parse().ok()
}

/// Envoy buffers 1 MiB by default, and advises 32 KiB at an edge. Beside a body of this size, a
/// reference would save about 2%.
const MAX_BODY_LEN: u64 = 16 << 10;
