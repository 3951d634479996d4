//! What `analyze` predicts, against what real Envoys send.

use std::fs;

use anyhow::{Context, Result};
use jwt_split_harness::{Codec, Hop, Options, Protocol, Request, binary, workload};
use jwt_split_traffic::Reader;
use serde_json::{Value, json};

use crate::{data, run, tokens};

#[tokio::test]
async fn between_istio_sidecars() -> Result<()> {
    let line = |request: &Request| {
        let credential = request.headers["authorization"].to_str().unwrap();
        json!({"path": request.path, "authorization": credential}).to_string() + "\n"
    };
    let trace: String = workload::requests(&tokens(100), 600)?.iter().map(line).collect();
    compare(&trace, true, &["plain", "trained"]).await
}

#[tokio::test]
#[ignore = "needs JWT_SPLIT_DATA"]
async fn on_the_thesis_trace() -> Result<()> {
    let trace = fs::read_to_string(data("thesis/trace.jsonl"))?;
    compare(&trace, false, &["plain", "parts", "packed", "trained"]).await
}

/// Checks each of `formats` with both codecs and both table sizes.
async fn compare(trace: &str, istio: bool, formats: &[&str]) -> Result<()> {
    binary::install(binary::DEFAULT_VERSION)?;
    let report = run(&["analyze", "--json", if istio { "--istio" } else { "-" }], trace).json();
    let costs = report["costs"].as_array().context("no costs")?;
    let costs: Vec<_> =
        costs.iter().filter(|c| formats.iter().any(|f| c["format"] == *f)).collect();
    assert_eq!(costs.len(), formats.len() * 4);

    let (requests, anonymous) = requests(trace)?;
    for cost in costs {
        let mut config = match cost["format"].as_str() {
            Some("parts") => json!({"format": "parts"}),
            Some("trained") => report["recommendation"]["plugin_config"].clone(),
            _ => json!({}),
        };
        config["hpack_table_size"] = cost["table_size"].clone();
        let hop = if cost["format"] == "plain" { Hop::plain() } else { Hop::split(&config) };
        let (with, without) = tokio::try_join!(
            header_bytes(hop, cost, istio, &requests),
            header_bytes(Hop::plain(), cost, istio, &anonymous),
        )?;

        let (real, predicted) = (with - without, cost["token_bytes"].as_f64().context("no cost")?);
        let setting = format!("{} {} {}", cost["format"], cost["codec"], cost["table_size"]);
        println!("{setting}: predicted {predicted:.1}, real {real:.1}");
        // In a short trace, one more eviction of the peer metadata is a byte a request.
        assert!((predicted - real).abs() <= (0.05 * real).max(3.0), "{setting}");
    }
    Ok(())
}

/// The trace's requests, with and without their tokens.
fn requests(trace: &str) -> Result<(Vec<Request>, Vec<Request>)> {
    let mut read = Vec::new();
    Reader::default().read(trace.as_bytes(), |request| read.push(request))?;
    let both = read.into_iter().map(|request| {
        let anonymous = Request::new(Protocol::Grpc, &request.path.context("no path")?);
        let credential = request.credential.context("no token")?;
        Ok((anonymous.clone().header("authorization", credential)?, anonymous))
    });
    both.collect()
}

/// Mean request header bytes once negotiation is over, which is what `analyze` predicts.
async fn header_bytes(hop: Hop, cost: &Value, istio: bool, requests: &[Request]) -> Result<f64> {
    let codec = if cost["codec"] == "oghttp2" { Codec::Oghttp2 } else { Codec::Nghttp2 };
    let hpack_table_size = serde_json::from_value(cost["table_size"].clone())?;
    let hop = hop.with_options(&Options { codec, hpack_table_size, ..Options::default() });
    let running = if istio { hop.with_peer_metadata() } else { hop }.start().await?;

    let warm_up = Request::new(Protocol::Grpc, "/warm.Up/Call").bearer("eyJhIjoxfQ.e30.c2ln")?;
    running.replay(&vec![warm_up; 50]).await?;
    Ok(running.replay(requests).await?.request_header_bytes as f64 / requests.len() as f64)
}
