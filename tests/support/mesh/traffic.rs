//! Users of three identity providers, who call the gateway in random order.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use http::{HeaderMap, HeaderValue};
use jwt_split_harness::{Algorithm, Issuer, Protocol, Request, filter};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Map, Value, json};

use crate::provider::Provider;

/// The cookie that holds the token of one user in five.
pub(super) const SESSION_COOKIE: &str = "session";
const USERS_FOR_EACH_ON_COOKIES: usize = 5;
const BODY_BYTES: usize = 500;

/// Requests for a [`Mesh`](super::Mesh), with tokens that its gateway verifies.
pub struct Traffic {
    /// Each is from a user drawn at random. A user keeps one token throughout.
    pub requests: Vec<Request>,
    pub(super) credentials: Arc<HashSet<HeaderValue>>,
    issuers: Vec<Issuer>,
}

impl Traffic {
    /// Signs a token with RS256 for each user who calls.
    pub fn new(users: usize, requests: usize) -> Result<Self> {
        let issuers = Provider::ALL.iter().map(|_| Issuer::new(Algorithm::RS256));
        let issuers = issuers.collect::<Result<Vec<_>>>()?;
        let (mut known, random) = (vec![None; users], &mut StdRng::seed_from_u64(0));
        let mut draw = |_| {
            let user = random.random_range(0..users);
            if known[user].is_none() {
                known[user] = Some(request_of(user, &issuers)?);
            }
            anyhow::Ok(known[user].clone())
        };
        let requests = (0..requests).filter_map(|it| draw(it).transpose());
        let requests = requests.collect::<Result<Vec<_>>>()?;
        let credentials = requests.iter().flat_map(|it| it.headers.values().cloned()).collect();
        Ok(Self { requests, credentials: Arc::new(credentials), issuers })
    }

    /// A gateway's RequestAuthentication for these users, which here lets no one else in.
    pub(super) fn jwt_authn(&self) -> Value {
        let provider = |(provider, issuer): (&Provider, &Issuer)| {
            let rule = json!({
                "issuer": provider.issuer(),
                "local_jwks": {"inline_string": Issuer::jwks([issuer]).to_string()},
                "from_headers": [{"name": "authorization", "value_prefix": "Bearer "}],
                "from_cookies": [SESSION_COOKIE],
                "forward": true,
                "payload_in_metadata": "payload",
                "clear_route_cache": true,
            });
            (format!("{provider:?}"), rule)
        };
        let providers: Map<_, _> = Provider::ALL.iter().zip(&self.issuers).map(provider).collect();
        let any = Vec::from_iter(providers.keys().map(|name| json!({"provider_name": name})));
        let rule =
            json!({"match": {"prefix": "/"}, "requires": {"requires_any": {"requirements": any}}});
        let config = json!({"providers": providers, "rules": [rule]});
        filter::built_in("envoy.filters.http.jwt_authn", "jwt_authn.v3.JwtAuthentication", config)
    }
}

/// A call with whichever credential is among these headers.
pub(super) fn call(protocol: Protocol, received: &HeaderMap) -> Request {
    let path = if protocol == Protocol::Grpc { "/shop.Orders/Place" } else { "/api/orders" };
    let credential = |name| Some((name, received.get(name)?.clone()));
    let mut call = Request { body_bytes: BODY_BYTES, ..Request::new(protocol, path) };
    for (name, value) in ["authorization", "cookie"].into_iter().filter_map(credential) {
        call.headers.insert(name, value);
    }
    call
}

fn request_of(user: usize, issuers: &[Issuer]) -> Result<Request> {
    let provider = user % issuers.len();
    let token = issuers[provider].mint(&Provider::ALL[provider].claims(user as u64))?;
    let request = call(Protocol::Http1, &HeaderMap::new());
    match user % USERS_FOR_EACH_ON_COOKIES {
        0 => request.header("cookie", format!("locale=en-GB; {SESSION_COOKIE}={token}")),
        _ => request.bearer(&token),
    }
}
