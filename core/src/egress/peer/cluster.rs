//! A cluster as a peer. Any of its endpoints may get a request, so it takes a run of answers.

use super::{
    Standing,
    endpoints::Endpoints,
    negotiation::{Negotiation, Turn},
};
use crate::{
    Config, EgressOutcome,
    egress::refusal,
    host::EgressHost,
    wire::{Answer, Support},
};

pub(super) struct Cluster {
    negotiation: Negotiation,
    endpoints: Endpoints,
    /// A request that was bound for it ended up at another cluster, and so may the next.
    has_misled: bool,
}

impl Cluster {
    pub(super) fn new() -> Self {
        Self { negotiation: Negotiation::new(), endpoints: Endpoints::default(), has_misled: false }
    }

    /// The request's turn in the run, and what all endpoints are believed to rejoin.
    pub(super) fn on_request(
        &mut self,
        config: &Config,
        host: &impl EgressHost,
    ) -> Result<(Option<Turn>, Option<Support>), EgressOutcome> {
        if self.has_misled {
            return Err(EgressOutcome::UnsureRoute);
        }
        self.negotiation.take_turn(config, || host.now(), self.endpoints.count())
    }

    pub(super) fn on_response(
        &mut self,
        turn: Option<Turn>,
        answer: Option<&Answer>,
        went_elsewhere: impl FnOnce() -> bool,
        host: &impl EgressHost,
    ) {
        turn.into_iter().for_each(|turn| self.on_silence(turn));
        let is_probing = self.negotiation.agreed().is_none();
        let looks_closely = answer.is_none() || is_probing || self.endpoints.wants_sample();
        if looks_closely && went_elsewhere() {
            self.has_misled = true;
            return;
        }
        let address = looks_closely.then(|| host.endpoint().unwrap_or_default());
        match (answer.map(Answer::terms), address) {
            (Some(Some(support)), address) => {
                address.iter().for_each(|address| self.endpoints.on_answer(address));
                self.negotiation.on_answer(support, self.endpoints.count());
            }
            (Some(None), _) => {}
            // A limiter ahead of the ingress filter refuses without an answer.
            (None, Some(address)) if refusal::is_load_shedding(host) => {
                match self.endpoints.excuses(&address) {
                    true => {}
                    false if is_probing => self.negotiation.on_doubt(),
                    false => self.negotiation.on_missing_answer(),
                }
            }
            (None, _) => self.negotiation.on_missing_answer(),
        }
    }

    pub(super) fn on_silence(&mut self, turn: Turn) {
        self.negotiation.on_end(turn);
    }

    /// `None` while probing.
    pub(super) fn standing(&self) -> Option<Standing> {
        if self.has_misled { Some(Standing::Rerouted) } else { self.negotiation.standing() }
    }

    pub(super) fn endpoint_count(&self) -> u32 {
        self.endpoints.count()
    }
}
