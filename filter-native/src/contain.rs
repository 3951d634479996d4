//! What becomes of a request if the module panics. Nothing is known to make it, but there is no
//! sandbox here.

use std::panic::{self, AssertUnwindSafe};

use jwt_split_core::{Edit, Header, Rejection};

use crate::envoy::{self, Level, Reply};

/// If `decide` panics the request goes on untouched, unless it may hold a wire form.
pub(crate) fn decision(
    headers: &[Header<'_>],
    decide: impl FnOnce() -> Result<Vec<Edit>, Rejection>,
) -> Result<Vec<Edit>, Reply> {
    match panic::catch_unwind(AssertUnwindSafe(decide)) {
        Ok(Ok(edits)) => Ok(edits),
        Ok(Err(Rejection { status, headers, message, code_details, .. })) => {
            Err(Reply { status, headers, body: message, code_details })
        }
        Err(_) if headers.iter().any(|(_, value)| may_be_wire_form(value)) => Err(Reply {
            status: 421,
            headers: vec![
                ("grpc-status", "14".into()),
                ("x-jwt-split-answer", "none refused".into()),
            ],
            body: "jwt-split: the filter failed; try again".into(),
            code_details: "jwt_split_panicked".into(),
        }),
        Err(_) => Ok(Vec::new()),
    }
}

/// Logs where a panic was in place of its message, which might quote a token.
pub(crate) fn keep_panics_quiet() {
    panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        envoy::log(Level::Error, &format!("jwt-split panicked at {place}"));
    }));
}

/// Shares no code with what has just panicked.
fn may_be_wire_form(value: &[u8]) -> bool {
    let mut words = value.split(|&byte| byte == b' ');
    words.any(|word| matches!(word.strip_prefix(b"split"), Some([b'0'..=b'9', ..])))
        || value.windows(7).any(|text| text == b"split3.")
}
