//! A sidecar that loses its Wasm ingress filter, while its callers' connections stay.

use anyhow::Result;
use jwt_split_harness::{Client, ECHO_PATH, Protocol, Request, RunningHop, wait_for};
use jwt_split_tests::echoed::Echoed;
use jwt_split_tests::fixtures::{self, PROTOCOLS, counter, echo};
use jwt_split_tests::istio;
use jwt_split_tests::stats::Stats;

use crate::checkout::Checkout;
use crate::mesh::Mesh;
use crate::pods::Pods;

const CONNECTIONS: usize = 8;

#[tokio::test]
#[ignore = "needs helm"]
async fn each_idle_connection_costs_a_retry_and_no_identity() -> Result<()> {
    let (checkout, token) = (Checkout::new()?, fixtures::token()?);
    let (bearer, cookie) = (format!("Bearer {token}"), format!("theme=dark; session={token}"));
    for (values, header, value, is_native_caller) in [
        ("", "cookie", &cookie, false),
        ("", "cookie", &cookie, true),
        ("", "authorization", &bearer, false),
        ("config.references=true", "authorization", &bearer, true),
        ("config.headers={x-token}", "x-token", &token, false),
    ] {
        let pods = Pods { native: [is_native_caller, false], ..Pods::default() };
        for protocol in PROTOCOLS {
            let request = Request::new(protocol, ECHO_PATH).header(header, value)?;
            let changed =
                changed_after_a_loss(checkout.installed(&pods, values)?, &request).await?;
            assert_eq!(changed, 0, "{values} {header} {protocol:?}");
        }
    }

    let mut unguarded = checkout.installed(&Pods::default(), "")?;
    unguarded.hop.ingress.filters.retain(|filter| filter["name"] != "jwt-split-guard");
    let request = Request::new(Protocol::Grpc, ECHO_PATH).header("cookie", &cookie)?;
    assert_eq!(changed_after_a_loss(unguarded, &request).await?, CONNECTIONS);
    Ok(())
}

/// How many calls reach the application with other headers than they were sent with. Each must
/// succeed, and run once.
async fn changed_after_a_loss(mut mesh: Mesh, request: &Request) -> Result<usize> {
    mesh.hop.endpoints = CONNECTIONS;
    let hop = mesh.hop.start().await?;
    for _ in 0..4 * CONNECTIONS {
        hop.client.send_ok(request).await?;
    }
    hop.ingress.wait_for_stat(&counter("ingress_token_bytes_after"), 1).await?;
    lose_the_module(&mesh, &hop, request).await?;

    let (mut changed, before) = (0, hop.server.requests());
    for _ in 0..2 * CONNECTIONS {
        let received = hop.client.send(request).await?.echoed()?;
        changed += usize::from(request.headers.iter().any(|(name, sent)| received[name] != sent));
    }
    assert_eq!(hop.server.requests() - before, 2 * CONNECTIONS as u64);
    Ok(changed)
}

async fn lose_the_module(mesh: &Mesh, hop: &RunningHop, request: &Request) -> Result<()> {
    mesh.fail_to_pull_ingress()?;
    let direct = Client::new(hop.ingress.address());
    let offer = request.clone().header("x-jwt-split-offer", "1")?;
    let is_gone = async || {
        Ok((!direct.send(&offer).await?.headers.contains_key("x-jwt-split-answer")).then_some(()))
    };
    wait_for("the module to go", is_gone).await
}

#[tokio::test]
#[ignore = "needs helm"]
async fn with_retries_off_the_caller_gets_the_usual_refusal() -> Result<()> {
    let (checkout, token) = (Checkout::new()?, fixtures::token()?);
    for protocol in PROTOCOLS {
        let mut mesh = checkout.installed(&Pods::default(), "")?;
        istio::without_retries(&mut mesh.hop.egress);
        let (hop, request) = (mesh.hop.start().await?, echo(protocol, &token)?);
        hop.client.send_ok(&request).await?;
        lose_the_module(&mesh, &hop, &request).await?;

        let before = hop.server.requests();
        let reply = hop.client.send(&request).await?;
        assert!(fixtures::is_retryable(&reply), "{reply:?}");
        assert!(!reply.headers.contains_key("x-jwt-split-answer"));
        assert_eq!(hop.server.requests(), before);
        hop.client.send_ok(&request).await?;
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs helm"]
async fn what_only_resembles_a_compressed_token_passes_both_guards() -> Result<()> {
    let hop = Checkout::new()?.installed(&Pods::behind_a_gateway(), "")?;
    let hop = hop.hop.start().await?;
    for (header, value) in [
        ("authorization", &b"Bearer splitter.1"[..]),
        ("authorization", b"Bearer split1x.y"),
        ("authorization", b"Digest realm=\"a split1.b\", user=split1"),
        ("authorization", b"Basic \xff\xfe"),
        ("cookie", b"test=split3.tiiq3FTUOH3mHHHh"),
        ("x-experiment", b"split1"),
        ("x-jwt-sig", b"an application's own"),
    ] {
        let request = Request::new(Protocol::Http2, ECHO_PATH).header(header, value)?;
        assert_eq!(hop.client.send(&request).await?.echoed()?[header].as_bytes(), value);
    }
    Ok(())
}
