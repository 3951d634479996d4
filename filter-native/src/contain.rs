//! What becomes of a request if the module panics. Nothing is known to make it, but there is no
//! sandbox here.

use std::panic::{self, AssertUnwindSafe};

use jwt_split_core::{Edit, Header, Rejection};

use crate::envoy::{self, Level};

/// If `decide` panics the request goes on untouched, unless it may hold a compressed token.
pub(crate) fn decision(
    headers: &[Header<'_>],
    decide: impl FnOnce() -> Result<Vec<Edit>, Rejection>,
) -> Result<Vec<Edit>, Rejection> {
    panic::catch_unwind(AssertUnwindSafe(decide)).unwrap_or_else(|_| {
        if !headers.iter().any(|(_, value)| may_be_compressed(value)) {
            return Ok(Vec::new());
        }
        let headers = [("grpc-status", "14"), ("x-jwt-split-answer", "none refused")];
        Err(Rejection {
            status: 421,
            headers: headers.map(|(name, value)| (name, value.into())).into(),
            message: "jwt-split: the filter failed; try again".into(),
            code_details: "jwt_split_panicked".into(),
        })
    })
}

/// Logs where a panic was in place of its message, which might quote a token.
pub(crate) fn keep_panics_quiet() {
    panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        envoy::log(Level::Error, &format!("jwt-split panicked at {place}"));
    }));
}

/// Shares no code with what has just panicked.
fn may_be_compressed(value: &[u8]) -> bool {
    let mut words = value.split(|&byte| byte == b' ');
    words.any(|word| matches!(word.strip_prefix(b"split"), Some([b'0'..=b'9', ..])))
        || value.windows(7).any(|text| text == b"split3.")
}
