//! Whole tokens and an offer until an answer comes, and back again when a receipt is missing.

use super::Doubt;
use crate::wire::{Answer, Support};

/// Its moments are serial numbers of [`Peers`](super::Peers).
pub(super) struct Negotiation {
    support: Option<Support>,
    /// When the latest request that got a fitting answer was sent.
    answered: u64,
    /// When the latest one that did not was sent. A slow answer to an older one proves nothing.
    unanswered: u64,
    /// What that one got instead.
    doubt: Doubt,
}

impl Negotiation {
    pub(super) fn new() -> Self {
        Self { support: None, answered: 0, unanswered: 0, doubt: Doubt::Unasked }
    }

    pub(super) fn agreed(&self) -> Result<&Support, Doubt> {
        self.support.as_ref().filter(|_| self.answered > self.unanswered).ok_or(self.doubt)
    }

    pub(super) fn on_response(&mut self, sent: u64, answer: Result<&Answer, Doubt>) {
        let tag = self.support.as_ref().map(|support| support.tag);
        match answer {
            Ok(Answer::Terms(support, _) | Answer::Refusal(support, _)) => {
                if sent > self.answered {
                    (self.support, self.answered) = (Some(support.clone()), sent);
                }
            }
            Ok(Answer::Receipt(receipt)) if tag == Some(receipt.tag) => {
                self.answered = self.answered.max(sent);
            }
            // Even behind newer answers: it may be from a slow pod beyond a proxy.
            _ => {
                (self.answered, self.unanswered) = (0, self.unanswered.max(sent));
                self.doubt = answer.err().unwrap_or(Doubt::Unasked);
            }
        }
    }
}
