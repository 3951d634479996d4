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
    let mix = || Case::of(&usual, 10, 0, 6000);
    let over_http1 = |mut case: Case| {
        case.protocol = Protocol::Http1;
        case
    };
    let cases = [
        ("Keycloak, Entra, Auth0", mix()),
        (
            "Okta, Cognito, Google",
            Case::of(&mixed(["okta", "cognito-access", "google-id"])?, 10, 0, 6000),
        ),
        (
            "Keycloak, Entra with groups, Auth0",
            Case::of(&mixed(["keycloak", "entra-v2-groups", "auth0"])?, 10, 0, 6000),
        ),
        (
            "IAP, SPIFFE, Supabase",
            Case::of(&mixed(["google-iap", "spiffe", "supabase"])?, 10, 0, 6000),
        ),
        ("the first, over HTTP/1.1", over_http1(mix())),
        ("the first, 8 workers", Case { workers: 8, ..mix() }),
        ("the first, HTTP/1.1 and 8 workers", over_http1(Case { workers: 8, ..mix() })),
        ("calls 1,500 to 2,000 after new keys and claims", after_a_change(&usual)),
        ("connections of three calls", Case { calls_a_connection: 3, ..mix() }),
        ("one service account's token", Case { counted: vec![usual[0][0].clone(); 6000], ..mix() }),
        ("1,000 issuers, 30,000 calls", of_many_issuers(&usual[2])),
    ];
    bench.progress.set_length((cases.len() + issuers.len()) as u64);

    let columns = [
        "built-in",
        "trained",
        "learned, Wasm",
        "learned, native",
        "Wasm ÷ trained",
        "native ÷ trained",
    ];
    let mut table = Table::new("learning", "Bytes that a token adds to a call", columns);
    for (name, case) in cases {
        let [built_in, trained, wasm, native] =
            case.costs([Way::BuiltIn, Way::Trained, WASM, NATIVE]).await?;
        table.row(
            name,
            [built_in, trained, wasm, native]
                .map(Cell::exact)
                .into_iter()
                .chain([wasm, native].map(|it| Cell::exact(it / trained))),
        );
        bench.progress.inc(1);
    }

    let title = "Bytes that a token adds to calls 1,000 to 2,000";
    let mut alone =
        Table::new("learning-issuers", title, ["trained", "learned", "learned ÷ trained"]);
    let mut logs = [0.0; 2];
    for (name, tokens) in &issuers {
        let costs = Case::of(std::slice::from_ref(tokens), 1, 1000, 1000)
            .costs([Way::Trained, WASM])
            .await?;
        alone.row(
            name,
            [Cell::exact(costs[0]), Cell::exact(costs[1]), Cell::exact(costs[1] / costs[0])],
        );
        logs.iter_mut().zip(costs).for_each(|(sum, cost)| *sum += cost.ln());
        bench.progress.inc(1);
    }
    let [trained, learned] = logs.map(|sum| (sum / issuers.len() as f64).exp());
    alone.row(
        "geometric mean",
        [Cell::exact(trained), Cell::exact(learned), Cell::exact(learned / trained)],
    );
    Ok(vec![table, alone])
}

#[derive(Clone, Copy)]
enum Way {
    BuiltIn,
    Trained,
    Learned(Runtime),
}

const WASM: Way = Way::Learned(Runtime::Wasm);
const NATIVE: Way = Way::Learned(Runtime::Native);

struct Case {
    /// For each issuer, the tokens of other users than those who call.
    samples: Vec<Vec<String>>,
    uncounted: Vec<String>,
    counted: Vec<String>,
    endpoints: usize,
    workers: usize,
    protocol: Protocol,
    /// 0 is no limit.
    calls_a_connection: u32,
}

impl Case {
    /// No token repeats: each call has a random user's claims, and a new signature.
    fn of(issuers: &[Vec<String>], endpoints: usize, uncounted: usize, counted: usize) -> Self {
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
            endpoints,
            workers: 1,
            protocol: Protocol::Grpc,
            calls_a_connection: 0,
        }
    }

    /// Both directions of the hop, less those of the same calls with no token and no filter.
    async fn costs<const N: usize>(&self, ways: [Way; N]) -> Result<[f64; N]> {
        let requests =
            [calls(self.protocol, &self.uncounted)?, calls(self.protocol, &self.counted)?];
        let mut anonymous = requests.clone();
        anonymous.iter_mut().flatten().for_each(|request| request.headers.clear());
        let baseline = self.bytes(Hop::plain(), Way::BuiltIn, &anonymous).await?;

        let mut costs = [0.0; N];
        for (cost, way) in costs.iter_mut().zip(ways) {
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
        let mut hop = Hop { endpoints: self.endpoints, ..hop }.with_options(&options);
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
    let mut after =
        Case::of(&Vec::from_iter(issuers.iter().enumerate().map(change)), 10, 1500, 500);
    after.uncounted.splice(..0, Case::of(issuers, 10, 0, 3000).counted);
    after
}

fn of_many_issuers(tokens: &[String]) -> Case {
    let (mut case, random) =
        (Case::of(&[tokens.to_vec()], 10, 0, 30_000), &mut StdRng::seed_from_u64(0));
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
