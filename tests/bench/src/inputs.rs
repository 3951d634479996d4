//! The tokens and requests that are measured. Dictionaries see only the first 100 tokens.

use std::{
    fs::File,
    io::BufReader,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jwt_split_core::{Dictionary, Trainer};
use jwt_split_harness::{Algorithm, Issuer, Protocol, Request, workload};
use jwt_split_traffic::Reader;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

pub(crate) const TRAINING_TOKENS: usize = 100;

pub(crate) struct Inputs {
    pub(crate) data: Option<PathBuf>,
    /// The thesis trace, or a minted stand-in.
    pub(crate) trace: Workload,
}

pub(crate) struct Workload {
    pub(crate) name: &'static str,
    pub(crate) requests: Vec<Request>,
    pub(crate) dictionary: Dictionary,
}

impl Inputs {
    pub(crate) fn load(data: Option<PathBuf>) -> Result<Self> {
        let trace = match &data {
            Some(data) => Workload::read(&data.join("thesis/trace.jsonl"))?,
            None => {
                let (tokens, dictionary) = sized_tokens(1000, 800)?;
                let requests = workload::requests(&tokens, 3744)?;
                Workload { name: "minted trace", requests, dictionary }
            }
        };
        Ok(Self { data, trace })
    }
}

impl Workload {
    fn read(path: &Path) -> Result<Self> {
        let mut requests = Vec::new();
        for traced in read_requests(path)? {
            let request = Request::new(Protocol::Grpc, traced.path.as_deref().unwrap_or(PATH));
            let body_bytes = traced.body_bytes.unwrap_or(0).try_into()?;
            requests.push(Request { body_bytes, ..request }.bearer(&token_of(&traced))?);
        }
        let dictionary = train(&distinct_tokens(&requests, TRAINING_TOKENS)?)?;
        Ok(Self { name: "thesis trace", requests, dictionary })
    }
}

/// The first `count`, in the order of their first use.
pub(crate) fn distinct_tokens(requests: &[Request], count: usize) -> Result<Vec<String>> {
    let mut tokens = Vec::new();
    for request in requests {
        let token =
            request.headers["authorization"].to_str()?.trim_start_matches("Bearer ").to_owned();
        if tokens.len() < count && !tokens.contains(&token) {
            tokens.push(token);
        }
    }
    Ok(tokens)
}

pub(crate) fn read_requests(path: &Path) -> Result<Vec<jwt_split_traffic::Request>> {
    let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    let mut requests = Vec::new();
    Reader::default().read(BufReader::new(file), |request| requests.push(request))?;
    Ok(requests)
}

pub(crate) fn token_of(request: &jwt_split_traffic::Request) -> String {
    let credential = String::from_utf8_lossy(request.credential().unwrap_or_default());
    credential.trim_start_matches("Bearer ").to_owned()
}

/// `count` tokens of about this length, and a dictionary trained on others like them.
pub(crate) fn sized_tokens(len: usize, count: usize) -> Result<(Vec<String>, Dictionary)> {
    let signed = Issuer::new(Algorithm::RS256)?.mint(&json!({}))?;
    let header = signed.split('.').next().unwrap_or_default();
    let users = 0..(TRAINING_TOKENS + count) as u64;
    let mut samples: Vec<_> =
        users.map(|user| unsigned_token(header, &claims_of_size(user, len), user)).collect();
    Ok((samples.split_off(TRAINING_TOKENS), train(&samples)?))
}

/// Tokens grow as real ones do: by group ids and permissions from the tenant's pools.
pub(crate) fn claims_of_size(user: u64, token_len: usize) -> Value {
    let random = &mut StdRng::seed_from_u64(user);
    let mut claims = workload::claims(user);
    let count = token_len.saturating_sub(1000) / 85;
    if count > 0 {
        let mut pick = || random.random_range(0..count as u64 * 3);
        claims["groups"] =
            (0..count).map(|_| workload::claims(pick() + (1 << 32))["sub"].take()).collect();
        let verbs = ["read", "write", "delete", "approve"];
        claims["permissions"] = (0..count)
            .map(|_| pick())
            .map(|n| format!("{}:warehouse-{:05}", verbs[n as usize % 4], n / 4))
            .collect();
    }
    claims
}

/// Random bytes stand in for an RS256 signature, which is slow to make and not verified here.
fn unsigned_token(header: &str, claims: &Value, seed: u64) -> String {
    let signature: [u8; 256] = StdRng::seed_from_u64(!seed).random();
    let [claims, signature] =
        [claims.to_string().as_bytes(), &signature].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part));
    format!("{header}.{claims}.{signature}")
}

pub(crate) fn train(tokens: &[String]) -> Result<Dictionary> {
    let mut trainer = Trainer::new();
    tokens.iter().try_for_each(|token| trainer.add(token.as_bytes()))?;
    Ok(trainer.train()?)
}

/// Default settings with this dictionary.
pub(crate) fn config(dictionary: &Dictionary) -> Value {
    basic(json!({"dictionaries": [dictionary]}))
}

/// These keys for filters that learn nothing and read only `authorization`, unless the keys say
/// otherwise. A row then measures one dictionary and one form.
pub(crate) fn basic(mut keys: Value) -> Value {
    for (key, value) in [("learn", json!(false)), ("headers", json!(["authorization"]))] {
        if keys[key].is_null() {
            keys[key] = value;
        }
    }
    keys
}

/// A small call with each token.
pub(crate) fn calls<'a>(
    protocol: Protocol,
    tokens: impl IntoIterator<Item = &'a String>,
) -> Result<Vec<Request>> {
    let call = Request { body_bytes: 48, ..Request::new(protocol, PATH) };
    tokens.into_iter().map(|token| call.clone().bearer(token)).collect()
}

const PATH: &str = "/shop.CartService/GetCart";
