//! One attempt at a request, from its headers to its end.

use alloc::vec::Vec;

use super::{Egress, peer::Contact, references::Use, refusal};
use crate::{
    Edit, EgressOutcome, Header, TokenBytes,
    host::{Counter, EgressHost, Total},
    wire::{self, Support},
};

/// Carries one attempt at a request through an egress filter.
#[derive(Debug, Default)]
pub struct EgressExchange {
    pub(super) state: State,
}

#[derive(Debug, Default)]
pub(super) enum State {
    /// Whatever comes back is left alone.
    #[default]
    Done,
    /// The request carries this filter's offer or wire form.
    Sent(Sent),
    /// It carries a wire form that someone else wrote.
    Relayed,
    /// It came with someone else's offer, and left with none.
    Screened,
    /// No filter rejoined its wire form, and the refusal may come in trailers.
    NotRejoined,
}

#[derive(Debug)]
pub(super) struct Sent {
    pub(super) contact: Contact,
    /// The terms on which a token was rewritten, if one was.
    pub(super) rewritten: Option<Support>,
    pub(super) has_other_header: bool,
    pub(super) store_use: Option<Use>,
}

/// What [`Egress::decide`] makes of a request.
pub(super) struct Decision {
    pub(super) edits: Vec<Edit>,
    pub(super) outcome: EgressOutcome,
    pub(super) bytes: TokenBytes,
    pub(super) state: State,
}

impl EgressExchange {
    /// The changes to the request's headers.
    pub fn on_request(
        &mut self,
        egress: &mut Egress,
        headers: &[Header<'_>],
        host: &impl EgressHost,
    ) -> Vec<Edit> {
        let Decision { edits, outcome, bytes, state } = egress.decide(headers, host);
        self.state = state;
        host.count(Counter::Egress(outcome), 1);
        if bytes.whole > 0 {
            let (before, after) = match outcome {
                EgressOutcome::Observed => (Total::ObservedBefore, Total::ObservedAfter),
                _ => (Total::BytesBefore, Total::BytesAfter),
            };
            host.count(Counter::Total(before), bytes.whole as u64);
            host.count(Counter::Total(after), bytes.split as u64);
        }
        edits
    }

    /// The changes to the response's headers.
    pub fn on_response(&mut self, egress: &mut Egress, host: &impl EgressHost) -> Vec<Edit> {
        let verdict = egress.judge(core::mem::take(&mut self.state), host);
        if verdict.wants_trailers {
            self.state = State::NotRejoined;
        }
        for (total, happened) in [
            (Total::Unanswered, verdict.unanswered),
            (Total::MadeRetryable, verdict.made_retryable),
        ] {
            if happened {
                host.count(Counter::Total(total), 1);
            }
        }
        verdict.edits
    }

    /// The changes to the response's trailers.
    pub fn on_trailers(&mut self, host: &impl EgressHost) -> Vec<Edit> {
        let status = self.wants_trailers().then(|| host.response_trailer(wire::GRPC_STATUS));
        let edits =
            status.flatten().map(|status| refusal::in_trailers(&status)).unwrap_or_default();
        if !edits.is_empty() {
            host.count(Counter::Total(Total::MadeRetryable), 1);
        }
        edits
    }

    /// Call it as the attempt ends, however it ends. One that was cancelled or failed says nothing
    /// of its peer, and is no longer waited for.
    pub fn on_end(&mut self, egress: &mut Egress) {
        if let State::Sent(sent) = core::mem::take(&mut self.state) {
            egress.peers.on_silence(&sent.contact);
        }
    }

    /// Whether the calls after [`Self::on_request`] have anything left to do.
    pub fn is_open(&self) -> bool {
        !matches!(self.state, State::Done)
    }

    fn wants_trailers(&self) -> bool {
        matches!(self.state, State::NotRejoined)
    }
}

impl Decision {
    pub(super) fn untouched(outcome: EgressOutcome) -> Self {
        Self { edits: Vec::new(), outcome, bytes: TokenBytes::default(), state: State::Done }
    }
}
