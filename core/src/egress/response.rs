//! What the caller's side makes of a response.

use alloc::{vec, vec::Vec};

use super::{Egress, negotiation::Offer};
use crate::{Edit, answer::Support, wire};

/// A response's headers and origin. Each is asked for only when needed, as it may cost a host call.
pub trait Response {
    /// The value of a header, `:status` included.
    fn header(&self, name: &str) -> Option<Vec<u8>>;
    /// Whether the caller's own proxy made it, after a time-out or a failed connection, say.
    fn is_local(&self) -> bool;
    /// The address of the endpoint that sent it, if known.
    fn endpoint(&self) -> Option<Vec<u8>>;
}

/// What [`Egress::on_response`] needs to know of the request.
#[derive(Debug)]
pub struct Ticket {
    pub(super) destination: u64,
    pub(super) offer: Option<Offer>,
    pub(super) rewritten: bool,
}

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
    /// Such a refusal may yet come in trailers: pass them to [`Egress::on_trailers`].
    pub wants_trailers: bool,
}

impl Egress {
    /// Decides on the response to a request that was given a ticket.
    pub fn on_response(&mut self, ticket: Ticket, response: &impl Response) -> Returning {
        let answer = response.header(wire::ANSWER);
        let unanswered = answer.is_none() && !response.is_local();
        let support = answer.map(|answer| self.support_in(answer));

        if let Some(destination) = self.destinations.known(ticket.destination) {
            let is_probing = ticket.offer.is_some() && !destination.negotiation.is_rewriting();
            if support.is_some()
                && (is_probing || destination.endpoints.wants_sample())
                && let Some(address) = response.endpoint()
            {
                destination.endpoints.add(&address);
            }
            match (ticket.offer, support) {
                (Some(offer), Some(support)) => {
                    destination.negotiation.on_answer(offer, support, destination.endpoints.count())
                }
                _ if unanswered => destination.negotiation.on_missing_answer(),
                (Some(offer), None) => destination.negotiation.on_silence(offer),
                (None, _) => {}
            }
        }

        let was_not_rejoined = unanswered && ticket.rewritten;
        let retry = if was_not_rejoined { retry_edits(response) } else { Vec::new() };
        let made_retryable = !retry.is_empty();
        Returning {
            edits: if support.is_some() { vec![Edit::remove(wire::ANSWER)] } else { retry },
            unanswered,
            made_retryable,
            wants_trailers: was_not_rejoined && !made_retryable,
        }
    }

    /// The changes that make a refusal in trailers retryable; none if `grpc_status` is no refusal.
    pub fn on_trailers(grpc_status: &[u8]) -> Vec<Edit> {
        match grpc_status {
            PERMISSION_DENIED | UNAUTHENTICATED => vec![
                Edit::set("grpc-status", UNAVAILABLE),
                Edit::set("grpc-message", NO_INGRESS),
                // Clients check that the details carry the same status.
                Edit::remove("grpc-status-details-bin"),
            ],
            _ => Vec::new(),
        }
    }

    /// A mesh has few distinct answers, so remembering one saves nearly all the parsing.
    fn support_in(&mut self, answer: Vec<u8>) -> Support {
        match &self.last_answer {
            Some((last, support)) if *last == answer => *support,
            _ => {
                let support = Support::read(&answer, &self.config, &self.dictionaries);
                self.last_answer = Some((answer, support));
                support
            }
        }
    }
}

fn retry_edits(response: &impl Response) -> Vec<Edit> {
    let mut edits = match response.header(":status").as_deref() {
        Some(b"401" | b"403") => {
            vec![Edit::set(":status", b"503"), Edit::set(wire::ERROR, NO_INGRESS)]
        }
        _ => Vec::new(),
    };
    edits.extend(
        response.header("grpc-status").iter().flat_map(|status| Egress::on_trailers(status)),
    );
    if !edits.is_empty() {
        edits.push(Edit::remove("www-authenticate"));
    }
    edits
}

const PERMISSION_DENIED: &[u8] = b"7";
const UNAVAILABLE: &[u8] = b"14";
const UNAUTHENTICATED: &[u8] = b"16";
const NO_INGRESS: &[u8] =
    b"jwt-split: the destination has no ingress filter to rejoin the token; try again";
