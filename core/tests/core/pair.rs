//! An egress ahead of the router, and the ingresses of a covered cluster's endpoints.

use jwt_split_core::{Config, Egress, EgressExchange, EgressOutcome, Ingress, IngressExchange};
use serde_json::Value;

use crate::{
    proxy::{Headers, Proxy, edited, header, list, value},
    samples,
};

pub fn config(json: Value) -> Config {
    Config::from_json(json.to_string().as_bytes()).unwrap()
}

/// With every destination covered, unless it says otherwise.
pub fn covered(mut json: Value) -> Value {
    json.as_object_mut().unwrap().entry("covered_destinations").or_insert(vec!["*"].into());
    json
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
    serve(ingress, headers, Headers::new()).0
}

/// The same, and what becomes of the application's `response`.
pub fn serve(
    ingress: &Ingress,
    request: &Headers,
    response: Headers,
) -> (Result<Headers, u16>, Headers) {
    let (mut exchange, proxy) =
        (IngressExchange::default(), Proxy { response, ..Proxy::default() });
    let action = exchange.on_request(ingress, None, &list(request), &proxy);
    let passed = action.map(|edits| edited(request, edits)).map_err(|rejection| rejection.status);
    (passed, edited(&proxy.response, exchange.on_response(&proxy)))
}

/// Its answer to an offer.
pub fn terms(ingress: &Ingress) -> String {
    let mut offer = vec![header("x-jwt-split-offer", "1")];
    offer.extend(["authorization", "x-amzn-oidc-data"].map(|name| header(name, samples::token(0))));
    let (_, response) = serve(ingress, &offer, Headers::new());
    String::from_utf8(value(&response, "x-jwt-split-answer").unwrap().into()).unwrap()
}

pub struct Caller {
    pub egress: Egress,
    /// What the next request finds.
    pub proxy: Proxy,
}

pub struct Sent {
    pub headers: Headers,
    pub outcome: EgressOutcome,
    pub exchange: EgressExchange,
    pub proxy: Proxy,
}

#[derive(Default)]
pub struct Reply {
    pub headers: Headers,
    pub is_local: bool,
    pub endpoint: usize,
}

impl Caller {
    pub fn new(json: Value) -> Self {
        Self { egress: Egress::new(config(covered(json))), proxy: Proxy::default() }
    }

    pub fn send(&mut self, headers: &Headers) -> Sent {
        let mut exchange = EgressExchange::default();
        let proxy =
            Proxy { note: Default::default(), counts: Default::default(), ..self.proxy.clone() };
        let edits = exchange.on_request(&mut self.egress, &list(headers), &proxy);
        Sent { headers: edited(headers, edits), outcome: proxy.outcome(), exchange, proxy }
    }

    /// The response's headers as the application gets them.
    pub fn finish(&mut self, mut sent: Sent, reply: &Reply) -> Headers {
        let proxy = Proxy {
            response: reply.headers.clone(),
            is_local_reply: reply.is_local,
            endpoint: Some(reply.endpoint as u64),
            ..sent.proxy
        };
        edited(&reply.headers, sent.exchange.on_response(&mut self.egress, &proxy))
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
                let passed;
                (passed, reply.headers) = serve(ingress, &sent.headers, Headers::new());
                assert_eq!(passed.as_ref(), Ok(headers));
            }
            None => assert!(sent.headers.starts_with(headers), "a compressed token met no filter"),
        }
        assert_eq!(self.finish(sent, &reply), Headers::new());
        outcome
    }

    /// How many calls go whole before one is compressed.
    pub fn negotiate(&mut self, ingress: &Ingress) -> usize {
        let outcomes = (0..1000).map(|user| self.call(&bearer(user), 0, Some(ingress)));
        outcomes.take_while(|&outcome| outcome == EgressOutcome::Negotiating).count()
    }
}

impl Reply {
    pub fn answered(ingress: &Ingress) -> Self {
        Self::with([("x-jwt-split-answer", &terms(ingress))])
    }

    pub fn with<const N: usize>(headers: [(&str, &str); N]) -> Self {
        Self { headers: headers.map(|(name, value)| header(name, value)).into(), ..Self::default() }
    }
}
