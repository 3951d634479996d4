//! A receiver in memory: a sidecar that may have the ingress filter, and checks tokens behind it.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    rc::Rc,
    sync::{Arc, Mutex},
    time::Duration,
};

use jwt_split_core::{Config, Ingress, IngressExchange, SharedData, Store, Taught};

use super::proxy::{Headers, Proxy, edited, header, headers, list, value};

pub struct Pod {
    pub filter: Option<(Ingress, Option<Store>)>,
    pub now: Duration,
    pub taught: Rc<RefCell<Taught>>,
    /// What the application says, whatever the token.
    pub reply: Option<Headers>,
    /// Where the next request arrives, and between whom if it has mutual TLS.
    pub address: u64,
    pub identities: Option<[&'static str; 2]>,
    pub shared: Shared,
    starts: u64,
}

/// A proxy's shared data: each key's value and version.
#[derive(Clone, Default)]
pub struct Shared(pub Arc<Mutex<BTreeMap<String, Versioned>>>);

type Versioned = (Vec<u8>, u32);

impl SharedData for Shared {
    fn get(&self, key: &str) -> Versioned {
        self.0.lock().unwrap().get(key).cloned().unwrap_or_default()
    }

    fn set(&self, key: &str, value: &[u8], version: u32) -> bool {
        let is_unchanged = self.get(key).1 == version;
        if is_unchanged {
            self.0.lock().unwrap().insert(key.into(), (value.into(), version + 1));
        }
        is_unchanged
    }
}

pub struct Served {
    /// The headers that passed the filter, if it let the request by.
    pub passed: Option<Headers>,
    pub response: Headers,
}

impl Default for Pod {
    fn default() -> Self {
        Self {
            filter: None,
            now: Duration::ZERO,
            taught: Rc::new(Taught::new(0).into()),
            reply: None,
            address: 0,
            identities: None,
            shared: Shared::default(),
            starts: 0,
        }
    }
}

impl Pod {
    pub fn with(config: Config) -> Self {
        let mut pod = Self::default();
        pod.load(config);
        pod
    }

    /// A change of configuration.
    pub fn load(&mut self, config: Config) {
        let Some((earlier, store)) = self.filter.take() else { return self.replace(config) };
        self.starts += 1;
        let ingress = Ingress::succeeding(&[&earlier], config, self.now);
        let store = store.or_else(|| ingress.new_store(self.starts));
        self.filter = Some((ingress, store));
    }

    /// Another module, which remembers nothing.
    pub fn replace(&mut self, config: Config) {
        self.shared = Shared::default();
        self.upgrade(config);
    }

    /// Another module, which finds the shared data as the last one left it.
    pub fn upgrade(&mut self, config: Config) {
        self.starts += 1;
        self.taught
            .replace(Taught::sharing(self.shared.clone(), self.starts + (self.address << 32)));
        let ingress = Ingress::new(config);
        let store = ingress.new_store(self.starts);
        self.filter = Some((ingress, store));
    }

    pub fn serve(&mut self, request: &Headers, connection: u64) -> Served {
        let Some((ingress, store)) = &mut self.filter else {
            return Served { passed: Some(request.clone()), response: verdict(request) };
        };
        let mut proxy = Proxy {
            now: self.now,
            connection: Some(connection),
            endpoint: Some(self.address),
            identities: self.identities,
            taught: Some(Rc::clone(&self.taught)),
            ..Proxy::default()
        };
        let mut exchange = IngressExchange::default();
        let passed = match exchange.on_request(ingress, store.as_mut(), &list(request), &proxy) {
            Ok(edits) => {
                let passed = edited(request, edits);
                proxy.response = self.reply.clone().unwrap_or_else(|| verdict(&passed));
                Some(passed)
            }
            Err(rejection) => {
                let status = if is_grpc(request) { 200 } else { rejection.status };
                proxy.response = vec![header(":status", status.to_string())];
                proxy
                    .response
                    .extend(rejection.headers.iter().map(|(name, value)| header(name, value)));
                None
            }
        };
        let edits = exchange.on_response(&proxy);
        Served { passed, response: edited(&proxy.response, edits) }
    }

    pub fn sweep(&mut self) {
        self.taught.borrow_mut().sweep(self.now);
        if let Some((_, Some(store))) = &mut self.filter {
            store.sweep(self.now);
        }
    }

    pub fn store_bytes(&self) -> usize {
        self.filter.as_ref().map_or(0, |(ingress, _)| ingress.store_bytes())
    }
}

fn verdict(request: &Headers) -> Headers {
    match value(request, "authorization").is_none_or(|value| value.starts_with(b"Bearer ey")) {
        true => vec![header(":status", "200")],
        false => jwt_authn_refusal(request),
    }
}

/// As Envoy refuses a malformed token.
pub fn jwt_authn_refusal(request: &Headers) -> Headers {
    let message = "Jwt is not in the form of Header.Payload.Signature with two dots and 3 sections";
    let authority = String::from_utf8_lossy(value(request, ":authority").unwrap_or(b"cart"));
    let challenge = format!(r#"Bearer realm="http://{authority}/", error="invalid_token""#);
    let mut response = match is_grpc(request) {
        true => headers([(":status", "200"), ("grpc-status", "16"), ("grpc-message", message)]),
        false => {
            headers([(":status", "401"), ("content-type", "text/plain"), ("content-length", "79")])
        }
    };
    response.push(header("www-authenticate", challenge));
    response
}

fn is_grpc(request: &Headers) -> bool {
    value(request, "content-type") == Some(b"application/grpc")
}
