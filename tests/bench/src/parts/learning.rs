//! Bytes with `learn` from a cold start, beside the built-in dictionary and one trained beforehand.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jwt_split_harness::{Hop, Options, Protocol, Request, Runtime};
use jwt_split_tests::istio;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::issuers;
use crate::Bench;
use crate::crowd::reissued;
use crate::fleet::Fleet;
use crate::inputs::{TRAINING_TOKENS, basic, calls, train};
use crate::report::{Cell, Table};

pub(crate) async fn run(bench: &Bench) -> Result<Vec<Table>> {
    let issuers = issuers::read(bench)?;
    if issuers.is_empty() {
        return Ok(Vec::new());
    }
    let tokens_of = |name: &str| {
        let found = issuers.iter().find(|(other, _)| other == name);
        found.map(|(_, tokens)| tokens.clone()).with_context(|| format!("{name} is missing"))
    };
    let mixed = |names: [&str; 3]| names.map(tokens_of).into_iter().collect::<Result<Vec<_>>>();
    let usual = mixed(["keycloak", "entra-v2", "auth0"])?;
    let mix = || Case::of(&usual, 0, 6000);
    let of = |names| anyhow::Ok(Case::of(&mixed(names)?, 0, 6000));
    let cases = [
        ("Keycloak, Entra, Auth0", mix()),
        ("the same, HTTP/1.1, 8 workers", Case { workers: 8, protocol: Protocol::Http1, ..mix() }),
        ("Keycloak, Entra with groups, Auth0", of(["keycloak", "entra-v2-groups", "auth0"])?),
        ("IAP, SPIFFE, Supabase", of(["google-iap", "spiffe", "supabase"])?),
        ("calls 1,500 to 2,000 after new keys and claims", after_a_change(&usual)),
        ("connections of three calls", Case { calls_a_connection: 3, ..mix() }),
        ("one service account's token", Case { counted: vec![usual[0][0].clone(); 6000], ..mix() }),
        ("1,000 issuers, 30,000 calls", of_many_issuers(&usual[2])),
    ];
    bench.progress.set_length(cases.len() as u64);

    let columns = ["built-in", "trained", "learned, Wasm", "learned, native"];
    let mut table = Table::new("learning", "Bytes that a token adds to a call", columns);
    for (name, case) in cases {
        table.row(name, case.costs().await?.map(Cell::exact));
        bench.progress.inc(1);
    }
    Ok(vec![table])
}

#[derive(Clone, Copy)]
enum Way {
    BuiltIn,
    Trained,
    Learned(Runtime),
}

const WAYS: [Way; 4] =
    [Way::BuiltIn, Way::Trained, Way::Learned(Runtime::Wasm), Way::Learned(Runtime::Native)];

struct Case {
    /// For each issuer, the tokens of other users than those who call.
    samples: Vec<Vec<String>>,
    uncounted: Vec<String>,
    counted: Vec<String>,
    workers: usize,
    protocol: Protocol,
    /// 0 is no limit.
    calls_a_connection: u32,
}

impl Case {
    /// No token repeats: each call has a random user's claims, and a new signature.
    fn of(issuers: &[Vec<String>], uncounted: usize, counted: usize) -> Self {
        let users: Vec<_> = issuers.iter().flat_map(|tokens| &tokens[TRAINING_TOKENS..]).collect();
        let random = &mut StdRng::seed_from_u64(counted as u64);
        let mut draw = |count| {
            let next = |_| users.choose(random).map(|token| reissued(token, random));
            (0..count).filter_map(next).collect()
        };
        Self {
            samples: issuers.iter().map(|tokens| tokens[..TRAINING_TOKENS].to_vec()).collect(),
            uncounted: draw(uncounted),
            counted: draw(counted),
            workers: 1,
            protocol: Protocol::Grpc,
            calls_a_connection: 0,
        }
    }

    /// Both directions of the hop, less those of the same calls with no token and no filter.
    async fn costs(&self) -> Result<[f64; WAYS.len()]> {
        let requests =
            [calls(self.protocol, &self.uncounted)?, calls(self.protocol, &self.counted)?];
        let mut anonymous = requests.clone();
        anonymous.iter_mut().flatten().for_each(|request| request.headers.clear());
        let baseline = self.bytes(Hop::plain(), Way::BuiltIn, &anonymous).await?;

        let mut costs = [0.0; WAYS.len()];
        for (cost, way) in costs.iter_mut().zip(WAYS) {
            let config = match way {
                Way::BuiltIn => basic(json!({})),
                Way::Trained => {
                    let trained = self.samples.iter().map(|samples| train(samples));
                    basic(json!({"dictionaries": trained.collect::<Result<Vec<_>>>()?}))
                }
                Way::Learned(_) => json!({}),
            };
            *cost = self.bytes(Hop::compressing(&config), way, &requests).await? - baseline;
        }
        Ok(costs)
    }

    async fn bytes(
        &self,
        hop: Hop,
        way: Way,
        [uncounted, counted]: &[Vec<Request>; 2],
    ) -> Result<f64> {
        let (runtime, learns) = match way {
            Way::Learned(runtime) => (runtime, true),
            Way::BuiltIn | Way::Trained => (Runtime::Wasm, false),
        };
        let options = Options { runtime, workers: self.workers, ..Options::default() };
        let mut hop = Hop { endpoints: 10, ..hop }.with_options(&options);
        let limits = json!({"max_requests_per_connection": self.calls_a_connection});
        istio::limit_connections(hop.egress.cluster(), &limits);
        let fleet = Fleet::start(&hop, learns).await?;
        fleet.bytes(uncounted).await?;
        fleet.bytes(counted).await
    }
}

/// Every issuer changes at once, after 3,000 calls.
fn after_a_change(issuers: &[Vec<String>]) -> Case {
    let change = |(issuer, tokens): (usize, &Vec<String>)| {
        let key: [u8; 32] = StdRng::seed_from_u64(issuer as u64).random();
        let change = |token: &String| {
            let token = with_member(token, 0, "kid", BASE64_URL_SAFE_NO_PAD.encode(key).into());
            with_member(&token, 1, "tenant_tier", "enterprise-eu-west".into())
        };
        tokens.iter().map(change).collect()
    };
    let mut after = Case::of(&Vec::from_iter(issuers.iter().enumerate().map(change)), 1500, 500);
    after.uncounted.splice(..0, Case::of(issuers, 0, 3000).counted);
    after
}

fn of_many_issuers(tokens: &[String]) -> Case {
    let (mut case, random) =
        (Case::of(&[tokens.to_vec()], 0, 30_000), &mut StdRng::seed_from_u64(0));
    for token in &mut case.counted {
        let issuer = format!("https://tenant-{}.login.example/", random.random_range(0..1000));
        *token = with_member(token, 1, "iss", issuer.into());
    }
    case
}

/// Sets a member of the header or the claims, and leaves the spelling of the others alone.
fn with_member(token: &str, segment: usize, name: &str, value: Value) -> String {
    let mut segments: Vec<String> = token.split('.').map(String::from).collect();
    let text = BASE64_URL_SAFE_NO_PAD.decode(&segments[segment]).unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    let text = match serde_json::from_str::<Value>(&text).unwrap_or_default().get(name) {
        Some(old) => text.replacen(&old.to_string(), &value.to_string(), 1),
        None => format!("{},\"{name}\":{value}}}", text.strip_suffix('}').unwrap_or(&text)),
    };
    segments[segment] = BASE64_URL_SAFE_NO_PAD.encode(text);
    segments.join(".")
}
