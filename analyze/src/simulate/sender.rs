//! Runs the egress filter's own decisions, as if every destination had the ingress filter.

use std::borrow::Cow;
use std::cell::Cell;
use std::time::Duration;

use jwt_split_core::host::{
    Counter, EgressExchange, EgressHost, Host, IngressExchange, IngressHost, Store,
};
use jwt_split_core::{Config, Edit, Egress, EgressOutcome, Header, Ingress};

use super::place::Place;

pub struct Sender {
    egress: Egress,
    place: Place,
}

/// Where and when a request is sent.
#[derive(Clone, Copy, Default)]
pub struct Departure {
    /// Stands for one worker's connections to one cluster.
    pub pool: u64,
    /// From 0 to `last_endpoint`.
    pub endpoint: u32,
    pub last_endpoint: u32,
    pub time: Duration,
}

impl Departure {
    pub fn connection(self) -> u64 {
        self.pool.wrapping_add(self.endpoint.into())
    }
}

/// What became of a request.
pub struct Sent {
    pub edits: Vec<Edit>,
    pub outcome: EgressOutcome,
    /// The length of the name and value of the header that its response gains.
    pub answer_bytes: usize,
    /// How many requests had to travel whole first, to negotiate.
    pub warm_up: u32,
}

impl Sender {
    pub fn new(mut config: Config, place: Place) -> Self {
        config.destinations = vec!["*".to_owned()];
        Self { egress: Egress::new(config), place }
    }

    /// Sends a request as it would go once negotiation is over.
    pub fn send(
        &mut self,
        headers: &[Header<'_>],
        departure: Departure,
        receiver: &mut Receiver,
    ) -> Sent {
        let mut warm_up = 0;
        loop {
            // Ahead of the router, negotiation hears from each of the cluster's endpoints.
            let step = if self.place == Place::Upstream { 0 } else { warm_up };
            let endpoint = (departure.endpoint + step) % (departure.last_endpoint + 1);
            let mut call = Call::new(Departure { endpoint, ..departure }, self.place);
            let mut exchange = EgressExchange::default();
            let edits = exchange.on_request(&mut self.egress, headers, &call);

            // Any other answer is a receipt that changes nothing, and costs an unpacking.
            if edits.iter().any(|edit| edit.name == OFFER || asks_to_keep(edit)) {
                call.answer = receiver.answer(headers, &edits, &call);
                exchange.on_response(&mut self.egress, &call);
            }
            exchange.on_end(&mut self.egress);

            let outcome = call.outcome.get();
            let answer_bytes = match &call.answer {
                Some(_) if outcome == EgressOutcome::Negotiating => {
                    warm_up += 1;
                    continue;
                }
                Some((name, value)) => name.len() + value.len(),
                None if edits.is_empty() => 0,
                None => RECEIPT_BYTES,
            };
            return Sent { edits, outcome, answer_bytes, warm_up };
        }
    }
}

/// A list does so without an offer.
fn asks_to_keep(edit: &Edit) -> bool {
    edit.name == "x-jwt-packed" && edit.value.as_ref().is_some_and(|list| list.contains(&b'+'))
}

/// The ingress filter at the far end of every connection.
pub struct Receiver {
    ingress: Ingress,
    store: Option<Store>,
}

impl Receiver {
    pub fn new(config: Config) -> Self {
        let ingress = Ingress::new(config);
        Self { store: Store::new(&ingress, 0), ingress }
    }

    fn answer(&mut self, headers: &[Header<'_>], edits: &[Edit], call: &Call) -> Option<Answer> {
        let is_edited = |name| edits.iter().any(|edit| edit.name.as_bytes() == name);
        let kept = headers.iter().copied().filter(|&(name, _)| !is_edited(name));
        let set = edits.iter().filter_map(|e| Some((e.name.as_bytes(), e.value.as_deref()?)));
        let arrived: Vec<_> = kept.chain(set).collect();

        let mut exchange = IngressExchange::default();
        exchange.on_request(&self.ingress, self.store.as_mut(), &arrived, call).ok()?;
        let answer = exchange.on_response_headers(&self.ingress, call).pop()?.value?;
        Some((ANSWER, String::from_utf8(answer).ok()?))
    }
}

type Answer = (&'static str, String);

/// Both proxies, for one request.
struct Call {
    departure: Departure,
    place: Place,
    answer: Option<Answer>,
    outcome: Cell<EgressOutcome>,
}

impl Call {
    fn new(departure: Departure, place: Place) -> Self {
        Self { departure, place, answer: None, outcome: Cell::new(EgressOutcome::NoCredential) }
    }
}

impl Host for Call {
    fn now(&self) -> Duration {
        self.departure.time
    }

    fn repeats_headers(&self) -> bool {
        true
    }

    fn count(&self, counter: Counter, _: u64) {
        if let Counter::Egress(outcome) = counter {
            self.outcome.set(outcome);
        }
    }
}

impl EgressHost for Call {
    fn cluster(&self) -> Option<Cow<'_, [u8]>> {
        Some(self.departure.pool.to_le_bytes().to_vec().into())
    }

    fn endpoint(&self) -> Option<Cow<'_, [u8]>> {
        self.connection().map(|connection| connection.to_le_bytes().to_vec().into())
    }

    fn connection(&self) -> Option<u64> {
        let is_routed = self.place == Place::Upstream || self.answer.is_some();
        is_routed.then_some(self.departure.connection())
    }

    fn response_header(&self, name: &str) -> Option<Cow<'_, [u8]>> {
        let (_, value) = self.answer.as_ref().filter(|answer| answer.0 == name)?;
        Some(value.as_bytes().into())
    }
}

impl IngressHost for Call {
    fn downstream_connection(&self) -> Option<u64> {
        Some(self.departure.connection())
    }

    fn response_size(&self) -> (usize, usize) {
        (0, 0)
    }
}

pub(super) const OFFER: &str = "x-jwt-split-offer";
const ANSWER: &str = "x-jwt-split-answer";
const RECEIPT_BYTES: usize = ANSWER.len() + "=0a1b2c".len();
