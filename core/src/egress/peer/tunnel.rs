//! A cluster's connections to one address as a peer, where the host cannot tell them apart.
//!
//! Each may lead to another pod. So it takes a run of answers, and a new run after each opening.

use super::{
    Standing,
    negotiation::{Negotiation, Turn},
};
use crate::{
    Config, EgressOutcome,
    egress::refusal,
    host::EgressHost,
    wire::{Answer, Support},
};

/// Its moments are serial numbers of [`Peers`](super::Peers).
pub(super) struct Tunnel {
    negotiation: Negotiation,
    /// How many connections the run may have to hear from.
    openings: u32,
    /// When the first request that got an answer was sent.
    first_answered: u64,
}

impl Tunnel {
    pub(super) fn new() -> Self {
        Self { negotiation: Negotiation::new(), openings: 0, first_answered: u64::MAX }
    }

    pub(super) fn on_opening(&mut self) {
        let unheard = if self.negotiation.agreed().is_some() { 0 } else { self.openings };
        self.openings = (unheard + 1).min(MAX_OPENINGS);
        self.negotiation.start_again();
    }

    /// The request's turn in the run, and what all connections are believed to rejoin.
    pub(super) fn on_request(
        &mut self,
        config: &Config,
        host: &impl EgressHost,
    ) -> Result<(Option<Turn>, Option<Support>), EgressOutcome> {
        self.negotiation.take_turn(config, || host.now(), self.openings.max(1))
    }

    pub(super) fn on_response(
        &mut self,
        sent: u64,
        turn: Option<Turn>,
        answer: Option<&Answer>,
        host: &impl EgressHost,
    ) {
        turn.into_iter().for_each(|turn| self.on_silence(turn));
        let is_probing = self.negotiation.agreed().is_none();
        match answer.map(Answer::terms) {
            Some(Some(support)) => {
                self.first_answered = self.first_answered.min(sent);
                // A request from before the opening says nothing of the new connection.
                if !is_probing || turn.is_some_and(|turn| self.negotiation.is_current(turn)) {
                    self.negotiation.on_answer(support, self.openings.max(1));
                }
            }
            Some(None) => {}
            None if refusal::is_load_shedding(host) => self.negotiation.on_doubt(),
            None if sent > self.first_answered => self.negotiation.outwait_idle_connections(),
            None => self.negotiation.on_missing_answer(),
        }
    }

    pub(super) fn on_silence(&mut self, turn: Turn) {
        self.negotiation.on_end(turn);
    }

    /// `None` while probing.
    pub(super) fn standing(&self) -> Option<Standing> {
        self.negotiation.standing()
    }
}

/// Requests that wait for one HTTP/2 connection each look like an opening.
const MAX_OPENINGS: u32 = 32;
