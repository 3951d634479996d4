//! What becomes of a request if the module panics. Nothing is known to make it, but there is no
//! sandbox here.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::{Mutex, MutexGuard, PoisonError},
};

use jwt_split_core::{Edit, Header, Rejection};

use crate::abi::{self, Level};

/// A local reply.
#[derive(Debug)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: Vec<(&'static str, String)>,
    pub(crate) body: String,
    pub(crate) code_details: String,
}

impl Reply {
    /// Envoy gives a module's reply to a gRPC call the status OK, unless it is told another.
    fn new(
        Rejection { status, mut headers, message, code_details, .. }: Rejection,
        request: &[Header<'_>],
    ) -> Self {
        let is_grpc = |&(name, value): &Header<'_>| {
            name == b"content-type" && value.starts_with(b"application/grpc")
        };
        if status == 401 && request.iter().any(is_grpc) {
            headers.push(("grpc-status", "16".into()));
        }
        Self { status, headers, body: message, code_details }
    }
}

/// If `decide` panics the request goes on untouched, unless it may hold a wire form.
pub(crate) fn decision(
    headers: &[Header<'_>],
    decide: impl FnOnce() -> Result<Vec<Edit>, Rejection>,
) -> Result<Vec<Edit>, Reply> {
    match panic::catch_unwind(AssertUnwindSafe(decide)) {
        Ok(decision) => decision.map_err(|rejection| Reply::new(rejection, headers)),
        Err(_) if headers.iter().any(|(_, value)| may_be_wire_form(value)) => Err(Reply {
            status: 503,
            headers: vec![("grpc-status", "14".into())],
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
        abi::log(Level::Error, &format!("jwt-split panicked at {place}"));
    }));
}

/// State that a panic left half changed costs a retry at most, so it stays in use.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Shares no code with what has just panicked.
fn may_be_wire_form(value: &[u8]) -> bool {
    let mut words = value.split(|&byte| byte == b' ');
    words.any(|word| matches!(word.strip_prefix(b"split"), Some([b'0'..=b'9', ..])))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_a_panic(credential: &str) -> Result<Vec<Edit>, Reply> {
        decision(&[(b":path", b"/"), (b"authorization", credential.as_bytes())], || panic!("a bug"))
    }

    #[test]
    fn a_whole_token_goes_on_untouched() {
        assert_eq!(after_a_panic("Bearer eyJhbGciOiJub25lIn0.e30.").unwrap(), []);
    }

    #[test]
    fn a_wire_form_is_refused_so_that_it_is_retried() {
        for wire_form in ["Bearer split1.abc", "Bearer split1", "Bearer  split2.abc", "split1.abc"]
        {
            let reply = after_a_panic(wire_form).unwrap_err();
            assert_eq!((reply.status, reply.headers), (503, vec![("grpc-status", "14".into())]));
        }
    }
}
