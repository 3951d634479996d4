//! What the tokens that are slowest to pack cost the caller's Envoy. None needs a valid signature.

use anyhow::Result;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jwt_split_harness::{Hop, Protocol, workload};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::Bench;
use crate::inputs::{TRAINING_TOKENS, basic, calls, sized_tokens, train};
use crate::line::Line;
use crate::report::{Cell, Table};

pub(crate) async fn run(bench: &Bench) -> Result<Vec<Table>> {
    let dictionaries =
        (0..DICTIONARIES).map(|issuer| train(&samples(issuer))).collect::<Result<Vec<_>>>()?;
    let compressing =
        |count: usize| Hop::compressing(&basic(json!({"dictionaries": dictionaries[..count]})));
    let warm_up = calls(Protocol::Grpc, &sized_tokens(1000, 500)?.0)?;
    let mut lines = Vec::new();
    for hop in [Hop::plain(), compressing(1), compressing(DICTIONARIES)] {
        lines.push(Line::start(&hop, false, &warm_up).await?);
    }

    let columns = ["no filter, µs", "1 dictionary ÷ no filter", "31 ÷ no filter", "31, ÷ 5.8 KB"];
    let mut table = Table::new("hostile", "Caller's Envoy CPU a request, 58 KB tokens", columns);
    bench.progress.set_length((TEXTS.len() * ROUNDS) as u64);
    for (name, pieces) in TEXTS {
        // New ones in each round, or the filter would remember how it packed them.
        let requests = |len, round: u64| {
            let seeds = round * ROUND_REQUESTS..(round + 1) * ROUND_REQUESTS;
            let tokens: Vec<_> = seeds.map(|seed| hostile_token(pieces, len, seed)).collect();
            calls(Protocol::Grpc, &tokens)
        };
        let mut rounds = Vec::new();
        for round in 0..ROUNDS as u64 {
            let (small, large) = (requests(TOKEN_LEN / 10, round)?, requests(TOKEN_LEN, round)?);
            let [plain, _] = lines[0].cpu_per_request(&large).await?;
            let [one, _] = lines[1].cpu_per_request(&large).await?;
            let [all, _] = lines[2].cpu_per_request(&large).await?;
            let [all_small, _] = lines[2].cpu_per_request(&small).await?;
            rounds.push([plain, one / plain, all / plain, all / all_small]);
            bench.progress.inc(1);
        }
        table.row(name, Cell::of_columns(&rounds));
    }
    Ok(vec![table])
}

/// Tokens with roles and many groups, so that the dictionary has words and a deep tree of phrases.
fn samples(issuer: usize) -> Vec<String> {
    let sample = |user: u64| {
        let random = &mut StdRng::seed_from_u64(user);
        let mut claims = workload::claims(user);
        claims["iss"] = format!("https://id.example/{issuer}").into();
        claims["roles"] = json!([ROLES.choose(random)]);
        claims["groups"] = (0..40).map(|_| format!("{:03}", random.random_range(0..400))).collect();
        token(&format!(r#"{{"alg":"RS256","kid":"key{issuer}"}}"#), claims.to_string().as_bytes())
    };
    (0..TRAINING_TOKENS as u64).map(sample).collect()
}

/// `pieces` in random order, with a random capital for each `?` and a digit for each `#`.
fn hostile_token(pieces: &[&str], len: usize, seed: u64) -> String {
    let random = &mut StdRng::seed_from_u64(seed);
    let mut claims = br#"{"roles":[""#.to_vec();
    while claims.len() < len * 3 / 4 {
        let piece = pieces[random.random_range(0..pieces.len())];
        claims.extend(piece.bytes().map(|byte| match byte {
            b'?' => random.random_range(b'A'..=b'Z'),
            b'#' => random.random_range(b'0'..=b'9'),
            _ => byte,
        }));
    }
    token(r#"{"alg":"RS256"}"#, &claims)
}

fn token(header: &str, claims: &[u8]) -> String {
    [header.as_bytes(), claims, b"none"].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part)).join(".")
}

const TEXTS: [(&str, &[&str]); 6] = [
    ("capitals and a known word", &["??????approver"]),
    ("one long run", &["?"]),
    ("punctuation", &["\"", ",", ":", "{", "}", "[", "]", " "]),
    ("one-byte steps", &["}", "!", "?", "\"", "#", "\\", "~", "="]),
    ("short numbers", &["### ", "##}", "#!", "###\",\""]),
    ("starts of phrases", &["\",\"?", "\",\"a", "\",\"s", "\":", ",\"e", "}", "\"}"]),
];
const ROLES: [&str; 3] = ["approver", "auditor", "owner"];
const DICTIONARIES: usize = 31;
/// Near the most that Envoy's default limit on headers lets through.
const TOKEN_LEN: usize = 58_000;
const ROUNDS: usize = 7;
const ROUND_REQUESTS: u64 = 16;
