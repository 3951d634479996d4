//! The reply to a request whose token cannot be restored.

use alloc::{format, string::String, vec::Vec};

use crate::wire::header::{ANSWER, ERROR};
use crate::{error::RestoreError, metrics::IngressOutcome, retry};

/// The reply to a request whose token cannot be restored.
#[derive(Debug)]
pub struct Rejection {
    /// 401, or 421 if trying again may help.
    pub status: u16,
    /// The cause, for the caller.
    pub message: String,
    /// The cause, for the proxy's access log: `jwt_split_` and the outcome's label.
    pub code_details: String,
    /// The reply's headers.
    pub headers: Vec<(&'static str, String)>,
}

impl Rejection {
    #[cold]
    pub(super) fn new(error: RestoreError, answer: Option<Vec<u8>>, is_grpc: bool) -> Self {
        let (message, is_retryable) = (format!("jwt-split: {error}"), error.is_retryable());
        let grpc_status = match (is_retryable, is_grpc) {
            (true, true) => Some(retry::CANCELLED),
            (true, false) => Some(retry::UNAVAILABLE),
            // Envoy would give a dynamic module's reply the status OK.
            (false, true) => Some(retry::UNAUTHENTICATED),
            (false, false) => None,
        };
        let headers = [
            answer.map(|answer| (ANSWER, String::from_utf8_lossy(&answer).into())),
            grpc_status.map(|code| (retry::GRPC_STATUS, code.into())),
            is_retryable.then(|| (ERROR, message.clone())),
        ];
        Self {
            status: if is_retryable { retry::MISDIRECTED } else { 401 },
            message,
            code_details: format!("jwt_split_{}", IngressOutcome::from(error).label()),
            headers: headers.into_iter().flatten().collect(),
        }
    }
}
