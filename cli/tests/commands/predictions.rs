//! What `analyze` predicts, against what real Envoys send.

use std::fs;

use anyhow::{Context, Result};
use jwt_split_harness::{Codec, Hop, Options, Place, Protocol, Request, binary, workload};
use jwt_split_traffic::Reader;
use serde_json::{Value, json};

use crate::{data, run, tokens};

#[tokio::test]
async fn between_istio_sidecars() -> Result<()> {
    compare(&shop_trace()?, true, Place::Upstream, &["plain", "trained", "references"]).await
}

#[tokio::test]
async fn ahead_of_the_router() -> Result<()> {
    compare(&shop_trace()?, false, Place::AheadOfRouter, &["trained"]).await
}

#[tokio::test]
#[ignore = "needs JWT_SPLIT_DATA"]
async fn on_the_thesis_trace() -> Result<()> {
    let trace = fs::read_to_string(data("thesis/trace.jsonl"))?;
    let formats = ["plain", "parts", "packed", "trained", "references"];
    compare(&trace, false, Place::Upstream, &formats).await
}

fn shop_trace() -> Result<String> {
    let line = |request: &Request| {
        let credential = request.headers["authorization"].to_str().unwrap();
        json!({"path": request.path, "authorization": credential}).to_string() + "\n"
    };
    Ok(workload::requests(&tokens(100), 600)?.iter().map(line).collect())
}

/// Checks each of `formats` with both codecs and both table sizes.
async fn compare(trace: &str, istio: bool, place: Place, formats: &[&str]) -> Result<()> {
    binary::install(binary::DEFAULT_VERSION)?;
    let place_name = if place == Place::Upstream { "upstream" } else { "ahead-of-router" };
    let arguments =
        ["analyze", "--json", "--place", place_name, if istio { "--istio" } else { "-" }];
    let report = run(&arguments, trace).json();
    let costs = report["costs"].as_array().context("no costs")?;
    let dictionaries = &report["recommendation"]["plugin_config"]["dictionaries"];

    let (requests, anonymous) = requests(trace)?;
    for (codec, codec_name) in [(Codec::Nghttp2, "nghttp2"), (Codec::Oghttp2, "oghttp2")] {
        for hpack_table_size in [4096, 65536] {
            let options = Options { place, codec, hpack_table_size, ..Options::default() };
            let baseline = header_bytes(Hop::plain(), &options, istio, &anonymous).await?;
            for &format in formats {
                let hop = hop(format, dictionaries, hpack_table_size);
                let real = header_bytes(hop, &options, istio, &requests).await? - baseline;

                let setting = json!([format, codec_name, hpack_table_size]);
                let is_it =
                    |c: &&Value| json!([c["format"], c["codec"], c["table_size"]]) == setting;
                let cost = costs.iter().find(is_it).and_then(|cost| cost["token_bytes"].as_f64());
                let predicted = cost.with_context(|| format!("no cost for {setting}"))?;
                println!("{setting}: predicted {predicted:.1}, real {real:.1}");
                // In a short trace, one more eviction of the peer metadata is a byte a request.
                assert!((predicted - real).abs() <= (0.05 * real).max(3.0), "{setting}");
            }
        }
    }
    Ok(())
}

fn hop(format: &str, dictionaries: &Value, hpack_table_size: u32) -> Hop {
    let mut config = match format {
        "plain" => return Hop::plain(),
        "trained" => json!({"dictionaries": dictionaries}),
        // A replay keeps no times. Neither here nor in the traces does a token expire while in use.
        "references" => {
            json!({"dictionaries": dictionaries, "references": true, "reference_seconds": 3600})
        }
        _ => json!({"format": format}),
    };
    config["hpack_table_size"] = hpack_table_size.into();
    Hop::split(&config)
}

/// The trace's requests, with and without their tokens.
fn requests(trace: &str) -> Result<(Vec<Request>, Vec<Request>)> {
    let mut read = Vec::new();
    Reader::default().read(trace.as_bytes(), |request| read.push(request))?;
    let both = read.into_iter().map(|request| {
        let anonymous = Request::new(Protocol::Grpc, request.path.as_ref().context("no path")?);
        let credential = request.credential().context("no token")?;
        Ok((anonymous.clone().header("authorization", credential)?, anonymous))
    });
    both.collect()
}

/// Mean request header bytes once negotiation is over, which is what `analyze` predicts.
async fn header_bytes(
    hop: Hop,
    options: &Options,
    istio: bool,
    requests: &[Request],
) -> Result<f64> {
    let hop = hop.with_options(options);
    let running = if istio { hop.with_peer_metadata() } else { hop }.start().await?;

    let warm_up = Request::new(Protocol::Grpc, "/warm.Up/Call").bearer("eyJhIjoxfQ.e30.c2ln")?;
    running.replay(&vec![warm_up; 50]).await?;
    Ok(running.replay(requests).await?.request_header_bytes as f64 / requests.len() as f64)
}
