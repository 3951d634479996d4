//! One attempt at a request, from its headers to its end.

use alloc::vec::Vec;

use super::{
    Egress,
    peer::Contact,
    references::Use,
    refusal::{self, Cause},
};
use crate::{
    Edit, EgressOutcome, Header, TokenBytes,
    host::{Counter, EgressHost, Total, filter_state},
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
    NotRejoined { sets_filter_state: bool },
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
        if egress.config.filter_state {
            filter_state::EGRESS.set(outcome.label(), bytes.whole, bytes.split, host);
        }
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
        let sets_filter_state = egress.config.filter_state;
        if verdict.wants_trailers {
            self.state = State::NotRejoined { sets_filter_state };
        }
        if verdict.unanswered {
            host.count(Counter::Total(Total::Unanswered), 1);
        }
        if let Some(cause) = verdict.retry_cause {
            report_retryable(cause, sets_filter_state, host);
        }
        verdict.edits
    }

    /// The changes to the response's trailers.
    pub fn on_trailers(&mut self, host: &impl EgressHost) -> Vec<Edit> {
        let State::NotRejoined { sets_filter_state } = self.state else { return Vec::new() };
        let status = host.response_trailer(wire::GRPC_STATUS);
        let edits = status.map(|status| refusal::in_trailers(&status)).unwrap_or_default();
        if !edits.is_empty() {
            report_retryable(Cause::NoIngress, sets_filter_state, host);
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
}

fn report_retryable(cause: Cause, sets_filter_state: bool, host: &impl EgressHost) {
    host.count(Counter::Total(Total::MadeRetryable), 1);
    if sets_filter_state {
        host.set_filter_state(filter_state::RETRY_CAUSE, cause.label());
    }
}

impl Decision {
    pub(super) fn untouched(outcome: EgressOutcome) -> Self {
        Self { edits: Vec::new(), outcome, bytes: TokenBytes::default(), state: State::Done }
    }
}
