//! Ever-new tokens to ever-new peers, while watching the memory of both sidecars.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use jwt_split_harness::{Client, Envoy, Issuer, Options, Place, Protocol, Runtime, workload};
use serde_json::json;

use crate::memory::Memory;
use crate::pod::{self, Pod};
use crate::stats::Stats;
use crate::{fixtures, istio, witness};

const LANES: usize = 8;
/// One token in so many also goes to a peer that stays, where it is kept and referred to.
const STEADY_EVERY: u64 = 8;
const STEADY_REPEATS: usize = 2;
const SAMPLES: u64 = 10;
/// The sample by which every bounded table must be full.
const FILLED: usize = 2;
/// What a worker remembers.
const MAX_PEERS: u64 = 4096;
/// The tokens that it can refer to, which a short run does not fill, and what each takes.
const MAX_TOKENS: u64 = 16_384;
const TOKEN_ENTRY_BYTES: u64 = 160;
const MIB: f64 = 1024.0 * 1024.0;
/// What a Wasm VM may gain once its tables are full: less than a thousand peers take.
const WASM_GROWTH: u64 = 128 << 10;
/// What a whole Envoy may gain in the second half. In the first, it sets up each cluster it uses.
const RESIDENT_GROWTH: u64 = 16 << 20;

/// What the peers are.
#[derive(Clone, Copy)]
pub enum Churn {
    /// This many clusters in turn, with the egress filter ahead of the router.
    Destinations(u64),
    /// A new connection each time, with the filter upstream.
    Connections,
}

/// Memory of the two sidecars, egress first, after some number of visits.
#[derive(Clone, Copy)]
pub struct Sample {
    visits: u64,
    compressed: u64,
    wasm: [u64; 2],
    resident: [u64; 2],
}

/// Sends one request each time to `visits` peers, and calls `progress` after each tenth.
///
/// It is an error if a request fails, a token changes, a VM fails or memory keeps growing.
pub async fn run(
    options: &Options,
    churn: Churn,
    visits: u64,
    progress: impl Fn(&Sample),
) -> Result<()> {
    let mut least = (MAX_PEERS * SAMPLES).div_ceil(FILLED as u64 + 1) + 1000;
    if let Churn::Destinations(count) = churn {
        least = least.max(2 * count);
    }
    ensure!(visits >= least, "that needs at least {least} visits");
    let soak = Soak::start(options, churn).await?;

    let mut samples = Vec::new();
    for tenth in 0..SAMPLES {
        let [first, end] = [tenth, tenth + 1].map(|n| visits * n / SAMPLES);
        let next = AtomicU64::new(first);
        try_join_all((0..LANES).map(|_| soak.lane(&next, end))).await?;
        samples.push(soak.sample(end)?);
        progress(&samples[tenth as usize]);
    }
    judge(&samples)?;
    if let Churn::Connections = churn {
        let count = async |name| soak.egress.stat(&fixtures::counter(name)).await;
        ensure!(count("egress_rewritten_reference").await? > 0, "no reference was sent");
        ensure!(count("egress_references_missed").await? == 0, "a reference missed");
    }
    ensure_no_vm_failed(&soak.egress)?;
    ensure_no_vm_failed(&soak.pod.sidecar)
}

/// A sidecar's log is the one place where a `FAIL_OPEN` plugin's crash shows on every version.
pub fn ensure_no_vm_failed(envoy: &Envoy) -> Result<()> {
    let log = envoy.log();
    ensure!(!log.contains("Function: proxy_") && !log.contains("panicked"), "a VM failed:\n{log}");
    Ok(())
}

struct Soak {
    client: Client,
    egress: Envoy,
    pod: Pod,
    has_wasm: bool,
    issuer: Issuer,
    clusters: Vec<String>,
    compressed: AtomicU64,
}

impl Soak {
    async fn start(options: &Options, churn: Churn) -> Result<Self> {
        let (place, count, limits) = match churn {
            // An open connection to every destination would run out of file descriptors.
            Churn::Destinations(count) => {
                (Place::BeforeRouting, count, json!({"idle_timeout": "1s"}))
            }
            Churn::Connections => {
                (Place::AfterLoadBalancing, 1, json!({"max_requests_per_connection": 1}))
            }
        };
        let options = &options.clone().placed(place);
        let (issuer, training) = fixtures::users(100)?;
        // A store that is soon full, and soon emptied.
        let config = json!({
            "dictionaries": [fixtures::train(&training)?],
            "references": true,
            "reference_seconds": 2,
            "reference_store_bytes": 256 << 10,
        });
        let pod = Pod::start(&config, options).await?;

        let mut caller = pod::caller(&config, options);
        let clusters: Vec<_> =
            (0..count).map(|n| istio::cluster(&format!("service-{n}"))).collect();
        for cluster in &clusters {
            istio::limit_connections(caller.add_cluster(cluster, &[pod.address()]), &limits);
        }
        istio::route_by_header(&mut caller, &clusters[..0], pod.address());
        let egress = caller.start(&[pod.address()]).await?;
        let (client, compressed) = (Client::new(egress.address()), AtomicU64::new(0));
        Ok(Self {
            client,
            egress,
            pod,
            has_wasm: options.runtime == Runtime::Wasm,
            issuer,
            clusters,
            compressed,
        })
    }

    async fn lane(&self, next_visit: &AtomicU64, end: u64) -> Result<()> {
        let steady = istio::cluster("cart");
        loop {
            let visit = next_visit.fetch_add(1, Ordering::Relaxed);
            if visit >= end {
                return Ok(());
            }
            let passing = &self.clusters[visit as usize % self.clusters.len()];
            let token = self.issuer.mint(&workload::claims(visit))?;
            let repeats = if visit.is_multiple_of(STEADY_EVERY) { STEADY_REPEATS } else { 0 };
            for cluster in std::iter::repeat_n(&steady, repeats).chain([passing]) {
                let request =
                    fixtures::echo(Protocol::Grpc, &token)?.header(istio::DESTINATION, cluster)?;
                let compressed = witness::deliver(&self.client, &request).await?;
                self.compressed.fetch_add(compressed.into(), Ordering::Relaxed);
            }
        }
    }

    fn sample(&self, visits: u64) -> Result<Sample> {
        let (egress, ingress) = (&self.egress, &self.pod.sidecar);
        Ok(Sample {
            visits,
            compressed: self.compressed.load(Ordering::Relaxed),
            wasm: if self.has_wasm {
                [egress.wasm_bytes()?, ingress.wasm_bytes()?]
            } else {
                [0; 2]
            },
            resident: [egress.resident_bytes()?, ingress.resident_bytes()?],
        })
    }
}

fn judge(samples: &[Sample]) -> Result<()> {
    let [filled, middle, last] = [FILLED, samples.len() / 2, samples.len() - 1].map(|i| samples[i]);
    let steady_late = (last.visits - middle.visits) / STEADY_EVERY * STEADY_REPEATS as u64;
    ensure!(
        (last.compressed - middle.compressed) * 10 > steady_late * 9,
        "too few requests were compressed"
    );
    let tokens = |sample: Sample| (sample.visits / STEADY_EVERY).min(MAX_TOKENS);
    let still_filling = [(tokens(last) - tokens(filled)) * TOKEN_ENTRY_BYTES, 0];
    for (side, name) in ["egress", "ingress"].into_iter().enumerate() {
        ensure!(
            last.wasm[side] <= filled.wasm[side] + WASM_GROWTH + still_filling[side],
            "the {name} filter's memory grew"
        );
        // With thousands of clusters, Envoy's own peak follows how many connections are open at once.
        let allowed = RESIDENT_GROWTH.max(middle.resident[side] / 10);
        let flat = last.resident[side] <= middle.resident[side] + allowed;
        ensure!(flat, "the {name} Envoy's memory kept growing");
    }
    Ok(())
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>8} visits, {:>7} compressed", self.visits, self.compressed)?;
        for (side, name) in ["egress", "ingress"].into_iter().enumerate() {
            let [wasm, resident] = [self.wasm, self.resident].map(|bytes| bytes[side] as f64 / MIB);
            write!(f, "; {name} {wasm:.2} MiB Wasm, {resident:.1} MiB resident")?;
        }
        Ok(())
    }
}
