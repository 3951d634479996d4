//! Runs both filters' own decisions, as if every endpoint had the ingress filter.

use std::cell::RefCell;
use std::time::Duration;

use jwt_split_core::{Config, Counter, Egress, EgressExchange, EgressOutcome, Learner};

use super::host::{ANSWER, Proxy, apply, borrowed};
use super::receiver::Receiver;
use crate::request::Header;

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
    /// From any fixed moment.
    pub time: Duration,
}

impl Departure {
    /// Stands for the connection that it takes.
    pub fn connection(self) -> u64 {
        self.pool.wrapping_add(self.endpoint.into())
    }
}

/// What became of a request.
pub struct Sent {
    /// As they cross the hop.
    pub headers: Vec<Header>,
    /// As the egress filter counts it.
    pub outcome: EgressOutcome,
    /// What its response gains over HTTP/1.1.
    pub answer_bytes: usize,
}

impl Filters {
    /// Both ends get `config`, with every destination in scope.
    pub fn new(mut config: Config) -> Self {
        config.destinations = vec!["*".to_owned()];
        let learner = Learner::new(&config).map(RefCell::new);
        let receiver = Receiver::new(config.clone(), usize::MAX);
        Self { egress: Egress::new(config), learner, receiver, trained_at: Duration::ZERO }
    }

    /// Sends a request as it would go once negotiation is over, and without any lesson.
    pub fn send(&mut self, original: &[Header], departure: Departure) -> Sent {
        let Departure { time: now, service: cluster, .. } = departure;
        self.receiver.advance(now);
        if now.as_secs() > self.trained_at.as_secs() {
            self.train(now);
        }
        let (connection, learner) = (Some(departure.connection()), self.learner.as_ref());
        let mut proxy = Proxy { now, cluster, connection, learner, ..Proxy::default() };
        let (mut exchange, mut headers) = (EgressExchange::default(), original.to_vec());
        apply(&exchange.on_request(&mut self.egress, &borrowed(original), &proxy), &mut headers);
        proxy.answer = self.receiver.restore(&mut headers.clone(), connection).unwrap_or_default();
        exchange.on_response(&mut self.egress, &proxy);

        let Proxy { outcome, answer, wakes_trainer, .. } = proxy;
        if wakes_trainer.get() {
            self.train(now);
        }
        let outcome = match outcome.get() {
            Some(Counter::Egress(outcome)) => outcome,
            _ => EgressOutcome::NoCredential,
        };
        if answer.is_some() && outcome == EgressOutcome::Negotiating {
            return self.send(original, departure);
        }
        headers.retain(|it| it.0 != b"x-jwt-split-offer" || !it.1.starts_with(b"learn "));
        let answer_bytes = answer.map_or(0, |value| ANSWER.len() + ": \r\n".len() + value.len());
        Sent { headers, outcome, answer_bytes }
    }

    fn train(&mut self, now: Duration) {
        self.trained_at = now;
        let Some(learner) = self.learner.as_mut().map(RefCell::get_mut) else { return };
        while let Some(training) = learner.next_training(now) {
            learner.adopt(training.finish());
        }
    }
}
