//! Runs the egress filter's own decisions, as if every destination had the ingress filter.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::iter;
use std::ops::DerefMut;
use std::time::Duration;

use jwt_split_core::host::{
    Counter, EgressExchange, EgressHost, Ends, Host, IngressExchange, IngressHost, Learner, Store,
    Taught,
};
use jwt_split_core::{Config, Edit, Egress, EgressOutcome, Header, Ingress};

use super::place::Place;

pub struct Sender {
    egress: Egress,
    place: Place,
    /// One learns for all callers, as each would come to much the same dictionaries.
    learner: Option<RefCell<Learner>>,
    next_tick: Duration,
}

/// Where and when a request is sent.
#[derive(Clone, Copy, Default)]
pub struct Departure {
    /// Stands for the cluster.
    pub service: u64,
    /// Stands for one worker's connections to one cluster.
    pub pool: u64,
    /// Counted from 0.
    pub endpoint: u32,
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
        if place == Place::AheadOfRouter {
            config.covered_destinations.clone_from(&config.destinations);
        }
        let learner = Learner::new(&config).map(RefCell::new);
        Self { egress: Egress::new(config), place, learner, next_tick: Duration::ZERO }
    }

    /// Sends a request as it would go once negotiation is over, and without any lesson.
    pub fn send(
        &mut self,
        headers: &[Header<'_>],
        departure: Departure,
        receiver: &mut Receiver,
    ) -> Sent {
        if departure.time >= self.next_tick {
            self.next_tick = departure.time.saturating_add(TICK);
            self.train(departure.time);
            receiver.taught.get_mut().sweep(departure.time);
        }
        let mut warm_up = 0;
        loop {
            let mut call = Call {
                departure,
                place: self.place,
                learner: self.learner.as_ref(),
                taught: &receiver.taught,
                answer: None,
                outcome: Cell::new(EgressOutcome::NoCredential),
                wakes_trainer: Cell::new(false),
            };
            let mut exchange = EgressExchange::default();
            let mut edits = exchange.on_request(&mut self.egress, headers, &call);

            // Any other answer is a receipt that only a learner heeds, and costs an unpacking.
            let is_heeded = |edit: &Edit| edit.name == OFFER || asks_to_keep(edit);
            if edits.iter().any(is_heeded) || self.learner.is_some() && !edits.is_empty() {
                call.answer =
                    answer(&receiver.ingress, &mut receiver.store, headers, &edits, &call);
                exchange.on_response(&mut self.egress, &call);
            }

            let Call { answer, outcome, wakes_trainer, .. } = call;
            if wakes_trainer.get() {
                self.train(departure.time);
            }
            let outcome = outcome.get();
            let answer_bytes = match answer {
                Some(_) if outcome == EgressOutcome::Negotiating => {
                    warm_up += 1;
                    continue;
                }
                Some(value) => ANSWER.len() + value.len(),
                None if edits.is_empty() => 0,
                None => RECEIPT_BYTES,
            };
            edits.retain(|edit| !is_lesson(edit));
            return Sent { edits, outcome, answer_bytes, warm_up };
        }
    }

    fn train(&mut self, now: Duration) {
        let Some(learner) = self.learner.as_mut().map(RefCell::get_mut) else { return };
        while let Some(mut training) = learner.next_training(now) {
            let trained = iter::repeat_with(|| training.step()).flatten().next();
            trained.into_iter().for_each(|trained| learner.adopt(trained));
        }
    }
}

fn is_lesson(edit: &Edit) -> bool {
    edit.name == OFFER && edit.value.as_ref().is_some_and(|offer| offer.starts_with(b"learn "))
}

/// A list does so without an offer.
fn asks_to_keep(edit: &Edit) -> bool {
    edit.name == "x-jwt-packed" && edit.value.as_ref().is_some_and(|list| list.contains(&b'+'))
}

/// The ingress filter at the far end of every connection.
pub struct Receiver {
    ingress: Ingress,
    store: Option<Store>,
    taught: RefCell<Taught>,
}

impl Receiver {
    pub fn new(config: Config) -> Self {
        let ingress = Ingress::new(config);
        Self { store: Store::new(&ingress, 0), ingress, taught: Taught::new(0).into() }
    }
}

/// The value of the header that the response to a request with these `edits` gains.
fn answer(
    ingress: &Ingress,
    store: &mut Option<Store>,
    headers: &[Header<'_>],
    edits: &[Edit],
    call: &Call<'_>,
) -> Option<Vec<u8>> {
    let is_edited = |name| edits.iter().any(|edit| edit.name.as_bytes() == name);
    let kept = headers.iter().copied().filter(|&(name, _)| !is_edited(name));
    let set = edits.iter().filter_map(|e| Some((e.name.as_bytes(), e.value.as_deref()?)));
    let arrived: Vec<_> = kept.chain(set).collect();

    let mut exchange = IngressExchange::default();
    exchange.on_request(ingress, store.as_mut(), &arrived, call).ok()?;
    exchange.on_response_headers(ingress, call).pop()?.value
}

/// Both proxies, for one request. The application accepts every one.
struct Call<'a> {
    departure: Departure,
    place: Place,
    learner: Option<&'a RefCell<Learner>>,
    taught: &'a RefCell<Taught>,
    answer: Option<Vec<u8>>,
    outcome: Cell<EgressOutcome>,
    wakes_trainer: Cell<bool>,
}

impl Host for Call<'_> {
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

impl EgressHost for Call<'_> {
    fn cluster(&self) -> Option<Cow<'_, [u8]>> {
        // Before routing, negotiation goes by cluster, and each worker must do its own.
        let Departure { service, pool, .. } = self.departure;
        let cluster = if self.place == Place::Upstream { service } else { pool };
        Some(cluster.to_le_bytes().to_vec().into())
    }

    fn endpoint(&self) -> Option<Cow<'_, [u8]>> {
        self.connection().map(|connection| connection.to_le_bytes().to_vec().into())
    }

    fn connection(&self) -> Option<u64> {
        let is_routed = self.place == Place::Upstream || self.answer.is_some();
        is_routed.then_some(self.departure.connection())
    }

    fn learner(&self) -> Option<impl DerefMut<Target = Learner>> {
        self.learner.map(RefCell::borrow_mut)
    }

    fn wake_trainer(&self) {
        self.wakes_trainer.set(true);
    }

    fn response_header(&self, name: &str) -> Option<Cow<'_, [u8]>> {
        match name {
            ANSWER => self.answer.as_deref().map(Cow::from),
            _ => self.outgoing_header(name),
        }
    }
}

impl IngressHost for Call<'_> {
    fn downstream_connection(&self) -> Option<u64> {
        Some(self.departure.connection())
    }

    fn ends(&self) -> Ends {
        Ends::new(Some(&self.departure.connection().to_le_bytes()), None)
    }

    fn taught(&self) -> Option<impl DerefMut<Target = Taught>> {
        Some(self.taught.borrow_mut())
    }

    fn outgoing_header(&self, name: &str) -> Option<Cow<'_, [u8]>> {
        (name == ":status").then_some(b"200".into())
    }

    fn response_size(&self) -> (usize, usize) {
        (0, 0)
    }
}

const TICK: Duration = Duration::from_secs(1);
pub(super) const OFFER: &str = "x-jwt-split-offer";
const ANSWER: &str = "x-jwt-split-answer";
const RECEIPT_BYTES: usize = ANSWER.len() + "=0a1b2c".len();
