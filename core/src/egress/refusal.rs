//! Tells when a response proves that the application never saw the request, and asks for a retry.
//!
//! A missing header proves nothing, since error pages and proxies drop headers.

use alloc::{string::ToString, vec, vec::Vec};

use xxhash_rust::xxh64::xxh64;

use super::note::Place;
use crate::retry::{self, GRPC_MESSAGE, GRPC_STATUS, STATUS, is_among};
use crate::wire::header::{ERROR, Edit, Header, values};
use crate::{host::Host, labelled::labelled};

labelled! {
    /// Who refused a compressed token.
    pub(super) enum Cause {
        /// `jwt_authn`, so no filter had restored it.
        NoIngress = "no_ingress_filter",
        /// The ingress filter.
        OtherTerms = "other_terms",
    }
}

impl Cause {
    /// After load balancing, the edits make the router retry without holding it against the
    /// endpoint. Before routing they are for the application.
    pub(super) fn retry_edits(self, place: Place, host: &impl Host) -> Vec<Edit> {
        let is_grpc = retry::is_grpc_response(host);
        let mut edits = match (is_grpc, place) {
            (true, Place::AfterLoadBalancing) => retry::set_grpc_status(retry::CANCELLED),
            (true, Place::BeforeRouting) => retry::set_grpc_status(retry::UNAVAILABLE),
            (false, Place::AfterLoadBalancing) => vec![
                Edit::set(STATUS, retry::MISDIRECTED.to_string()),
                Edit::set(GRPC_STATUS, retry::UNAVAILABLE),
            ],
            (false, Place::BeforeRouting) => {
                vec![Edit::set(STATUS, "503"), Edit::remove(GRPC_STATUS)]
            }
        };
        match self {
            Self::NoIngress => {
                edits.extend(is_grpc.then(|| Edit::set(GRPC_MESSAGE, NO_INGRESS)));
                edits.extend([Edit::set(ERROR, NO_INGRESS), Edit::remove(CHALLENGE)]);
            }
            Self::OtherTerms if host.response_header(ERROR).is_none() => {
                edits.push(Edit::set(ERROR, OTHER_TERMS));
            }
            Self::OtherTerms => {}
        }
        edits
    }
}

/// The hash of a request's `:authority`, where the host shows it.
#[derive(Clone, Copy)]
pub(super) struct Authority(Option<u64>);

impl Authority {
    pub(super) fn of(request: &[Header<'_>]) -> Self {
        Self(values(request, ":authority").next().map(|name| xxh64(name, 0)))
    }

    /// Whether the response is `jwt_authn`'s own, to a malformed token sent to this authority. The
    /// challenge names it, which sets apart a reply that an application passes back from elsewhere.
    pub(super) fn found_token_malformed(self, host: &impl Host) -> bool {
        let has = |name, value: &str| is_among(host, name, &[value]);
        let says = |message: &&str| match has(STATUS, "401") {
            // No filter reads bodies.
            true => {
                has("content-type", "text/plain")
                    && has("content-length", &message.len().to_string())
            }
            false => has(GRPC_STATUS, retry::UNAUTHENTICATED) && has(GRPC_MESSAGE, message),
        };
        host.response_header(CHALLENGE).is_some_and(|challenge| self.is_challenged_by(&challenge))
            && MALFORMED.iter().any(says)
    }

    fn is_challenged_by(self, challenge: &[u8]) -> bool {
        let url = challenge
            .strip_prefix(br#"Bearer realm=""#)
            .and_then(|rest| rest.strip_suffix(br#"", error="invalid_token""#));
        let named = url.and_then(|url| url.split(|&byte| byte == b'/').nth(2));
        named.is_some_and(|name| self.0.is_none_or(|ours| ours == xxh64(name, 0)))
    }
}

/// Whether the response is one that limiters, time-outs and overloaded proxies give, whatever the
/// credential.
pub(super) fn is_load_shedding(host: &impl Host) -> bool {
    match host.response_header(GRPC_STATUS) {
        // Cancelled, deadline exceeded, resource exhausted, unavailable.
        Some(status) => matches!(&*status, b"1" | b"4" | b"8" | b"14"),
        None => is_among(host, STATUS, &["408", "413", "429", "431", "502", "503", "504"]),
    }
}

const CHALLENGE: &str = "www-authenticate";
/// What `jwt_authn` says of a marker, which by chance may have two dots.
const MALFORMED: [&str; 3] = [
    "Jwt is not in the form of Header.Payload.Signature with two dots and 3 sections",
    "Jwt header is an invalid Base64url encoded",
    "Jwt header is an invalid JSON",
];
const NO_INGRESS: &str =
    "jwt-split: the destination has no ingress filter to rejoin the token; try again";
const OTHER_TERMS: &str = "jwt-split: the destination could not rejoin the token; try again";
