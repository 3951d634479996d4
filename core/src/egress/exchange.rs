//! One attempt at a request, from its headers to its response.

use alloc::vec::Vec;

use super::request::{Decision, Request};
use super::{filter::Egress, note::Note, response::Attempt};
use crate::wire::header::{Edit, Header};
use crate::{host::EgressHost, metrics::Counter, report::report};

/// Carries one attempt at a request through an egress filter. It may hold claims, so it has no
/// `Debug`.
#[derive(Default)]
pub struct EgressExchange {
    attempt: Attempt,
    /// The attempt whose edits the request's headers still have.
    edited_by: Option<u64>,
}

impl EgressExchange {
    /// The changes to the request's headers.
    pub fn on_request(
        &mut self,
        egress: &mut Egress,
        headers: &[Header<'_>],
        host: &impl EgressHost,
    ) -> Vec<Edit> {
        let Decision { edits, outcome, sizes, attempt } =
            Request { egress, headers, host }.decide();
        if let Attempt::Sent(sent) = &attempt {
            self.edited_by = Some(sent.contact.serial);
        }
        self.attempt = attempt;
        report(Counter::Egress(outcome), [sizes.whole, sizes.compressed], &egress.config, host);
        edits
    }

    /// Whether [`Self::undo`] has anything to put back.
    pub fn has_edited(&self) -> bool {
        self.edited_by.is_some()
    }

    /// The changes that give the request its own headers back, for a host that can still edit them
    /// once they are sent. Hashes, redirects and access logs then see what they would without us.
    pub fn undo(&mut self, request: &[Header<'_>], host: &impl EgressHost) -> Vec<Edit> {
        // After a hedge, the edits are those of the other attempt.
        let note = self.edited_by.take().and_then(|attempt| Note::of(attempt, host));
        note.and_then(|note| note.undo(request)).unwrap_or_default()
    }

    /// Whether [`Self::on_response`] has anything left to do.
    pub fn is_open(&self) -> bool {
        !matches!(self.attempt, Attempt::Done)
    }

    /// The changes to the response's headers.
    pub fn on_response(&mut self, egress: &mut Egress, host: &impl EgressHost) -> Vec<Edit> {
        egress.judge(core::mem::take(&mut self.attempt), host)
    }
}
