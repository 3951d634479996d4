//! An egress and its ingresses joined in memory by tickets, with a clock that the test moves.

use std::time::Duration;

use jwt_split_core::{Config, Egress, EgressOutcome, Ingress, Response, Route, Ticket};
use serde_json::Value;

use crate::{
    proxy::{Headers, edited, header, list},
    samples,
};

pub fn config(json: Value) -> Config {
    Config::from_json(json.to_string().as_bytes()).unwrap()
}

pub fn ingress(json: Value) -> Ingress {
    Ingress::new(config(json))
}

pub fn bearer(user: u64) -> Headers {
    vec![header("authorization", [b"Bearer ".to_vec(), samples::token(user)].concat())]
}

/// With ASCII claims, which `parts` can carry.
pub fn ascii_credential(scheme: &str) -> Headers {
    let claims = samples::claims(0).replace("Ångström", "Li");
    let token = samples::token_of(samples::HEADER, claims.as_bytes(), b"signature");
    vec![header("authorization", [scheme.as_bytes(), &token].concat())]
}

/// What the application gets, or the status of the refusal.
pub fn receive(ingress: &Ingress, headers: &Headers) -> Result<Headers, u16> {
    let action = ingress.on_request(&list(headers)).action;
    action.map(|edits| edited(headers, edits)).map_err(|rejection| rejection.status)
}

pub struct Caller {
    pub egress: Egress,
    pub place: Place,
}

pub struct Place {
    pub cluster: String,
    pub now: Duration,
}

pub struct Sent {
    pub headers: Headers,
    pub outcome: EgressOutcome,
    pub ticket: Option<Ticket>,
}

#[derive(Default)]
pub struct Reply {
    pub headers: Headers,
    pub is_local: bool,
    pub endpoint: usize,
}

impl Caller {
    pub fn new(json: Value) -> Self {
        let place = Place {
            cluster: "outbound|80||cart.shop.svc.cluster.local".into(),
            now: Duration::ZERO,
        };
        Self { egress: Egress::new(config(json)), place }
    }

    pub fn send(&mut self, headers: &Headers) -> Sent {
        let outbound = self.egress.on_request(&list(headers), &self.place);
        Sent {
            headers: edited(headers, outbound.edits),
            outcome: outbound.outcome,
            ticket: outbound.ticket,
        }
    }

    /// The response's headers as the application gets them.
    pub fn finish(&mut self, sent: Sent, reply: &Reply) -> Headers {
        let edits = sent.ticket.map(|ticket| self.egress.on_response(ticket, reply).edits);
        edited(&reply.headers, edits.unwrap_or_default())
    }

    /// A whole call to an endpoint with or without a filter. Fails unless the token arrives.
    #[track_caller]
    pub fn call(
        &mut self,
        headers: &Headers,
        endpoint: usize,
        ingress: Option<&Ingress>,
    ) -> EgressOutcome {
        let sent = self.send(headers);
        let (outcome, mut reply) = (sent.outcome, Reply { endpoint, ..Reply::default() });
        match ingress {
            Some(ingress) => {
                assert_eq!(receive(ingress, &sent.headers).as_ref(), Ok(headers));
                if ingress.on_request(&list(&sent.headers)).wants_answer {
                    reply.headers = Reply::answered(ingress).headers;
                }
            }
            None => assert!(sent.headers.starts_with(headers), "a split token met no filter"),
        }
        assert_eq!(self.finish(sent, &reply), Headers::new());
        outcome
    }

    /// How many calls go whole before one is split.
    pub fn negotiate(&mut self, ingress: &Ingress) -> usize {
        let outcomes = (0..1000).map(|user| self.call(&bearer(user), 0, Some(ingress)));
        outcomes.take_while(|&outcome| outcome == EgressOutcome::Negotiating).count()
    }
}

impl Reply {
    pub fn answered(ingress: &Ingress) -> Self {
        let (name, value) = ingress.answer(0, 0).unwrap();
        Self::with([(name, value)])
    }

    pub fn with<const N: usize>(headers: [(&str, &str); N]) -> Self {
        Self { headers: headers.map(|(name, value)| header(name, value)).into(), ..Self::default() }
    }
}

impl Route for Place {
    fn cluster(&self) -> Option<Vec<u8>> {
        Some(self.cluster.clone().into())
    }

    fn now(&self) -> Duration {
        self.now
    }
}

impl Response for Reply {
    fn header(&self, name: &str) -> Option<Vec<u8>> {
        self.headers
            .iter()
            .find(|(other, _)| other == name.as_bytes())
            .map(|(_, value)| value.clone())
    }

    fn is_local(&self) -> bool {
        self.is_local
    }

    fn endpoint(&self) -> Option<Vec<u8>> {
        Some(format!("10.0.0.{}:80", self.endpoint).into())
    }
}
