//! What `analyze` predicts for one caller, against what real Envoys send.

use std::hash::{BuildHasher, RandomState};
use std::{fs, slice};

use anyhow::{Context, Result};
use jwt_split_harness::{
    Client, Hop, Options, Protocol, Request, Runtime, Traffic, binary, workload,
};
use jwt_split_tests::peer_metadata;
use jwt_split_traffic::Reader;
use serde_json::json;

use crate::{analyze, data, figure, tokens};

#[derive(Clone, Copy, Debug)]
struct Mesh {
    istio: bool,
    protocol: Protocol,
    workers: usize,
    endpoints: usize,
}

const ENVOY: Mesh = Mesh { istio: false, protocol: Protocol::Grpc, workers: 1, endpoints: 1 };
const ISTIO: Mesh = Mesh { istio: true, workers: 2, endpoints: 10, ..ENVOY };

#[tokio::test]
async fn with_endpoints_that_take_turns() -> Result<()> {
    Mesh { endpoints: 4, ..ENVOY }.compare(&workload::requests(&tokens(100), 1500)?).await
}

#[tokio::test]
async fn with_two_workers_and_ten_endpoints_picked_at_random() -> Result<()> {
    ISTIO.compare(&workload::requests(&tokens(100), 3000)?).await
}

#[tokio::test]
async fn over_http1() -> Result<()> {
    let mesh = Mesh { protocol: Protocol::Http1, endpoints: 2, ..ISTIO };
    mesh.compare(&workload::requests(&tokens(100), 1500)?).await
}

#[tokio::test]
#[ignore = "needs JWT_SPLIT_DATA"]
async fn on_the_thesis_trace() -> Result<()> {
    let mut read = Vec::new();
    Reader::default().read(fs::File::open(data("thesis/trace.jsonl"))?, |it| read.push(it))?;
    let request = |read: jwt_split_traffic::Request| {
        let call = Request::new(Protocol::Grpc, read.path.as_ref().context("no path")?);
        let call = Request { body_bytes: read.body_bytes.unwrap_or(0) as usize, ..call };
        call.header("authorization", read.credential().context("no token")?)
    };
    ISTIO.compare(&read.into_iter().map(request).collect::<Result<Vec<_>>>()?).await
}

impl Mesh {
    /// Checks the token's cost and all bytes on the hop, with and without the filters.
    async fn compare(self, requests: &[Request]) -> Result<()> {
        binary::install(binary::DEFAULT_VERSION)?;
        let Self { istio, protocol, workers, endpoints } = self;
        let mut requests = requests.to_vec();
        requests.iter_mut().for_each(|request| request.protocol = protocol);
        let mut anonymous = requests.clone();
        anonymous.iter_mut().for_each(|request| _ = request.headers.remove("authorization"));

        let protocol = if protocol == Protocol::Http1 { "http1" } else { "http2" };
        let istio = if istio { "--istio" } else { "" };
        let flags =
            format!("{istio} --protocol {protocol} --workers {workers} --endpoints {endpoints}");
        let report = analyze(&flags, String::from_iter(requests.iter().map(line)));
        let baseline = self.traffic(Hop::plain(), &anonymous).await?;
        for (plan, hop) in [("", Hop::plain()), ("native", Hop::compressing(&json!({})))] {
            let traffic = self.traffic(hop, &requests).await?;
            let [all, bare] = [traffic, baseline]
                .map(|it| (it.request_bytes + it.response_bytes) as f64 / requests.len() as f64);
            for (key, real) in [("token_bytes", all - bare), ("bytes", all)] {
                let predicted = figure(&report, plan, key);
                println!("{self:?}, {plan}, {key}: predicted {predicted:.1}, real {real:.1}");
                assert!((predicted - real).abs() <= 0.05 * real, "{plan}, {key}");
            }
        }
        Ok(())
    }

    /// That of the second of two passes, when the filters have learned. Each call takes one of the
    /// client's connections at random, and each worker serves one.
    async fn traffic(self, hop: Hop, requests: &[Request]) -> Result<Traffic> {
        let Self { workers, endpoints, .. } = self;
        // It sends the same bytes as Wasm, and starts in a tenth of the time.
        let options = Options { workers, runtime: Runtime::Native, ..Options::default() };
        let mut hop = Hop { endpoints, ..hop.with_options(&options) };
        if self.istio {
            hop = peer_metadata::exchange(hop);
            hop.egress.cluster()["lb_policy"] = "LEAST_REQUEST".into();
        }
        let mut running = hop.start().await?;
        let clients: Vec<_> = (0..workers).map(|_| Client::new(running.egress.address())).collect();

        let (mut passes, random) = ([Traffic::default(); 2], RandomState::new());
        for (number, request) in requests.iter().chain(requests).enumerate() {
            running.client = clients[random.hash_one(number) as usize % workers].clone();
            passes[number / requests.len()] += running.replay(slice::from_ref(request)).await?;
        }
        Ok(passes[1])
    }
}

/// The server answers each request with its own body.
fn line(request: &Request) -> String {
    let credential = request.headers["authorization"].to_str().unwrap();
    let (path, bytes) = (&request.path, request.body_bytes);
    let sizes = json!({"path": path, "body_bytes": bytes, "response_bytes": bytes, "authorization": credential});
    format!("{sizes}\n")
}
