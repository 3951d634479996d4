//! An egress exchange and a pod, one request at a time.

use std::{rc::Rc, time::Duration};

use jwt_split_core::{Egress, EgressExchange, EgressOutcome, Learner};
use serde_json::Value;

use crate::{
    pair::{config, covered},
    pod::Pod,
    proxy::{Headers, Proxy, edited, list},
};

pub struct Line {
    pub egress: Egress,
    /// What the next request finds. Its note and counts are not shared with that request.
    pub proxy: Proxy,
    pub pod: Pod,
}

pub struct Attempt {
    pub exchange: EgressExchange,
    pub proxy: Proxy,
    pub headers: Headers,
    pub outcome: EgressOutcome,
}

impl Line {
    /// With the egress filter on an open connection.
    pub fn upstream(json: Value) -> Self {
        let line = Self::new(json);
        Self { proxy: Proxy { endpoint: Some(0), connection: Some(1), ..line.proxy }, ..line }
    }

    /// With the egress filter ahead of the router, and the destination covered.
    pub fn ahead(json: Value) -> Self {
        Self::new(covered(json))
    }

    fn new(json: Value) -> Self {
        let config = config(json);
        Self {
            egress: Egress::new(config.clone()),
            proxy: Proxy { learner: Rc::new(Learner::new(&config).into()), ..Proxy::default() },
            pod: Pod::with(config),
        }
    }

    pub fn send(&mut self, headers: &Headers) -> Attempt {
        self.send_with(headers, Proxy { note: Default::default(), ..self.proxy.clone() })
    }

    /// The same request again, on the headers given.
    pub fn resend(&mut self, earlier: &Attempt, headers: &Headers) -> Attempt {
        self.send_with(headers, Proxy { note: earlier.proxy.note.clone(), ..self.proxy.clone() })
    }

    /// The response as the application gets it.
    pub fn finish(&mut self, attempt: &mut Attempt, response: Headers) -> Headers {
        attempt.proxy.response = response;
        let edits = attempt.exchange.on_response(&mut self.egress, &attempt.proxy);
        edited(&attempt.proxy.response, edits)
    }

    pub fn serve(&mut self, attempt: &Attempt) -> Headers {
        self.pod.serve(&attempt.headers, attempt.proxy.connection.unwrap_or(0)).response
    }

    /// A whole call. Fails unless the application gets the request as it was sent.
    #[track_caller]
    pub fn call(&mut self, headers: &Headers) -> EgressOutcome {
        let mut attempt = self.send(headers);
        let served = self.pod.serve(&attempt.headers, self.proxy.connection.unwrap_or(0));
        assert_eq!(served.passed.as_ref(), Some(headers));
        self.finish(&mut attempt, served.response);
        attempt.outcome
    }

    /// How many calls go whole before one is compressed.
    pub fn negotiate(&mut self, headers: &Headers) -> usize {
        use EgressOutcome::{Negotiating, Unanswered};
        (0..100).take_while(|_| matches!(self.call(headers), Negotiating | Unanswered)).count()
    }

    pub fn wait(&mut self, seconds: u64) {
        self.proxy.now += Duration::from_secs(seconds);
        self.pod.now += Duration::from_secs(seconds);
    }

    fn send_with(&mut self, headers: &Headers, proxy: Proxy) -> Attempt {
        let (mut exchange, proxy) =
            (EgressExchange::default(), Proxy { counts: Default::default(), ..proxy });
        let headers =
            edited(headers, exchange.on_request(&mut self.egress, &list(headers), &proxy));
        Attempt { outcome: proxy.outcome(), exchange, proxy, headers }
    }
}
