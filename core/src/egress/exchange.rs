//! One attempt at a request, from its headers to its end.

use alloc::vec::Vec;

use super::{Egress, note, peer::Contact, references::Use, refusal::Authority, teaching::Homework};
use crate::{
    Edit, EgressOutcome, Header, TokenBytes,
    host::{Counter, EgressHost, Place, Total, filter_state},
    wire::Support,
};

/// Carries one attempt at a request through an egress filter.
#[derive(Debug, Default)]
pub struct EgressExchange {
    state: State,
    /// The attempt whose edits the request's headers still have.
    edited_by: Option<u64>,
}

#[derive(Debug, Default)]
pub(super) enum State {
    /// Whatever comes back is left alone.
    #[default]
    Done,
    /// The request carries this filter's offer or wire form.
    Sent(Sent),
    /// It carries a wire form that someone else wrote.
    Relayed(Place),
    /// It came with someone else's offer, and left with none.
    Screened,
    /// It left as it came, under `observe_only`, and its tokens may be learned from.
    Observed(Homework),
}

#[derive(Debug)]
pub(super) struct Sent {
    pub(super) contact: Contact,
    /// The terms on which a token was rewritten, if one was.
    pub(super) rewritten: Option<Support>,
    pub(super) authority: Authority,
    pub(super) store_uses: Vec<Use>,
    /// Its tokens are all where a receiver that reads no lists would not see them.
    pub(super) has_only_embedded: bool,
    pub(super) homework: Option<Homework>,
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
        if let State::Sent(sent) = &state {
            self.edited_by = Some(sent.contact.serial);
        }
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

    /// Whether [`Self::restore`] has anything to put back.
    pub fn has_edited(&self) -> bool {
        self.edited_by.is_some()
    }

    /// The changes that give the request its own headers back, for a host that can still edit them
    /// once they are sent. Hashes, redirects and access logs then see what they would without us.
    pub fn restore(&mut self, headers: &[Header<'_>], host: &impl EgressHost) -> Vec<Edit> {
        let Some(attempt) = self.edited_by.take() else { return Vec::new() };
        // After a hedge, the edits are those of the other attempt.
        let note = host.note().filter(|note| note::attempt(note) == Some(attempt));
        let edits = note.and_then(|note| note::undo(&note, headers));
        edits.unwrap_or_default()
    }

    /// The changes to the response's headers.
    pub fn on_response(&mut self, egress: &mut Egress, host: &impl EgressHost) -> Vec<Edit> {
        egress.judge(core::mem::take(&mut self.state), host)
    }

    /// Whether [`Self::on_response`] has anything left to do.
    pub fn is_open(&self) -> bool {
        !matches!(self.state, State::Done)
    }
}

impl Decision {
    pub(super) fn untouched(outcome: EgressOutcome) -> Self {
        Self { edits: Vec::new(), outcome, bytes: TokenBytes::default(), state: State::Done }
    }
}
