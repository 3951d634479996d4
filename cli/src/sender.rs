//! Runs the egress filter's own decisions, as if every destination had the ingress filter.

use std::borrow::Cow;
use std::cell::Cell;
use std::time::Duration;

use jwt_split_core::host::{
    Counter, EgressExchange, EgressHost, Host, IngressExchange, IngressHost, Store,
};
use jwt_split_core::{Config, Edit, Egress, EgressOutcome, Header, Ingress};

use crate::place::Place;

pub(crate) struct Sender {
    egress: Egress,
    place: Place,
}

/// Where and when a request is sent.
#[derive(Clone, Copy, Default)]
pub(crate) struct Departure {
    pub(crate) connection: u64,
    pub(crate) time: Duration,
}

impl Sender {
    pub(crate) fn new(mut config: Config, place: Place) -> Self {
        config.destinations = vec!["*".to_owned()];
        Self { egress: Egress::new(config), place }
    }

    /// The edits to a request once negotiation is over.
    pub(crate) fn send(
        &mut self,
        headers: &[Header<'_>],
        departure: Departure,
        receiver: &mut Receiver,
    ) -> (Vec<Edit>, EgressOutcome) {
        loop {
            let outcome = Cell::new(EgressOutcome::NoCredential);
            let mut call = Call { departure, place: self.place, answer: None, outcome };
            let mut exchange = EgressExchange::default();
            let edits = exchange.on_request(&mut self.egress, headers, &call);

            // Any other answer is a receipt that changes nothing, and costs an unpacking.
            let asks = edits.iter().any(|edit| edit.name == OFFER);
            if asks {
                call.answer = receiver.answer(headers, &edits, &call);
                exchange.on_response(&mut self.egress, &call);
            }
            exchange.on_end(&mut self.egress);
            if call.outcome.get() != EgressOutcome::Negotiating || call.answer.is_none() {
                return (edits, call.outcome.get());
            }
        }
    }
}

/// The ingress filter at the far end of every connection.
pub(crate) struct Receiver {
    ingress: Ingress,
    store: Option<Store>,
}

impl Receiver {
    pub(crate) fn new(config: Config) -> Self {
        let ingress = Ingress::new(config);
        Self { store: Store::new(&ingress, 0), ingress }
    }

    fn answer(&mut self, headers: &[Header<'_>], edits: &[Edit], call: &Call) -> Option<Answer> {
        let Some(store) = &mut self.store else {
            return self.ingress.answer(0, 0).map(|(name, value)| (name, value.to_owned()));
        };
        let is_edited = |name| edits.iter().any(|edit| edit.name.as_bytes() == name);
        let kept = headers.iter().copied().filter(|&(name, _)| !is_edited(name));
        let set = edits.iter().filter_map(|e| Some((e.name.as_bytes(), e.value.as_deref()?)));
        let arrived: Vec<_> = kept.chain(set).collect();

        let mut exchange = IngressExchange::default();
        exchange.on_request(&self.ingress, Some(store), &arrived, call).ok()?;
        exchange.on_response(&self.ingress, call).map(|(name, value)| (name, value.into_owned()))
    }
}

type Answer = (&'static str, String);

/// Both proxies, for one request. Each connection has a cluster and an endpoint to itself.
struct Call {
    departure: Departure,
    place: Place,
    answer: Option<Answer>,
    outcome: Cell<EgressOutcome>,
}

impl Host for Call {
    fn now(&self) -> Duration {
        self.departure.time
    }

    fn count(&self, counter: Counter, _: u64) {
        if let Counter::Egress(outcome) = counter {
            self.outcome.set(outcome);
        }
    }
}

impl EgressHost for Call {
    fn cluster(&self) -> Option<Cow<'_, [u8]>> {
        Some(self.departure.connection.to_string().into_bytes().into())
    }

    fn endpoint(&self) -> Option<Cow<'_, [u8]>> {
        self.connection().and_then(|_| self.cluster())
    }

    fn connection(&self) -> Option<u64> {
        let is_routed = self.place == Place::Upstream || self.answer.is_some();
        is_routed.then_some(self.departure.connection)
    }

    fn response_header(&self, name: &str) -> Option<Cow<'_, [u8]>> {
        let (_, value) = self.answer.as_ref().filter(|answer| answer.0 == name)?;
        Some(value.as_bytes().into())
    }
}

impl IngressHost for Call {
    fn downstream_connection(&self) -> Option<u64> {
        Some(self.departure.connection)
    }

    fn response_size(&self) -> (usize, usize) {
        (0, 0)
    }
}

const OFFER: &str = "x-jwt-split-offer";
