//! Runs both filters' own decisions, as if every endpoint had the ingress filter.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::iter;
use std::ops::DerefMut;
use std::time::Duration;

use jwt_split_core::host::{EgressHost, Host};
use jwt_split_core::{
    Config, ConnectionIds, Counter, Egress, EgressExchange, EgressOutcome, Endpoint, Identities,
    Learner,
};
use jwt_split_traffic::{Header, Receiver, apply, borrowed};

/// One pair stands for all, since each caller would learn much the same dictionaries.
pub struct Filters {
    egress: Egress,
    learner: Option<RefCell<Learner>>,
    receiver: Receiver,
    trained_at: Duration,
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
    pub headers: Vec<Header>,
    pub outcome: EgressOutcome,
    /// What its response gains over HTTP/1.1.
    pub answer_bytes: usize,
}

impl Filters {
    pub fn new(mut config: Config) -> Self {
        config.destinations = vec!["*".to_owned()];
        let (learner, receiver) =
            (Learner::new(&config).map(RefCell::new), Receiver::new(config.clone()));
        Self { egress: Egress::new(config), learner, receiver, trained_at: Duration::ZERO }
    }

    /// Sends a request as it would go once negotiation is over, and without any lesson.
    pub fn send(&mut self, original: &[Header], departure: Departure) -> Sent {
        self.receiver.advance(departure.time);
        if departure.time.as_secs() > self.trained_at.as_secs() {
            self.train(departure.time);
        }
        let mut call = Call { departure, learner: self.learner.as_ref(), ..Call::default() };
        let (mut exchange, mut headers) = (EgressExchange::default(), original.to_vec());
        apply(&exchange.on_request(&mut self.egress, &borrowed(original), &call), &mut headers);
        let answer = self.receiver.restore(&mut headers.clone(), Some(departure.connection()));
        call.answer = answer.unwrap_or_default();
        exchange.on_response(&mut self.egress, &call);

        let (outcome, answer) =
            (call.outcome.get().unwrap_or(EgressOutcome::NoCredential), call.answer);
        if call.wakes_trainer.get() {
            self.train(departure.time);
        }
        if answer.is_some() && outcome == EgressOutcome::Negotiating {
            return self.send(original, departure);
        }
        headers
            .retain(|(name, value)| name != b"x-jwt-split-offer" || !value.starts_with(b"learn "));
        let answer_bytes = answer.map_or(0, |value| ANSWER.len() + ": \r\n".len() + value.len());
        Sent { headers, outcome, answer_bytes }
    }

    fn train(&mut self, now: Duration) {
        self.trained_at = now;
        let Some(learner) = self.learner.as_mut().map(RefCell::get_mut) else { return };
        while let Some(mut training) = learner.next_training(now) {
            let trained = iter::repeat_with(|| training.step()).flatten().next();
            trained.into_iter().for_each(|trained| learner.adopt(trained));
        }
    }
}

/// The caller's proxy, for one request.
#[derive(Default)]
struct Call<'a> {
    departure: Departure,
    learner: Option<&'a RefCell<Learner>>,
    answer: Option<Vec<u8>>,
    outcome: Cell<Option<EgressOutcome>>,
    wakes_trainer: Cell<bool>,
}

impl Host for Call<'_> {
    fn now(&self) -> Duration {
        self.departure.time
    }

    fn response_header(&self, name: &str) -> Option<Cow<'_, [u8]>> {
        match name {
            ANSWER => self.answer.as_deref().map(Cow::from),
            _ => (name == ":status").then_some(b"200".into()),
        }
    }

    fn downstream_connection(&self) -> Option<u64> {
        Some(0)
    }

    fn leave_note(&self, _: Vec<u8>) {}

    fn note(&self) -> Option<Cow<'_, [u8]>> {
        None
    }

    fn count(&self, counter: Counter, _: u64) {
        if let Counter::Egress(outcome) = counter {
            self.outcome.set(Some(outcome));
        }
    }
}

impl EgressHost for Call<'_> {
    fn cluster(&self) -> Option<Cow<'_, [u8]>> {
        Some(self.departure.service.to_le_bytes().to_vec().into())
    }

    fn cluster_may_be_stale(&self) -> bool {
        false
    }

    fn endpoint(&self) -> Option<Endpoint> {
        Some(Endpoint::new(&self.departure.connection().to_le_bytes(), ConnectionIds::Unique))
    }

    fn connection(&self) -> Option<u64> {
        Some(self.departure.connection())
    }

    fn identities(&self) -> Option<Identities<'_>> {
        None
    }

    fn is_local_reply(&self) -> bool {
        false
    }

    fn learner(&self) -> Option<impl DerefMut<Target = Learner>> {
        self.learner.map(RefCell::borrow_mut)
    }

    fn wake_trainer(&self) {
        self.wakes_trainer.set(true);
    }
}

const ANSWER: &str = "x-jwt-split-answer";
