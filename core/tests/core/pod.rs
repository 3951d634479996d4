//! A receiver in memory: a sidecar that may have the ingress filter, and checks tokens behind it.

use std::time::Duration;

use jwt_split_core::{
    Config, Ingress,
    host::{IngressExchange, Store},
};

use super::proxy::{Headers, Proxy, edited, header, list, value};

#[derive(Default)]
pub struct Pod {
    pub filter: Option<(Ingress, Option<Store>)>,
    pub now: Duration,
    loads: u64,
}

pub struct Served {
    /// The headers that passed the filter, if it let the request by.
    pub passed: Option<Headers>,
    pub response: Headers,
}

impl Pod {
    pub fn with(config: Config) -> Self {
        let mut pod = Self::default();
        pod.load(config);
        pod
    }

    /// A reload, which forgets every kept token.
    pub fn load(&mut self, config: Config) {
        self.loads += 1;
        let ingress = Ingress::new(config);
        let store = Store::new(&ingress, self.loads);
        self.filter = Some((ingress, store));
    }

    pub fn serve(&mut self, request: &Headers, connection: u64) -> Served {
        let Some((ingress, store)) = &mut self.filter else {
            return Served { passed: Some(request.clone()), response: verdict(request) };
        };
        let proxy = Proxy { now: self.now, connection: Some(connection), ..Proxy::default() };
        let mut exchange = IngressExchange::default();
        match exchange.on_request(ingress, store.as_mut(), &list(request), &proxy) {
            Ok(edits) => {
                let passed = edited(request, edits);
                let mut response = verdict(&passed);
                let answer = exchange.on_response(ingress, &proxy);
                response.extend(answer.map(|(name, value)| header(name, &*value)));
                Served { passed: Some(passed), response }
            }
            Err(rejection) => {
                let mut response = vec![header(":status", rejection.status.to_string())];
                response.extend(rejection.headers.iter().map(|(name, value)| header(name, value)));
                Served { passed: None, response }
            }
        }
    }

    pub fn store_bytes(&self) -> usize {
        self.filter.as_ref().map_or(0, |(ingress, _)| ingress.store_bytes())
    }
}

fn verdict(request: &Headers) -> Headers {
    let is_jwt =
        value(request, "authorization").is_none_or(|value| value.starts_with(b"Bearer ey"));
    vec![header(":status", if is_jwt { "200" } else { "401" })]
}
