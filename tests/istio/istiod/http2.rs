//! HTTP/2 between sidecars, with REST calls and a WebSocket, by the commands that `analyze` prints.

use anyhow::{Context, Result, ensure};
use jwt_split_harness::{Client, Protocol, Request, workload};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::operator::Operator;
use crate::tools::{items, text};

const CALLS: usize = 480;

super::in_clusters! {
    the_advice_applies_as_printed_and_a_websocket_shares_the_connection: advice,
    the_whole_mesh_is_upgraded_safely_only_with_the_envoy_filter: whole_mesh,
}

async fn advice(mut operator: Operator) -> Result<()> {
    deploy(&mut operator).await?;
    let neither = bytes_a_call(&operator, "neither").await?;

    let [http2, native, hash] = &advised(&operator)?[..] else { panic!("three steps") };
    operator.shell(http2, &[])?;
    operator.cluster.sync().await?;
    let upgraded = bytes_a_call(&operator, "HTTP/2").await?;

    // The release archive comes with what this builds.
    operator.checkout.make(&["images"])?;
    let proxy_image = operator.cluster.push_proxy_image()?;
    let printed = operator
        .shell(native, &[("REGISTRY", &operator.registry()), ("PROXY_IMAGE", &proxy_image)])?;
    let image = printed.split_whitespace().find(|word| word.contains("/jwt-split-proxyv2:"));
    operator.cluster.sync().await?;
    bytes_a_call(&operator, "HTTP/2 and Wasm").await?;
    for app in ["web", "feed"] {
        operator.set_image(app, Some(image.context("no image")?)).await?;
    }
    let both = bytes_a_call(&operator, "HTTP/2 and native").await?;

    operator.shell(hash, &[])?;
    operator.cluster.sync().await?;
    // It has taken the place of a wildcard rule.
    let rule = operator.kubectl("-n shop get destinationrule jwt-split-feed -o json")?;
    ensure!(
        ["outlierDetection", "UPGRADE", "consistentHash"].iter().all(|it| rule.contains(it)),
        "{rule}"
    );
    let clusters =
        operator.cluster.proxy("web")?.admin("config_dump?resource=dynamic_active_clusters")?;
    ensure!(clusters.contains("hash_balance_factor"));
    let hashed = bytes_a_call(&operator, "HTTP/2, native and a hash").await?;

    operator.kubectl("-n shop delete destinationrule jwt-split-feed")?;
    operator.install(&json!({})).await?;
    let filtered = bytes_a_call(&operator, "native").await?;
    assert!(hashed < both && both < upgraded.min(filtered) && upgraded.max(filtered) < neither);

    let everything = "get wasmplugins,envoyfilters,vs,dr,services,pods -A -o yaml";
    let verdicts = operator.jwt_split("check --strict", &operator.kubectl(everything)?)?;
    for verdict in ["shop/feed: compressed", "shop/web: partly compressed; a gateway"] {
        ensure!(verdicts.contains(verdict), "{verdicts}");
    }
    Ok(())
}

async fn whole_mesh(mut operator: Operator) -> Result<()> {
    deploy(&mut operator).await?;
    operator.install(&json!({})).await?;
    let settings = "--set meshConfig.h2UpgradePolicy=UPGRADE --show-only templates/configmap.yaml";
    operator.cluster.apply_istiod(settings).await?;
    operator.restart("web").await?;
    let refusal = WebSocket::open(&operator).await.err().context("Istio needs no mending")?;
    ensure!(refusal.to_string().contains(" 503 "), "{refusal}");

    operator.kubectl("apply -f istio/http2.yaml")?;
    operator.cluster.sync().await?;
    operator.restart("web").await?;
    bytes_a_call(&operator, "HTTP/2 for the mesh, and Wasm").await.map(drop)
}

async fn deploy(operator: &mut Operator) -> Result<()> {
    operator.cluster.load.stop().await;
    // With no ALPN filter, a sniffed port is TCP to its receiver, where no claim can match.
    operator.kubectl("-n shop delete authorizationpolicy customers")?;
    operator.cluster.api.send("-n shop apply", include_str!("rest.yaml"))?;
    operator.cluster.roll_out().await?;
    operator.cluster.sync().await
}

/// The script of each step, for a trace of calls to feed by users who return.
fn advised(operator: &Operator) -> Result<Vec<String>> {
    let tokens = workload::tokens(&operator.cluster.issuer, 0..100)?;
    let line = |token| {
        let call = json!({"destination": "feed.shop", "response_bytes": 4, "authorization": format!("Bearer {token}")});
        format!("{call}\n")
    };
    let trace: String = tokens.iter().cycle().take(1000).map(line).collect();
    let flags = "analyze --json --istio --protocol http1 --endpoints 20 --rate 20000";
    let report: Value = serde_json::from_str(&operator.jwt_split(flags, &trace)?)?;
    Ok(items(&report["recommendation"]["commands"]).iter().map(|it| text(it).into()).collect())
}

/// What web and feed send each other for a REST call, with a WebSocket open. No call may fail.
async fn bytes_a_call(operator: &Operator, setup: &str) -> Result<u64> {
    let (client, tokens) = (Client::new(operator.cluster.gateway()), &operator.cluster.tokens);
    let call = async |port: u16, count: usize| {
        for token in tokens.iter().cycle().take(count) {
            let request = Request::new(Protocol::Http1, &format!("/rest/feed?port={port}"));
            let reply = client.send(&request.bearer(token)?).await?;
            let length = "Bearer ".len() + token.len();
            ensure!(
                reply.is_ok() && reply.text() == length.to_string(),
                "{setup}: {}",
                reply.text()
            );
        }
        Ok(())
    };
    // The filters negotiate and learn, and connections from before a change are replaced.
    call(8080, 2 * CALLS).await?;
    let (web, feed) = (operator.cluster.proxy("web")?, operator.cluster.proxy("feed")?);
    let before_socket = feed.connections_from(&web)?;
    let mut socket = WebSocket::open(operator).await?;
    let before = feed.connections_from(&web)?;
    call(8080, CALLS).await?;
    let after = feed.connections_from(&web)?;
    socket.echo().await?;
    // Istio does not upgrade a port whose protocol it sniffs.
    call(8081, 10).await?;

    let grown = |one: &[u64], other: &[u64]| one.iter().filter(|it| !other.contains(it)).count();
    let is_shared = grown(&before, &before_socket) == 1
        && before.len() == before_socket.len()
        && grown(&after, &before) == 1;
    ensure!(
        is_shared || !setup.contains("HTTP/2"),
        "{setup}: {before_socket:?} {before:?} {after:?}"
    );
    let bytes = (after.iter().sum::<u64>() - before.iter().sum::<u64>()) / CALLS as u64;
    println!("{setup}: {bytes} bytes a call");
    Ok(bytes)
}

struct WebSocket(TcpStream);

impl WebSocket {
    /// The application's first message is the credential that it got.
    async fn open(operator: &Operator) -> Result<Self> {
        let credential = format!("Bearer {}", operator.cluster.tokens[0]);
        let mut stream = TcpStream::connect(operator.cluster.gateway()).await?;
        let handshake = format!(
            "GET /rest/socket?port=8080 HTTP/1.1\r\nhost: shop\r\nauthorization: {credential}\r\n\
             connection: upgrade\r\nupgrade: websocket\r\nsec-websocket-version: 13\r\n\
             sec-websocket-key: c2l4dGVlbiBieXRlIGtleQ==\r\n\r\n"
        );
        stream.write_all(handshake.as_bytes()).await?;
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            head.push(stream.read_u8().await?.into());
        }
        ensure!(head.starts_with("HTTP/1.1 101 "), "{head}");
        let mut frame = vec![0; 4 + credential.len()];
        stream.read_exact(&mut frame).await?;
        ensure!(frame.ends_with(credential.as_bytes()), "the application got another token");
        Ok(Self(stream))
    }

    async fn echo(&mut self) -> Result<()> {
        // A text frame, with a mask of zeros.
        self.0.write_all(b"\x81\x82\0\0\0\0hi").await?;
        let mut frame = [0; 4];
        self.0.read_exact(&mut frame).await?;
        ensure!(frame == *b"\x81\x02hi");
        Ok(())
    }
}
