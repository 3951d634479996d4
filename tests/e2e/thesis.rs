//! The traffic that the thesis behind this project recorded from its demo shop.

use std::collections::HashSet;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jwt_split_harness::{ECHO_PATH, Hop, Place, Protocol, Request, filter};
use jwt_split_tests::echoed::Echoed;
use jwt_split_tests::{data, envoys, fixtures};
use serde_json::{Value, json};

use crate::cost::Scenario;

const PARTS: [&str; 3] = ["x-jwt-header", "x-jwt-payload", "x-jwt-sig"];

/// The whole trace, with a dictionary from its first 100 distinct tokens.
fn trace() -> Result<Scenario> {
    let (mut requests, mut training) = (Vec::new(), Vec::new());
    for line in data::read("thesis/trace.jsonl")?.lines() {
        let line: Value = serde_json::from_str(line)?;
        let text = |key| line[key].as_str().context("a line of the trace lacks a field");
        let token = text("authorization")?.trim_start_matches("Bearer ").to_owned();
        let request = Request::new(Protocol::Grpc, text("path")?).bearer(&token)?;
        requests.push(Request {
            body_bytes: serde_json::from_value(line["body_bytes"].clone())?,
            ..request
        });
        if training.len() < 100 && !training.contains(&token) {
            training.push(token);
        }
    }
    assert_eq!(requests.len(), 3744);
    Scenario::new(&training, requests)
}

#[tokio::test]
#[ignore = "needs JWT_SPLIT_DATA"]
async fn the_trace_meets_its_targets() -> Result<()> {
    let mut scenario = trace()?;
    for (table, target) in [(4096, 270.0), (65536, 105.0)] {
        scenario.options.hpack_table_size = table;
        for place in [Place::AfterLoadBalancing, Place::BeforeRouting] {
            scenario.options = scenario.options.clone().placed(place);
            let packed = scenario.compressing(json!({})).await?;
            println!("thesis trace, table {table}, {place:?}: {packed:.1}, target {target}");
            assert!(packed <= target);
        }
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs JWT_SPLIT_DATA"]
async fn references_meet_their_targets() -> Result<()> {
    let mut scenario = trace()?;
    for (protocol, target) in [(Protocol::Grpc, 105.0), (Protocol::Http1, 175.0)] {
        scenario.requests.iter_mut().for_each(|request| request.protocol = protocol);
        let bytes = scenario.compressing(json!({"references": true})).await?;
        println!("thesis trace with references, {protocol:?}: {bytes:.1}, target {target}");
        assert!(bytes <= target);
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs JWT_SPLIT_DATA"]
async fn auto_indexing_suits_the_trace() -> Result<()> {
    trace()?.assert_auto_is_near_the_best("thesis trace").await
}

#[tokio::test]
#[ignore = "needs JWT_SPLIT_DATA"]
async fn what_its_interceptors_sent_is_restored() -> Result<()> {
    let ingress = filter::ingress(&json!({"accept_bare_parts": true}));
    let hop = Hop::with_filters([], [ingress]).with_options(&envoys::default()?).start().await?;
    let (sent, mut tokens) = (captured_parts()?, HashSet::new());
    for parts in &sent {
        let request = fixtures::with_headers(
            Request::new(Protocol::Grpc, ECHO_PATH),
            PARTS.iter().zip(parts),
        )?;
        let received = hop.client.send(&request).await?.echoed()?;

        let [header, payload, signature] = parts;
        let token = format!("{header}.{}.{signature}", BASE64_URL_SAFE_NO_PAD.encode(payload));
        assert_eq!(received["authorization"], format!("Bearer {token}"));
        assert!(PARTS.iter().all(|name| !received.contains_key(*name)));
        tokens.insert(token);
    }
    assert_eq!((sent.len(), tokens.len()), (3822, 808));
    Ok(())
}

/// Read by tshark, so that none of this project's code decides what the capture holds.
fn captured_parts() -> Result<Vec<[String; 3]>> {
    let tshark = Command::new("tshark")
        .args(["-n", "-d", "tcp.port==7070,http2", "-Y", "http2.header.name == \"x-jwt-sig\""])
        .args(["-T", "json", "-e", "http2.header.name", "-e", "http2.header.value", "-r"])
        .arg(data::path("thesis/parts.pcap")?)
        .output()
        .context("this test needs tshark")?;
    ensure!(tshark.status.success(), "{}", String::from_utf8_lossy(&tshark.stderr));

    let mut headers = Vec::new();
    for mut packet in serde_json::from_slice::<Vec<Value>>(&tshark.stdout)? {
        let mut field =
            |name| serde_json::from_value::<Vec<String>>(packet["_source"]["layers"][name].take());
        headers.extend(field("http2.header.name")?.into_iter().zip(field("http2.header.value")?));
    }
    let [jose, payloads, signatures] = PARTS.map(|wanted| {
        headers.iter().filter(move |(name, _)| name == wanted).map(|(_, value)| value.clone())
    });
    Ok(jose.zip(payloads).zip(signatures).map(|((a, b), c)| [a, b, c]).collect())
}
