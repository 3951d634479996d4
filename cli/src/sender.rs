//! Runs the egress filter's own decisions, as if every destination had the ingress filter.

use std::time::Duration;

use jwt_split_core::{Config, Edit, Egress, EgressOutcome, Header, Ingress, Response, Route};

pub(crate) struct Sender {
    egress: Egress,
    ingress: Ingress,
}

impl Sender {
    pub(crate) fn new(mut config: Config) -> Self {
        config.destinations = vec!["*".to_owned()];
        Self { egress: Egress::new(config.clone()), ingress: Ingress::new(config) }
    }

    /// The edits to a request once negotiation, which takes a few dozen requests, is over.
    pub(crate) fn send(
        &mut self,
        headers: &[Header<'_>],
        destination: u64,
    ) -> (Vec<Edit>, EgressOutcome) {
        let peer = Peer { destination, ingress: &self.ingress };
        loop {
            let outbound = self.egress.on_request(headers, &peer);
            let answered = outbound.ticket.map(|ticket| self.egress.on_response(ticket, &peer));
            if outbound.outcome != EgressOutcome::Negotiating || answered.is_none() {
                return (outbound.edits, outbound.outcome);
            }
        }
    }
}

/// One endpoint that always answers.
struct Peer<'a> {
    destination: u64,
    ingress: &'a Ingress,
}

impl Route for Peer<'_> {
    fn cluster(&self) -> Option<Vec<u8>> {
        Some(self.destination.to_string().into_bytes())
    }

    fn now(&self) -> Duration {
        Duration::ZERO
    }
}

impl Response for Peer<'_> {
    fn header(&self, name: &str) -> Option<Vec<u8>> {
        let (answer, value) = self.ingress.answer(0, 0)?;
        (name == answer).then(|| value.into())
    }

    fn is_local(&self) -> bool {
        false
    }

    fn endpoint(&self) -> Option<Vec<u8>> {
        self.cluster()
    }
}
