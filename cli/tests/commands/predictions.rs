//! What `analyze` predicts, against what real Envoys send.

use std::hash::{BuildHasher, RandomState};
use std::{fs, slice};

use anyhow::{Context, Result};
use jwt_split_harness::{
    Client, Codec, Cost, Hop, Options, Place, Protocol, Request, Runtime, Traffic, binary, workload,
};
use jwt_split_traffic::Reader;
use serde_json::{Value, json};

use crate::{data, on_the_hop, run, tokens};

const ALL_FORMATS: &[&str] = &["plain", "parts", "packed", "trained", "references"];

/// A codec, its name and a table size.
type Setting = (Codec, &'static str, u32);
/// Envoy's default comes first.
const SETTINGS: [Setting; 4] = [
    (Codec::Nghttp2, "nghttp2", 4096),
    (Codec::Nghttp2, "nghttp2", 65536),
    (Codec::Oghttp2, "oghttp2", 4096),
    (Codec::Oghttp2, "oghttp2", 65536),
];

#[tokio::test]
async fn between_istio_sidecars() -> Result<()> {
    compare(&shop_trace(600)?, true, Place::Upstream, ALL_FORMATS, &SETTINGS[..1]).await
}

#[tokio::test]
async fn ahead_of_the_router() -> Result<()> {
    compare(&shop_trace(600)?, false, Place::AheadOfRouter, &["trained"], &SETTINGS[..1]).await
}

mod matrix {
    use super::{ALL_FORMATS, Place, Result, SETTINGS, compare, shop_trace};

    #[tokio::test]
    async fn with_another_codec_or_table() -> Result<()> {
        let (trace, others) = (shop_trace(600)?, &SETTINGS[1..]);
        compare(&trace, true, Place::Upstream, ALL_FORMATS, others).await?;
        compare(&trace, false, Place::AheadOfRouter, &["trained"], others).await
    }
}

#[tokio::test]
#[ignore = "needs JWT_SPLIT_DATA"]
async fn on_the_thesis_trace() -> Result<()> {
    let trace = fs::read_to_string(data("thesis/trace.jsonl"))?;
    compare(&trace, false, Place::Upstream, ALL_FORMATS, &SETTINGS[..1]).await?;
    compare(&trace, false, Place::Upstream, &["plain", "trained"], &SETTINGS[1..]).await
}

fn shop_trace(calls: usize) -> Result<String> {
    Ok(trace(&workload::requests(&tokens(100), calls)?))
}

/// The server answers each request with its own body.
fn trace(requests: &[Request]) -> String {
    let line = |request: &Request| {
        let credential = request.headers["authorization"].to_str().unwrap();
        let (path, bytes) = (&request.path, request.body_bytes);
        let line = json!({"path": path, "body_bytes": bytes, "response_bytes": bytes, "authorization": credential});
        format!("{line}\n")
    };
    requests.iter().map(line).collect()
}

/// Checks each of `formats` in each of `settings`.
async fn compare(
    trace: &str,
    istio: bool,
    place: Place,
    formats: &[&str],
    settings: &[Setting],
) -> Result<()> {
    binary::install(binary::DEFAULT_VERSION)?;
    let report = analyze(istio, place, "--protocol http2", trace);
    let costs = report["costs"].as_array().context("no costs")?;
    let dictionaries = &report["dictionaries"];

    let (requests, anonymous) = requests(trace, Protocol::Grpc)?;
    for &(codec, codec_name, hpack_table_size) in settings {
        let options = Options { codec, hpack_table_size, ..native().placed(place) };
        let baseline = header_bytes(Hop::plain(), &options, istio, &anonymous).await?;
        for &format in formats {
            let hop = hop(format, dictionaries, hpack_table_size);
            let real = header_bytes(hop, &options, istio, &requests).await? - baseline;

            let setting = json!([format, codec_name, hpack_table_size]);
            let is_it = |c: &&Value| json!([c["format"], c["codec"], c["table_size"]]) == setting;
            let cost = costs.iter().find(is_it).and_then(|cost| cost["token_bytes"].as_f64());
            let predicted = cost.with_context(|| format!("no cost for {setting}"))?;
            println!("{setting}: predicted {predicted:.1}, real {real:.1}");
            // In a short trace, one more eviction of the peer metadata is a byte a request.
            assert!((predicted - real).abs() <= (0.05 * real).max(3.0), "{setting}");
        }
    }
    Ok(())
}

/// It sends the same bytes as Wasm, and starts in a tenth of the time.
fn native() -> Options {
    Options { runtime: Runtime::Native, ..Options::default() }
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
    (config["learn"], config["headers"]) = (false.into(), json!(["authorization"]));
    config["hpack_table_size"] = hpack_table_size.into();
    Hop::split(&config)
}

/// The trace's requests, with and without their tokens.
fn requests(trace: &str, protocol: Protocol) -> Result<(Vec<Request>, Vec<Request>)> {
    let mut read = Vec::new();
    Reader::default().read(trace.as_bytes(), |request| read.push(request))?;
    let both = read.into_iter().map(|request| {
        let (path, body_bytes) = (request.path.as_ref(), request.body_bytes.unwrap_or(0) as usize);
        let anonymous = Request { body_bytes, ..Request::new(protocol, path.context("no path")?) };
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

/// A mesh that the default settings do not describe.
#[derive(Clone, Copy, Debug)]
struct Mesh {
    istio: bool,
    place: Place,
    protocol: Protocol,
    workers: usize,
    endpoints: usize,
}

const ENVOY: Mesh = Mesh {
    istio: false,
    place: Place::Upstream,
    protocol: Protocol::Grpc,
    workers: 1,
    endpoints: 1,
};
const ISTIO: Mesh = Mesh { istio: true, workers: 2, endpoints: 10, ..ENVOY };
const UPSTREAM_FORMATS: &[&str] = &["plain", "trained", "references"];

#[tokio::test]
async fn with_ten_endpoints() -> Result<()> {
    Mesh { endpoints: 10, ..ENVOY }.compare(&shop_trace(1500)?, UPSTREAM_FORMATS).await
}

#[tokio::test]
async fn with_two_workers_and_ten_endpoints_picked_at_random() -> Result<()> {
    ISTIO.compare(&shop_trace(3000)?, UPSTREAM_FORMATS).await
}

#[tokio::test]
async fn with_two_workers_and_ten_endpoints_ahead_of_the_router() -> Result<()> {
    Mesh { place: Place::AheadOfRouter, ..ISTIO }.compare(&shop_trace(1500)?, &["trained"]).await
}

#[tokio::test]
async fn over_http1() -> Result<()> {
    Mesh { protocol: Protocol::Http1, ..ENVOY }.compare(&shop_trace(600)?, ALL_FORMATS).await
}

#[tokio::test]
async fn over_http1_with_ten_endpoints_in_either_place() -> Result<()> {
    let (mesh, trace) =
        (Mesh { protocol: Protocol::Http1, workers: 1, ..ISTIO }, shop_trace(2000)?);
    mesh.compare(&trace, &["plain", "references"]).await?;
    Mesh { place: Place::AheadOfRouter, ..mesh }.compare(&trace, &["trained"]).await
}

#[tokio::test]
#[ignore = "needs JWT_SPLIT_DATA"]
async fn on_the_thesis_trace_in_other_meshes() -> Result<()> {
    let trace = fs::read_to_string(data("thesis/trace.jsonl"))?;
    Mesh { protocol: Protocol::Http1, ..ENVOY }.compare(&trace, UPSTREAM_FORMATS).await?;
    ISTIO.compare(&trace, UPSTREAM_FORMATS).await?;
    Mesh { place: Place::AheadOfRouter, ..ISTIO }.compare(&trace, &["trained"]).await
}

impl Mesh {
    /// Checks the token's cost and all bytes on the hop from a cold start, with Envoy's defaults.
    async fn compare(self, trace: &str, formats: &[&str]) -> Result<()> {
        binary::install(binary::DEFAULT_VERSION)?;
        let (requests, anonymous) = requests(trace, self.protocol)?;
        let report = self.analyze(&requests);
        let dictionaries = &report["dictionaries"];
        let baseline = self.traffic(Hop::plain(), &anonymous).await?;

        for &format in formats {
            let traffic = self.traffic(hop(format, dictionaries, 4096), &requests).await?;
            let real = Cost::new(traffic, baseline, requests.len());
            let predicted = |key: &str| on_the_hop(&report, format, key);
            let token = predicted("cold_token_bytes");
            let all = predicted("bytes") + token - predicted("token_bytes");
            for (what, predicted, real) in [
                ("token", token, real.token_bytes),
                ("hop", all, real.request_bytes + real.response_bytes),
            ] {
                println!("{self:?}, {format}, {what}: predicted {predicted:.1}, real {real:.1}");
                assert!((predicted - real).abs() <= 0.05 * real, "{format}, {what}");
            }
        }
        Ok(())
    }

    fn analyze(self, requests: &[Request]) -> Value {
        let Self { istio, place, protocol, workers, endpoints } = self;
        let protocol = if protocol == Protocol::Http1 { "http1" } else { "http2" };
        let flags = format!("--protocol {protocol} --workers {workers} --endpoints {endpoints}");
        analyze(istio, place, &flags, &trace(requests))
    }

    /// Each call takes one of the client's connections at random, and each worker serves one.
    async fn traffic(self, hop: Hop, requests: &[Request]) -> Result<Traffic> {
        let Self { place, workers, endpoints, .. } = self;
        let options = Options { workers, ..native().placed(place) };
        let mut hop = Hop { endpoints, ..hop.with_options(&options) };
        if self.istio {
            hop = hop.with_peer_metadata();
            hop.egress.cluster()["lb_policy"] = "LEAST_REQUEST".into();
        }
        let mut running = hop.start().await?;
        let clients: Vec<_> = (0..workers).map(|_| Client::new(running.egress.address())).collect();

        let (mut sum, random) = (Traffic::default(), RandomState::new());
        for (number, request) in requests.iter().enumerate() {
            running.client = clients[random.hash_one(number) as usize % workers].clone();
            sum += running.replay(slice::from_ref(request)).await?;
        }
        Ok(sum)
    }
}

fn analyze(istio: bool, place: Place, flags: &str, trace: &str) -> Value {
    let place = if place == Place::Upstream { "upstream" } else { "ahead-of-router" };
    let arguments = ["analyze", "--json", "--place", place, if istio { "--istio" } else { "-" }];
    run(&Vec::from_iter(arguments.into_iter().chain(flags.split(' '))), trace).json()
}
