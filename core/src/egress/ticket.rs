//! The short way through an [`Egress`], for a client that sees each request once.

use alloc::{borrow::Cow, vec::Vec};
use core::time::Duration;

use super::{
    Egress,
    exchange::{Decision, State},
    refusal::Cause,
};
use crate::{
    Edit, EgressOutcome, Header, TokenBytes,
    host::{Counter, EgressHost, Host},
};

/// Where and when a request goes. Each is asked for only when needed, as it may cost a host call.
pub trait Route {
    /// The name of the upstream cluster, or the host where there are no clusters.
    fn cluster(&self) -> Option<Vec<u8>>;
    /// The time since any fixed moment.
    fn now(&self) -> Duration;
}

/// A response's headers and origin. Each is asked for only when needed, as it may cost a host call.
pub trait Response {
    /// The value of a header, `:status` included.
    fn header(&self, name: &str) -> Option<Vec<u8>>;
    /// Whether the caller's own proxy made it, after a time-out or a failed connection, say.
    fn is_local(&self) -> bool;
    /// The address of the endpoint that sent it, if known.
    fn endpoint(&self) -> Option<Vec<u8>>;
}

/// What to do with a request that leaves.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outbound {
    /// The changes to its headers.
    pub edits: Vec<Edit>,
    /// If present, it goes to [`Egress::on_response`] with the response.
    pub ticket: Option<Ticket>,
    /// What to count.
    pub outcome: EgressOutcome,
    /// The length of the tokens that were rewritten or observed.
    pub bytes: TokenBytes,
}

/// What [`Egress::on_response`] needs to know of the request.
#[derive(Debug)]
pub struct Ticket(State);

/// What to do with a response.
#[derive(Debug)]
#[non_exhaustive]
pub struct Returning {
    /// The changes to its headers.
    pub edits: Vec<Edit>,
    /// It came from an endpoint with no ingress filter.
    pub unanswered: bool,
    /// It refused a token that it could not rejoin, and the edits make that retryable.
    pub made_retryable: bool,
    /// Always `false`: a status in trailers comes after the application has run.
    pub wants_trailers: bool,
    /// Why it was made retryable.
    pub(super) retry_cause: Option<Cause>,
}

impl Egress {
    /// Decides on a request from all its headers.
    pub fn on_request(&mut self, headers: &[Header<'_>], route: &impl Route) -> Outbound {
        let host = Client { route: Some(route), response: None };
        let Decision { edits, outcome, bytes, state } = self.decide(headers, &host);
        let ticket = (!matches!(state, State::Done)).then_some(Ticket(state));
        Outbound { edits, ticket, outcome, bytes }
    }

    /// Decides on the response to a request that was given a ticket.
    pub fn on_response(&mut self, ticket: Ticket, response: &impl Response) -> Returning {
        self.judge(ticket.0, &Client { route: None, response: Some(response) })
    }

    /// Always none.
    #[deprecated(note = "a status in trailers comes after the application has run, so it stays")]
    pub fn on_trailers(_grpc_status: &[u8]) -> Vec<Edit> {
        Vec::new()
    }
}

impl Returning {
    pub(super) fn with(edits: Vec<Edit>) -> Self {
        Self {
            edits,
            unanswered: false,
            made_retryable: false,
            wants_trailers: false,
            retry_cause: None,
        }
    }
}

/// A host that knows a route before the request leaves, and a response after.
struct Client<'a> {
    route: Option<&'a dyn Route>,
    response: Option<&'a dyn Response>,
}

impl Host for Client<'_> {
    fn now(&self) -> Duration {
        self.route.map_or(Duration::ZERO, Route::now)
    }

    /// The caller counts what is returned to it.
    fn count(&self, _: Counter, _: u64) {}
}

impl EgressHost for Client<'_> {
    fn cluster(&self) -> Option<Cow<'_, [u8]>> {
        self.route?.cluster().map(Cow::Owned)
    }

    fn endpoint(&self) -> Option<Cow<'_, [u8]>> {
        self.response?.endpoint().map(Cow::Owned)
    }

    fn response_header(&self, name: &str) -> Option<Cow<'_, [u8]>> {
        self.response?.header(name).map(Cow::Owned)
    }

    fn is_local_reply(&self) -> bool {
        self.response.is_some_and(Response::is_local)
    }
}
