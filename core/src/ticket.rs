//! The first release's way through the filters, as wrappers around the exchanges.

#![expect(deprecated, reason = "this is what is deprecated")]

use alloc::{borrow::Cow, vec::Vec};
use core::{cell::RefCell, time::Duration};

use crate::{
    Edit, Egress, EgressOutcome, Header, Ingress, IngressOutcome, Rejection, TokenBytes,
    host::{Counter, EgressExchange, EgressHost, Host, IngressExchange, IngressHost, Total},
    wire,
};

/// Where and when a request goes.
#[deprecated(note = "implement `host::EgressHost`")]
pub trait Route {
    /// The name of the upstream cluster, or the host where there are no clusters.
    fn cluster(&self) -> Option<Vec<u8>>;
    /// The time since any fixed moment.
    fn now(&self) -> Duration;
}

/// A response's headers and origin.
#[deprecated(note = "implement `host::EgressHost`")]
pub trait Response {
    /// The value of a header, `:status` included.
    fn header(&self, name: &str) -> Option<Vec<u8>>;
    /// Whether the caller's own proxy made it, after a time-out or a failed connection, say.
    fn is_local(&self) -> bool;
    /// The address of the endpoint that sent it, if known.
    fn endpoint(&self) -> Option<Vec<u8>>;
}

/// What to do with a request that leaves.
#[deprecated(note = "use `host::EgressExchange`")]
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
#[deprecated(note = "use `host::EgressExchange`")]
#[derive(Debug)]
pub struct Ticket(EgressExchange);

/// What to do with a response.
#[deprecated(note = "use `host::EgressExchange`")]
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
}

/// What to do with a request that arrives.
#[deprecated(note = "use `host::IngressExchange`")]
#[derive(Debug)]
#[non_exhaustive]
pub struct Inbound {
    /// The changes to its headers, or the reply to send in its place. That has no headers, and 503
    /// where an exchange has 421.
    pub action: Result<Vec<Edit>, Rejection>,
    /// Whether the response, a rejection too, is to carry [`Ingress::answer`].
    pub wants_answer: bool,
    /// What to count.
    pub outcome: IngressOutcome,
    /// The length of the rejoined tokens.
    pub bytes: TokenBytes,
}

impl Egress {
    /// Decides on a request from all its headers.
    #[deprecated(note = "use `host::EgressExchange`")]
    pub fn on_request(&mut self, headers: &[Header<'_>], route: &impl Route) -> Outbound {
        let (mut exchange, host) = (EgressExchange::default(), Recorder::new(Some(route), None));
        let edits = exchange.on_request(self, headers, &host);
        let mut outcomes = EgressOutcome::ALL.iter().copied();
        Outbound {
            edits,
            ticket: exchange.is_open().then_some(Ticket(exchange)),
            outcome: (outcomes.find(|&outcome| host.count_of(Counter::Egress(outcome)) > 0))
                .unwrap_or(EgressOutcome::NoCredential),
            bytes: TokenBytes {
                whole: host.total(Total::BytesBefore) + host.total(Total::ObservedBefore),
                split: host.total(Total::BytesAfter) + host.total(Total::ObservedAfter),
            },
        }
    }

    /// Decides on the response to a request that was given a ticket.
    #[deprecated(note = "use `host::EgressExchange`")]
    pub fn on_response(&mut self, mut ticket: Ticket, response: &impl Response) -> Returning {
        let host = Recorder::new(None, Some(response));
        Returning {
            edits: ticket.0.on_response(self, &host),
            unanswered: host.total(Total::Unanswered) > 0,
            made_retryable: host.total(Total::MadeRetryable) > 0,
            wants_trailers: false,
        }
    }

    /// Always none.
    #[deprecated(note = "a status in trailers comes after the application has run, so it stays")]
    pub fn on_trailers(_grpc_status: &[u8]) -> Vec<Edit> {
        Vec::new()
    }
}

impl Ingress {
    /// Decides on a request from all its headers.
    #[deprecated(note = "use `host::IngressExchange`")]
    pub fn on_request(&self, headers: &[Header<'_>]) -> Inbound {
        let (mut exchange, host) = (IngressExchange::default(), Recorder::new(None, None));
        let mut action = exchange.on_request(self, None, headers, &host);
        let mut wants_answer = exchange.owes_answer();
        if let Err(Rejection { status, headers, .. }) = &mut action {
            wants_answer = headers.drain(..).any(|(name, _)| name == wire::ANSWER);
            *status = if *status == wire::status::MISDIRECTED { 503 } else { *status };
        }
        let mut outcomes = IngressOutcome::ALL.iter().copied();
        Inbound {
            action,
            wants_answer,
            outcome: (outcomes.find(|&outcome| host.count_of(Counter::Ingress(outcome)) > 0))
                .unwrap_or(IngressOutcome::Plain),
            bytes: TokenBytes {
                whole: host.total(Total::BytesAfter),
                split: host.total(Total::BytesBefore),
            },
        }
    }

    /// The name and value to set on a response that has this many headers, with this many bytes
    /// of names and values. `None` if one more might pass the caller's limits.
    #[deprecated(note = "use `host::IngressExchange`")]
    pub fn answer(&self, header_count: usize, header_bytes: usize) -> Option<(&'static str, &str)> {
        wire::has_room(header_count, header_bytes)
            .then(|| (wire::ANSWER, &*self.terms(wire::Abilities::default()).full))
    }
}

/// A host that keeps what is counted, for the caller to count.
struct Recorder<'a> {
    route: Option<&'a dyn Route>,
    response: Option<&'a dyn Response>,
    counts: RefCell<Vec<(Counter, u64)>>,
}

impl<'a> Recorder<'a> {
    fn new(route: Option<&'a dyn Route>, response: Option<&'a dyn Response>) -> Self {
        Self { route, response, counts: RefCell::default() }
    }

    fn count_of(&self, counter: Counter) -> u64 {
        self.counts.borrow().iter().filter(|(it, _)| *it == counter).map(|(_, count)| count).sum()
    }

    fn total(&self, total: Total) -> usize {
        self.count_of(Counter::Total(total)) as usize
    }
}

impl Host for Recorder<'_> {
    fn now(&self) -> Duration {
        self.route.map_or(Duration::ZERO, Route::now)
    }

    fn count(&self, counter: Counter, amount: u64) {
        self.counts.borrow_mut().push((counter, amount));
    }
}

impl EgressHost for Recorder<'_> {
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

impl IngressHost for Recorder<'_> {
    fn response_size(&self) -> (usize, usize) {
        (0, 0)
    }
}
