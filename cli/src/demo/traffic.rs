//! The calls that the demo makes, and the tokens that it trains on.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use jwt_split_harness::{Algorithm, Issuer, Protocol, Request, Verifier, workload};
use jwt_split_traffic::Reader;

use crate::failure::{Exit, OrExit, Result};
use crate::jwt::Jwt;
use crate::{input, output};

const USERS: u64 = 200;
const CALLS: usize = 2000;
const TRAINING_TOKENS: usize = 100;
const MAX_CALLS: usize = 20_000;
const MAX_BODY_BYTES: u64 = 4 << 20;
const PATH_FOR_LISTS: &str = "/shop.CartService/GetCart";

pub(super) struct Traffic {
    pub(super) requests: Vec<Request>,
    /// The distinct JWTs in the requests, in the order of their first use.
    pub(super) tokens: Vec<String>,
    pub(super) training: Vec<String>,
    /// Which tokens those are, for the report.
    pub(super) training_source: &'static str,
    /// A trace comes without its issuer's key.
    pub(super) verifier: Option<Verifier>,
}

impl Traffic {
    pub(super) fn minted() -> Result<Self> {
        let issuer = Issuer::new(Algorithm::RS256)?;
        let requests = workload::requests(&workload::tokens(&issuer, 0..USERS)?, CALLS)?;
        Ok(Self {
            tokens: distinct_tokens(&requests),
            requests,
            training: workload::tokens(&issuer, USERS..USERS + TRAINING_TOKENS as u64)?,
            training_source: "tokens of other users",
            verifier: Some(Verifier::new(&Issuer::jwks([&issuer]))?),
        })
    }

    pub(super) fn read(trace: PathBuf) -> Result<Self> {
        let (name, mut recorded, mut total) = (input::name(&trace), Vec::new(), 0);
        input::read(&[trace], &Reader::default(), |request| {
            total += 1;
            recorded.extend((total <= MAX_CALLS).then_some(request));
        })?;
        if total > MAX_CALLS {
            let what = format!("the first {MAX_CALLS} of {total} requests");
            output::note(format_args!("warning: {name}: replaying {what}"));
        }

        let mut requests = Vec::new();
        for (number, request) in (1..).zip(recorded) {
            let context = || format!("cannot replay request {number} of {name}");
            requests.push(as_call(request).with_context(context).or_exit(Exit::Input)?);
        }
        let tokens = distinct_tokens(&requests);
        if tokens.is_empty() {
            let remedy = r#"give one {"authorization": "Bearer eyJ..."} a line"#;
            return Err(Exit::Input.because(format!("{name} holds no signed JWT; {remedy}")));
        }
        let training = tokens.iter().take(TRAINING_TOKENS).cloned().collect();
        Ok(Self { requests, tokens, training, training_source: "of them", verifier: None })
    }
}

fn as_call(recorded: jwt_split_traffic::Request) -> anyhow::Result<Request> {
    let path = recorded.path.as_deref().unwrap_or(PATH_FOR_LISTS);
    let is_path = path.starts_with('/') && path.bytes().all(|byte| byte.is_ascii_graphic());
    ensure!(is_path, "its path must start with / and be percent-encoded");
    let body_bytes = recorded.body_bytes.unwrap_or(0);
    ensure!(body_bytes <= MAX_BODY_BYTES, "its body is over gRPC's limit of 4 MiB");

    let call = Request { body_bytes: body_bytes as usize, ..Request::new(Protocol::Grpc, path) };
    match recorded.credential() {
        Some(credential) => call.header("authorization", credential),
        None => Ok(call),
    }
}

fn distinct_tokens(requests: &[Request]) -> Vec<String> {
    let credentials = requests.iter().filter_map(|request| request.headers.get("authorization"));
    let tokens = credentials.filter_map(|credential| Some(Jwt::parse(credential.as_bytes())?.text));
    let mut seen = HashSet::new();
    let signed = tokens.filter(|token| token.split('.').count() == 3);
    signed.filter(|token| seen.insert(*token)).map(str::to_owned).collect()
}
