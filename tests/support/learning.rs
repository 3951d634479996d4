//! Brings callers to use a learned dictionary, and teaches receivers by hand.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::HeaderValue;
use jwt_split_core::{RestoreError, packed};
use jwt_split_harness::{Client, Envoy, Protocol, wait_for};
use sha2::{Digest, Sha256};

use crate::fixtures::{self, counter, echo};
use crate::stats::Stats;

/// Enough subjects for a first dictionary.
pub const USERS: u64 = 32;

/// Whether the credential is an inline form that a learned dictionary packed.
pub fn is_learned(credential: &HeaderValue) -> bool {
    let wire = credential.as_bytes().strip_prefix(b"Bearer ").unwrap_or_default();
    packed::unpack(wire, &[], 1 << 20) == Err(RestoreError::Untaught)
}

/// Makes gRPC calls with these tokens until the caller has used a learned dictionary.
pub async fn until_learned(client: &Client, caller: &Envoy, tokens: &[String]) -> Result<()> {
    let before = caller.stat(&counter("egress_learned_used")).await?;
    wait_for("a learned dictionary to be used", async || {
        for token in tokens {
            client.send(&echo(Protocol::Grpc, token)?).await?;
        }
        Ok((caller.stat(&counter("egress_learned_used")).await? > before).then_some(()))
    })
    .await
}

/// Teaches a receiver a dictionary's line as a caller would, and gives the last word of its answer.
pub async fn teach(receiver: &Client, line: &str) -> Result<String> {
    let digest = Sha256::digest(format!("jwt-split name:{line}"));
    teach_as(receiver, &BASE64_URL_SAFE_NO_PAD.encode(&digest[..12]), line).await
}

/// The same, under any name.
pub async fn teach_as(receiver: &Client, name: &str, line: &str) -> Result<String> {
    let carrier = fixtures::packed(&fixtures::token()?, None)?;
    let mut word = String::new();
    for (piece, offset) in line.as_bytes().chunks(4000).zip((0..).step_by(4000)) {
        let lesson = [format!("learn {name} {offset} {} ", line.len()).as_bytes(), piece].concat();
        let request = jwt_split_harness::Request::new(Protocol::Grpc, "/shop.Cart/Get");
        let request =
            request.header("authorization", &carrier)?.header("x-jwt-split-offer", lesson)?;
        let reply = receiver.send(&request).await?;
        let answer = reply.headers.get("x-jwt-split-answer").context("no answer")?.to_str()?;
        answer.rsplit(' ').next().unwrap_or_default().clone_into(&mut word);
    }
    Ok(word)
}
