//! Ever-new tokens to many destinations, while watching the memory of both sidecars.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use jwt_split_harness::{Client, Envoy, Hop, Issuer, Options, Protocol, Server, workload};
use serde_json::json;

use crate::{fixtures, istio, witness};

const LANES: usize = 8;
/// Requests in a row to one destination: enough to negotiate, and then to be split.
const VISIT: u64 = 50;
const SAMPLES: u64 = 10;
const MIB: f64 = 1024.0 * 1024.0;
/// What a Wasm VM may gain between the first sample and the last.
const WASM_GROWTH: u64 = 1 << 20;
/// What a whole Envoy may gain in the second half. In the first, it sets up each cluster it uses.
const RESIDENT_GROWTH: u64 = 16 << 20;

/// Memory of the two sidecars, egress first, after some number of tokens.
#[derive(Clone, Copy)]
pub struct Sample {
    tokens: u64,
    split: u64,
    wasm: [u64; 2],
    resident: [u64; 2],
}

/// Sends each of `tokens` distinct tokens once, and calls `progress` after each tenth.
///
/// It is an error if a request fails, a token changes, a VM fails or memory keeps growing.
pub async fn run(
    options: &Options,
    tokens: u64,
    destinations: u64,
    progress: impl Fn(&Sample),
) -> Result<()> {
    let least = VISIT * SAMPLES.max(2 * destinations);
    ensure!(destinations > 0, "there must be at least one destination");
    ensure!(tokens >= least, "{destinations} destinations need at least {least} tokens");
    let soak = Soak::start(options, destinations).await?;

    let mut samples = Vec::new();
    for tenth in 0..SAMPLES {
        let [first, end] = [tenth, tenth + 1].map(|n| tokens.div_ceil(VISIT) * n / SAMPLES);
        let next = AtomicU64::new(first);
        try_join_all((0..LANES).map(|_| soak.lane(&next, end, tokens))).await?;
        samples.push(soak.sample(tokens.min(end * VISIT))?);
        progress(&samples[tenth as usize]);
    }
    judge(&samples)?;
    ensure_no_vm_failed(&soak.egress)?;
    ensure_no_vm_failed(&soak.ingress)
}

/// A sidecar's log is the one place where a `FAIL_OPEN` plugin's crash shows on every version.
pub fn ensure_no_vm_failed(envoy: &Envoy) -> Result<()> {
    let log = envoy.log();
    ensure!(!log.contains("Function: proxy_") && !log.contains("panicked"), "a VM failed:\n{log}");
    Ok(())
}

fn cluster(destination: u64) -> String {
    istio::cluster(&format!("service-{destination}"))
}

struct Soak {
    client: Client,
    egress: Envoy,
    ingress: Envoy,
    _server: Server,
    issuer: Issuer,
    destinations: u64,
    split: AtomicU64,
}

impl Soak {
    async fn start(options: &Options, destinations: u64) -> Result<Self> {
        let (issuer, training) = fixtures::users(100)?;
        let config = json!({"dictionaries": [fixtures::train(&training)?]});
        let mut hop = witness::watch(Hop::split(&config)).with_options(options);
        let server = Server::start().await?;
        let ingress = hop.ingress.start(&[server.address()]).await?;

        // An open connection to every destination would run out of file descriptors.
        let protocols = &mut hop.egress.cluster()["typed_extension_protocol_options"];
        let http = &mut protocols["envoy.extensions.upstreams.http.v3.HttpProtocolOptions"];
        http["common_http_protocol_options"] = json!({"idle_timeout": "1s"});
        let clusters: Vec<_> = (0..destinations).map(cluster).collect();
        istio::route_by_header(&mut hop.egress, &clusters, ingress.address());
        let egress = hop.egress.start(&[]).await?;
        let (client, split) = (Client::new(egress.address()), AtomicU64::new(0));
        Ok(Self { client, egress, ingress, _server: server, issuer, destinations, split })
    }

    async fn lane(&self, next_visit: &AtomicU64, end: u64, tokens: u64) -> Result<()> {
        loop {
            let visit = next_visit.fetch_add(1, Ordering::Relaxed);
            if visit >= end {
                return Ok(());
            }
            let destination = cluster(visit % self.destinations);
            for token in
                workload::tokens(&self.issuer, visit * VISIT..tokens.min((visit + 1) * VISIT))?
            {
                let request = fixtures::echo(Protocol::Grpc, &token)?;
                let request = request.header(istio::DESTINATION, &destination)?;
                let split = witness::deliver(&self.client, &request).await?;
                self.split.fetch_add(split.into(), Ordering::Relaxed);
            }
        }
    }

    fn sample(&self, tokens: u64) -> Result<Sample> {
        let (egress, ingress) = (&self.egress, &self.ingress);
        Ok(Sample {
            tokens,
            split: self.split.load(Ordering::Relaxed),
            wasm: [egress.wasm_bytes()?, ingress.wasm_bytes()?],
            resident: [egress.resident_bytes()?, ingress.resident_bytes()?],
        })
    }
}

fn judge(samples: &[Sample]) -> Result<()> {
    let [first, middle, last] = [0, samples.len() / 2, samples.len() - 1].map(|i| samples[i]);
    let split_late = last.split - middle.split;
    ensure!(split_late * 3 > last.tokens - middle.tokens, "too few requests were split");
    for (side, name) in ["egress", "ingress"].into_iter().enumerate() {
        ensure!(
            last.wasm[side] <= first.wasm[side] + WASM_GROWTH,
            "the {name} filter's memory grew"
        );
        let flat = last.resident[side] <= middle.resident[side] + RESIDENT_GROWTH;
        ensure!(flat, "the {name} Envoy's memory kept growing");
    }
    Ok(())
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>8} tokens, {:>8} split", self.tokens, self.split)?;
        for (side, name) in ["egress", "ingress"].into_iter().enumerate() {
            let [wasm, resident] = [self.wasm, self.resident].map(|bytes| bytes[side] as f64 / MIB);
            write!(f, "; {name} {wasm:.2} MiB Wasm, {resident:.1} MiB resident")?;
        }
        Ok(())
    }
}
