//! Tokens in cookies and in several places: their bytes, and what searching for them costs.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jwt_split_harness::Runtime::{self, Native, Wasm};
use jwt_split_harness::{Hop, Protocol, Request};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::issuers;
use crate::Bench;
use crate::crowd::reissued;
use crate::inputs::basic;
use crate::line::Line;
use crate::report::{Cell, Table};
use crate::setup::in_runtime;

pub(crate) async fn run(bench: &Bench) -> Result<Vec<Table>> {
    bench.progress.set_length(ROUNDS as u64 + 1);
    let mut tables = Vec::from_iter(bytes(bench).await?);
    tables.push(cpu(bench).await?);
    Ok(tables)
}

fn call() -> Request {
    Request { body_bytes: 48, ..Request::new(Protocol::Grpc, "/shop.CartService/GetCart") }
}

fn compressing(config: &Value, runtime: Runtime) -> Hop {
    Hop::compressing(config).with_options(&in_runtime(runtime))
}

/// From an access token, an ID token and the call's number.
type Shape = fn(&str, &str, usize) -> Result<Request>;

const ALONE: Shape = |access, _, _| call().bearer(access);
const IN_A_COOKIE: Shape = |access, _, _| call().header("cookie", format!("session={access}"));
const THRICE: Shape = |access, id, number| {
    let cookies = format!("BearerToken={access}; IdToken={id}; seen={}", 1_790_000_000 + number);
    call().bearer(access)?.header("cookie", cookies)
};

async fn bytes(bench: &Bench) -> Result<Option<Table>> {
    let issuers = issuers::read(bench)?;
    if issuers.is_empty() {
        return Ok(None);
    }
    let tokens_of =
        |name| issuers.iter().find(|(other, _)| other == name).context("an issuer is missing");
    let columns =
        ["no filter", "built-in", "learned", "built-in ÷ no filter", "learned ÷ no filter"];
    let mut table = Table::new("anywhere", "Bytes of a request", columns);
    for (name, access, id, shape) in [
        ("three places: Cognito", "cognito-access", "cognito-id", THRICE),
        ("three places: Keycloak", "keycloak", "keycloak", THRICE),
        ("three places: Entra", "entra-v1", "entra-v2", THRICE),
        ("one Keycloak token in `authorization`", "keycloak", "keycloak", ALONE),
        ("the same in a cookie", "keycloak", "keycloak", IN_A_COOKIE),
    ] {
        let (access, id, random) =
            (&tokens_of(access)?.1, &tokens_of(id)?.1, &mut StdRng::seed_from_u64(0));
        let request = |number| {
            let user = random.random_range(0..access.len());
            shape(&reissued(&access[user], random), &reissued(&id[user], random), number)
        };
        let requests = (0..2 * COUNTED_CALLS).map(request).collect::<Result<Vec<_>>>()?;
        let mut means = Vec::new();
        for hop in [Hop::plain(), compressing(&everywhere(), Wasm), compressing(&json!({}), Wasm)] {
            let hop = hop.start().await?;
            hop.replay(&requests[..COUNTED_CALLS]).await?;
            means.push(
                hop.replay(&requests[COUNTED_CALLS..]).await?.request_bytes as f64
                    / COUNTED_CALLS as f64,
            );
        }
        means.extend([means[1] / means[0], means[2] / means[0]]);
        table.row(name, means.into_iter().map(Cell::exact));
    }
    bench.progress.inc(1);
    Ok(Some(table))
}

fn everywhere() -> Value {
    basic(json!({"headers": ["*"]}))
}

/// What a browser behind a gateway sends, with opaque cookies up to this size.
fn browsing(len: usize, random: &mut StdRng) -> Result<Request> {
    let mut opaque = |len: usize| {
        BASE64_URL_SAFE_NO_PAD
            .encode(Vec::from_iter((0..len * 3 / 4).map(|_| random.random::<u8>())))
    };
    let cookies = format!(
        "_ga=GA1.2.1234567890.1790000000; _oauth2_proxy={}; cart={}",
        opaque(len - 1100),
        opaque(600)
    );
    let agent = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36";
    let referer = "https://www.shop.example/catalogue/shoes/running.html?size=42&colour=blue&sort=price.asc&from=newsletter";
    let headers = [
        ("user-agent", agent),
        ("referer", referer),
        ("accept-language", "en-GB,en;q=0.9"),
        ("cookie", &cookies),
    ];
    headers.into_iter().try_fold(call(), |request, (name, value)| request.header(name, value))
}

/// Makes the request with a number.
type Numbered<'a> = &'a dyn Fn(usize) -> Result<Request>;

async fn cpu(bench: &Bench) -> Result<Table> {
    let tokens = &bench.inputs.tokens;
    let random = &mut StdRng::seed_from_u64(0);
    let browser = browsing(4000, random)?;
    // Each has a token's shape, and fails only once it is decoded.
    let near = |len: usize| format!("eyJhIjoxfQ.eyJ{}.c2l,", "h".repeat(90)).repeat(len / 109);
    let cases: [(&str, Numbered<'_>); 5] = [
        ("4 KB of headers, no JWT", &|_| Ok(browser.clone())),
        ("the same, with a token in `authorization`", &|n| {
            browser.clone().bearer(&tokens[n % tokens.len()])
        }),
        ("two tokens in three places", &|n| {
            THRICE(&tokens[n % tokens.len()], &tokens[(n + 5000) % tokens.len()], n)
        }),
        ("6 KB of near-JWTs", &|_| call().header("x-near", near(6000))),
        ("59 KB of near-JWTs", &|_| call().header("x-near", near(59_000))),
    ];
    let hops = [
        Hop::plain(),
        compressing(&basic(json!({})), Wasm),
        compressing(&everywhere(), Wasm),
        compressing(&basic(json!({})), Native),
        compressing(&everywhere(), Native),
    ];
    let mut lines = Vec::new();
    for hop in &hops {
        lines.push(Line::start(hop, false, &[call().bearer(&tokens[0])?]).await?);
    }
    let mut rounds = vec![Vec::new(); cases.len()];
    for round in 0..ROUNDS {
        for ((_, request), rounds) in cases.iter().zip(&mut rounds) {
            let requests = (round * ROUND_CALLS..)
                .take(ROUND_CALLS)
                .map(request)
                .collect::<Result<Vec<_>>>()?;
            let mut times = [0.0; 5];
            for position in (round..).take(hops.len()).map(|turn| turn % hops.len()) {
                times[position] = lines[position].cpu_per_request(&requests).await?.iter().sum();
            }
            rounds.push([1, 2, 3, 4].map(|position| times[position] / times[0]));
        }
        bench.progress.inc(1);
    }
    let columns = ["Wasm, default", "Wasm, `*`", "native, default", "native, `*`"];
    let mut table = Table::new("anywhere-cpu", "CPU of both Envoys ÷ no filter", columns);
    cases
        .iter()
        .zip(rounds)
        .for_each(|((name, _), rounds)| table.row(*name, Cell::of_columns(&rounds)));
    Ok(table)
}

const COUNTED_CALLS: usize = 1000;
const ROUNDS: usize = 61;
const ROUND_CALLS: usize = 160;
