//! The CPU of one hop as Istio secures it: with mutual TLS, and a receiver that verifies RS256.

use anyhow::Result;
use jwt_split_harness::Runtime::{Native, Wasm};
use jwt_split_harness::{Algorithm, Hop, Issuer, Options};
use jwt_split_tests::istio;
use jwt_split_tests::provider::Provider;
use jwt_split_tests::tls::Authority;
use serde_json::json;

use super::cpu;
use crate::Bench;
use crate::crowd::Crowd;
use crate::inputs::{TRAINING_TOKENS, train};
use crate::line::Contest;
use crate::report::Table;
use crate::setup::packed;

pub(crate) async fn run(bench: &Bench) -> Result<Vec<Table>> {
    bench.progress.set_length(cpu::ROUNDS as u64);
    let (issuer, authority) = (Issuer::new(Algorithm::RS256)?, Authority::new()?);
    let tokens = (0..USERS).map(|user| issuer.mint(&Provider::Keycloak.claims(user)));
    let tokens = tokens.collect::<Result<Vec<_>>>()?;
    let (samples, tokens) = tokens.split_at(TRAINING_TOKENS);
    let dictionary = train(samples)?;

    let natively = |hop: Hop| hop.with_options(&Options { runtime: Native, ..Options::default() });
    let rows = [
        ("no filter", Hop::plain()),
        ("Wasm, recommended", Hop::compressing(&json!({}))),
        ("Wasm, trained", packed(Wasm, &dictionary)),
        ("floor Wasm filter", cpu::reference(bench, "floor")),
        ("native, recommended", natively(Hop::compressing(&json!({})))),
        ("native, trained", packed(Native, &dictionary)),
        (
            "native, nothing to compress",
            natively(Hop::compressing(&json!({"headers": ["x-absent"]}))),
        ),
    ];
    let mut contest = Contest::default();
    for (_, mut hop) in rows.clone() {
        authority.secure(("frontend", &mut hop.egress), ("cart", &mut hop.ingress))?;
        hop.ingress.filters.push(istio::jwt_authn(&Issuer::jwks([&issuer])));
        contest.enter(&hop, Crowd::keeping(tokens)).await?;
    }
    let title = "Envoy CPU a request, with mutual TLS and RS256";
    let results = contest.run(cpu::ROUNDS, &bench.progress).await?;
    Ok(vec![cpu::table("secured", title, rows.map(|(name, _)| name), &results)])
}

/// So many that a token seldom returns while the egress filter remembers it.
const USERS: u64 = 3000;
