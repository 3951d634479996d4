//! Token cost and whole-hop bytes on real Envoy, for every way to carry a token.

use anyhow::Result;
use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use jwt_split_core::Dictionary;
use jwt_split_harness::{Codec, Cost, Hop, Options, Protocol, Request, Runtime, Traffic};
use jwt_split_tests::peer_metadata;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use serde_json::json;

use crate::Bench;
use crate::inputs::{basic, calls, config};
use crate::report::{Cell, Table};
use crate::setup::ahead_of_the_router;

pub(crate) async fn run(bench: &Bench) -> Result<Vec<Table>> {
    let runs = SHAPES.len() * WAYS.len() + USERS.len() * CROWD_WAYS.len();
    bench.progress.set_length(runs as u64);
    let [token, whole] = by_shape(bench).await?;
    Ok(vec![token, whole, by_users(bench).await?])
}

async fn by_shape(bench: &Bench) -> Result<[Table; 2]> {
    let trace = &bench.inputs.trace;
    let mut columns = Vec::new();
    for shape in &SHAPES {
        let mut requests = trace.requests.clone();
        requests.iter_mut().for_each(|request| request.protocol = shape.protocol);
        let baselines = shape.baselines(&requests).await?;
        columns.push(shape.costs(bench, &WAYS, &requests, &trace.dictionary, &baselines).await?);
    }

    let names = SHAPES.map(|shape| shape.name);
    let mut token =
        Table::new("token-bytes", format!("Token cost, bytes a request, {}", trace.name), names);
    let mut whole =
        Table::new("hop-bytes", format!("Whole-hop bytes a request, {}", trace.name), names);
    for (position, way) in WAYS.iter().enumerate() {
        let costs = || columns.iter().map(|costs| costs[position]);
        token.row(way.name, costs().map(|cost| Cell::exact(cost.token_bytes)));
        whole.row(
            way.name,
            costs().map(|cost| Cell::exact(cost.request_bytes + cost.response_bytes)),
        );
    }
    Ok([token, whole])
}

async fn by_users(bench: &Bench) -> Result<Table> {
    let title = "Token cost, bytes a request, by users taking turns at random";
    let mut table = Table::new("users", title, CROWD_WAYS.map(|way| way.name));
    let crowd = |users: usize| {
        let (tokens, mut random) = (&bench.inputs.tokens[..users], StdRng::seed_from_u64(0));
        calls(Protocol::Grpc, (0..CROWD_REQUESTS).filter_map(|_| tokens.choose(&mut random)))
    };
    // Without their tokens, all crowds send the same.
    let (shape, dictionary) = (&SHAPES[0], &bench.inputs.dictionary);
    let baselines = shape.baselines(&crowd(1)?).await?;
    for users in USERS {
        let costs = shape.costs(bench, &CROWD_WAYS, &crowd(users)?, dictionary, &baselines).await?;
        table.row(users.to_string(), costs.iter().map(|cost| Cell::exact(cost.token_bytes)));
    }
    Ok(table)
}

struct Shape {
    name: &'static str,
    protocol: Protocol,
    endpoints: usize,
    is_istio: bool,
}

impl Shape {
    /// One for each of [`Hpack::ALL`].
    async fn baselines(&self, requests: &[Request]) -> Result<Vec<Traffic>> {
        let baseline = async |hpack| self.adapt(Hop::plain(), hpack).baseline(requests).await;
        try_join_all(Hpack::ALL.map(baseline)).await
    }

    /// One for each way.
    async fn costs(
        &self,
        bench: &Bench,
        ways: &[Way],
        requests: &[Request],
        dictionary: &Dictionary,
        baselines: &[Traffic],
    ) -> Result<Vec<Cost>> {
        let cost = async |way: &Way| {
            let mut requests = requests.to_vec();
            if matches!(way.carrier, Carrier::Renamed) {
                requests.iter_mut().try_for_each(rename)?;
            }
            let mut hop = self.adapt(way.hop(dictionary), way.hpack);
            if matches!(way.carrier, Carrier::BeforeRouting) {
                hop = ahead_of_the_router(hop);
            }
            let traffic = hop.traffic(&requests).await?;
            bench.progress.inc(1);
            Ok(Cost::new(traffic, baselines[way.hpack as usize], requests.len()))
        };
        stream::iter(ways).map(cost).buffered(HOPS_AT_ONCE).try_collect().await
    }

    fn adapt(&self, hop: Hop, hpack: Hpack) -> Hop {
        let hop = Hop { endpoints: self.endpoints, ..hop.with_options(&hpack.options()) };
        if self.is_istio { peer_metadata::exchange(hop) } else { hop }
    }
}

fn rename(request: &mut Request) -> Result<()> {
    let credential = request.headers.remove(&request.credential_header);
    request.credential_header = "x-token".parse()?;
    request.headers.extend(credential.map(|value| (request.credential_header.clone(), value)));
    Ok(())
}

#[derive(Clone, Copy)]
struct Way {
    name: &'static str,
    carrier: Carrier,
    hpack: Hpack,
}

impl Way {
    const fn new(name: &'static str, carrier: Carrier, hpack: Hpack) -> Self {
        Self { name, carrier, hpack }
    }

    fn hop(&self, dictionary: &Dictionary) -> Hop {
        let mut config = match self.carrier {
            Carrier::Plain | Carrier::Renamed => return Hop::plain(),
            Carrier::Parts => basic(json!({"format": "parts"})),
            Carrier::BuiltIn => basic(json!({})),
            Carrier::Trained | Carrier::BeforeRouting | Carrier::References => config(dictionary),
        };
        config["references"] = matches!(self.carrier, Carrier::References).into();
        config["hpack_table_size"] = self.hpack.options().hpack_table_size.into();
        Hop::compressing(&config)
    }
}

#[derive(Clone, Copy)]
enum Carrier {
    Plain,
    Renamed,
    Parts,
    BuiltIn,
    Trained,
    BeforeRouting,
    References,
}

#[derive(Clone, Copy)]
enum Hpack {
    Nghttp2,
    Oghttp2,
    LargeNghttp2,
    LargeOghttp2,
}

impl Hpack {
    const ALL: [Self; 4] = [Self::Nghttp2, Self::Oghttp2, Self::LargeNghttp2, Self::LargeOghttp2];

    fn options(self) -> Options {
        let (codec, hpack_table_size) = match self {
            Self::Nghttp2 => (Codec::Nghttp2, 4096),
            Self::Oghttp2 => (Codec::Oghttp2, 4096),
            Self::LargeNghttp2 => (Codec::Nghttp2, 65_536),
            Self::LargeOghttp2 => (Codec::Oghttp2, 65_536),
        };
        // The runtimes send the same bytes, and this one starts much sooner.
        Options { codec, hpack_table_size, runtime: Runtime::Native, ..Options::default() }
    }
}

const WAYS: [Way; 11] = [
    Way::new("plain", Carrier::Plain, Hpack::Nghttp2),
    Way::new("plain, oghttp2", Carrier::Plain, Hpack::Oghttp2),
    Way::new("renamed header", Carrier::Renamed, Hpack::Nghttp2),
    Way::new("parts", Carrier::Parts, Hpack::Nghttp2),
    Way::new("packed, built-in", Carrier::BuiltIn, Hpack::Nghttp2),
    Way::new("packed, trained", Carrier::Trained, Hpack::Nghttp2),
    Way::new("references", Carrier::References, Hpack::Nghttp2),
    Way::new("packed, before routing", Carrier::BeforeRouting, Hpack::Nghttp2),
    Way::new("64 KiB: plain", Carrier::Plain, Hpack::LargeNghttp2),
    Way::new("64 KiB: plain, oghttp2", Carrier::Plain, Hpack::LargeOghttp2),
    Way::new("64 KiB: packed, trained", Carrier::Trained, Hpack::LargeNghttp2),
];
const SHAPES: [Shape; 5] = [
    Shape { name: "Envoy", protocol: Protocol::Grpc, endpoints: 1, is_istio: false },
    Shape { name: "Envoy ×10", protocol: Protocol::Grpc, endpoints: 10, is_istio: false },
    Shape { name: "Istio", protocol: Protocol::Grpc, endpoints: 1, is_istio: true },
    Shape { name: "Istio ×10", protocol: Protocol::Grpc, endpoints: 10, is_istio: true },
    Shape { name: "HTTP/1.1", protocol: Protocol::Http1, endpoints: 1, is_istio: false },
];
const CROWD_WAYS: [Way; 5] = [WAYS[1], WAYS[5], WAYS[6], WAYS[9], WAYS[10]];
const USERS: [usize; 5] = [1, 10, 100, 1000, 10_000];
const CROWD_REQUESTS: usize = 2500;
/// Each hop sends one request at a time, so alone it would leave a core idle.
const HOPS_AT_ONCE: usize = 3;
