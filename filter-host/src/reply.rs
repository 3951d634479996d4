//! The ingress filter's own replies.

use jwt_split_core::Rejection;

use crate::{calls, headers};

pub fn reply(Rejection { status, message, code_details, headers, .. }: &Rejection) {
    calls::send_local_response(*status, code_details, message, &headers::serialize(headers));
}
