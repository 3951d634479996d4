//! A connection as a peer. It has one far end, so one answer is proof.

use super::openings::Pool;
use crate::{
    egress::{references::Trust, teaching::Pupil},
    wire::{Answer, Support},
};

/// Its moments are serial numbers of [`Peers`](super::Peers).
pub(super) struct Connection {
    pub(super) pool: Pool,
    support: Option<Support>,
    /// When the latest request that got a fitting answer was sent.
    answered: u64,
    /// When the latest one that did not was sent. A slow answer to an older one proves nothing.
    unanswered: u64,
    heard: u64,
    pub(super) trust: Trust,
    pub(super) pupil: Pupil,
}

impl Connection {
    pub(super) fn new(pool: Pool, now: u64) -> Self {
        Self {
            pool,
            support: None,
            answered: 0,
            unanswered: 0,
            heard: now,
            trust: Trust::new(now),
            pupil: Pupil::new(pool.cluster),
        }
    }

    pub(super) fn agreed(&self) -> Option<&Support> {
        self.support.as_ref().filter(|_| self.answered > self.unanswered)
    }

    /// When it was last known to be open.
    pub(super) fn heard(&self) -> u64 {
        self.heard
    }

    pub(super) fn on_response(&mut self, sent: u64, now: u64, answer: Option<&Answer>) {
        self.heard = now;
        if answer.is_none() {
            self.pupil.forget_receiver();
        }
        let tag = self.support.as_ref().map(|support| support.tag);
        match answer {
            Some(Answer::Terms(support) | Answer::Refusal(support)) if sent > self.answered => {
                (self.support, self.answered) = (Some(support.clone()), sent);
            }
            Some(Answer::Terms(_) | Answer::Refusal(_)) => {}
            Some(Answer::Receipt(receipt)) if tag == Some(receipt.tag) => {
                self.answered = self.answered.max(sent);
            }
            // Even behind newer answers: it may be from a slow pod beyond a proxy.
            _ => (self.answered, self.unanswered) = (0, self.unanswered.max(sent)),
        }
    }
}
