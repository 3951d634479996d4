//! What a receiver's memory holds, read from outside.

use anyhow::Result;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use futures_util::future::try_join_all;
use jwt_split_harness::{Client, Hop, Options, Protocol, Request, Runtime, wait_for, workload};
use jwt_split_tests::fixtures::{self, echo};
use jwt_split_tests::memory::Memory;
use jwt_split_tests::stats::Stats;
use jwt_split_tests::{envoys, on_the_newest_envoy};
use serde_json::json;

on_the_newest_envoy!(the_filter_keeps_nothing_of_a_token_past_its_time);

const STORE_BYTES: &str = "wasmcustom.jwt_split_ingress_store_bytes";

async fn the_filter_keeps_nothing_of_a_token_past_its_time(options: Options) -> Result<()> {
    let (issuer, _) = fixtures::users(0)?;
    let claim = "a claim that no one else has";
    let mut claims = workload::claims(0);
    claims["name"] = claim.into();
    let token = issuer.mint(&claims)?;
    let signature = token.rsplit('.').next().unwrap();
    let compressed_token = fixtures::packed(&token, None)?;

    let config = json!({"references": true, "reference_seconds": 3});
    let hop = Hop::compressing(&config).with_options(&options).start().await?;
    let holds = |bytes: &[u8]| match options.runtime {
        Runtime::Wasm => hop.ingress.wasm_memory_holds(bytes),
        Runtime::Native => hop.ingress.memory_holds(bytes),
    };
    wait_for("the token in memory", async || {
        for _ in 0..3 {
            assert!(hop.client.send(&echo(Protocol::Grpc, &token)?).await?.is_ok());
        }
        let is_kept = hop.ingress.stat(STORE_BYTES).await? > 0;
        Ok((is_kept && holds(token.as_bytes())?).then_some(()))
    })
    .await?;
    wait_for("the store to empty", async || {
        Ok((hop.ingress.stat(STORE_BYTES).await? == 0).then_some(()))
    })
    .await?;

    // Natively the module shares its heap with Envoy, whose copies are not ours to wipe.
    let mut secrets = vec![claim.as_bytes().to_vec()];
    if options.runtime == Runtime::Wasm {
        secrets.extend(
            [&token[300..340], &compressed_token[200..240], signature].map(|text| text.into()),
        );
        secrets.push(BASE64_URL_SAFE_NO_PAD.decode(signature)?);
    }
    for (number, secret) in secrets.iter().enumerate() {
        assert!(!holds(secret)?, "secret {number} is still in memory");
    }
    Ok(())
}

/// The larger are just the size to split the holes that passing requests leave in the heap.
#[tokio::test]
async fn a_full_store_of_small_tokens_stays_within_its_cap() -> Result<()> {
    tokio::try_join!(fill_the_store(0), fill_the_store(700)).map(drop)
}

async fn fill_the_store(padding: usize) -> Result<()> {
    const CAP: u64 = 4 << 20;
    let config =
        json!({"references": true, "reference_store_bytes": CAP, "reference_seconds": 3600});
    let hop = Hop::compressing(&config).with_options(&envoys::default()?).start().await?;
    let (client, (issuer, _)) = (Client::new(hop.ingress.address()), fixtures::users(0)?);
    let supply = async |user: u64| {
        let packed = fixtures::packed(
            &issuer.mint(&json!({"sub": user.to_string(), "pad": "x".repeat(padding)}))?,
            None,
        )?;
        let request = Request::new(Protocol::Http2, "/").header("authorization", packed)?;
        let reply = client.send(&request.header("x-jwt-split-offer", "keep")?).await?;
        anyhow::Ok(reply.headers["x-jwt-split-answer"].to_str()?.contains("kept="))
    };
    assert!(supply(0).await?);
    let empty = hop.ingress.wasm_bytes()?;
    for batch in 1.. {
        if try_join_all((batch * 32..(batch + 1) * 32).map(&supply)).await?.contains(&false) {
            break;
        }
    }
    let taken = hop.ingress.wasm_bytes()? - empty;
    assert!((CAP / 2..=CAP).contains(&taken), "{taken} bytes");
    Ok(())
}
