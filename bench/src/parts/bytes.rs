//! Token cost and whole-hop bytes on real Envoy, for every way to carry a token.

use anyhow::Result;
use jwt_split_core::Dictionary;
use jwt_split_harness::{Codec, Cost, Hop, Options, Protocol, Request};
use rand::{SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::json;

use crate::{
    Bench,
    inputs::{calls, config},
    report::{Cell, Table},
};

pub(crate) async fn run(bench: &Bench) -> Result<Vec<Table>> {
    bench.progress.set_length((WAYS.len() * (HOPS.len() + USERS.len() * CROWD_HOPS.len())) as u64);
    let names = || WAYS.iter().map(|way| way.name);
    let trace = &bench.inputs.trace;
    let hop_names = || HOPS.iter().map(|hop| hop.name);
    let mut token = Table::new(
        "token-bytes",
        format!("Token cost, bytes a request, {}", trace.name),
        hop_names(),
    );
    let mut whole = Table::new(
        "hop-bytes",
        format!("Whole-hop bytes a request, {}", trace.name),
        hop_names().flat_map(|name| [format!("{name}: out"), format!("{name}: back")]),
    );
    for way in &WAYS {
        let mut costs = Vec::new();
        for hop in &HOPS {
            costs.push(way.measure(hop, &trace.requests, &trace.dictionary).await?);
            bench.progress.inc(1);
        }
        token.row(way.name, costs.iter().map(|cost| Cell::exact(cost.token_bytes)));
        whole.row(
            way.name,
            costs
                .iter()
                .flat_map(|cost| [cost.request_bytes, cost.response_bytes])
                .map(Cell::exact),
        );
    }

    let mut crowd = Table::new(
        "users",
        "Token cost, bytes a request, by users taking turns at random",
        names(),
    );
    for hop in CROWD_HOPS {
        for users in USERS {
            let random = &mut StdRng::seed_from_u64(0);
            let tokens =
                (0..CROWD_REQUESTS).filter_map(|_| bench.inputs.tokens[..users].choose(random));
            let requests = calls(Protocol::Grpc, tokens)?;
            let mut cells = Vec::new();
            for way in &WAYS {
                cells.push(Cell::exact(
                    way.measure(hop, &requests, &bench.inputs.dictionary).await?.token_bytes,
                ));
                bench.progress.inc(1);
            }
            crowd.row(format!("{}: {users}", hop.name), cells);
        }
    }
    Ok(vec![token, whole, crowd])
}

struct Way {
    name: &'static str,
    carrier: Carrier,
    codec: Codec,
    table_size: u32,
}

enum Carrier {
    Plain,
    Renamed,
    Parts,
    BuiltIn,
    Trained,
}

impl Way {
    const fn new(name: &'static str, carrier: Carrier, codec: Codec, table_size: u32) -> Self {
        Self { name, carrier, codec, table_size }
    }

    async fn measure(
        &self,
        shape: &Shape,
        requests: &[Request],
        dictionary: &Dictionary,
    ) -> Result<Cost> {
        let mut requests = requests.to_vec();
        requests.iter_mut().for_each(|request| request.protocol = shape.protocol);
        let split = |mut config: serde_json::Value| {
            config["hpack_table_size"] = self.table_size.into();
            Hop::split(&config)
        };
        let hop = match self.carrier {
            Carrier::Plain => Hop::plain(),
            Carrier::Renamed => {
                requests.iter_mut().try_for_each(rename)?;
                Hop::plain()
            }
            Carrier::Parts => split(json!({"format": "parts"})),
            Carrier::BuiltIn => split(json!({})),
            Carrier::Trained => split(config(dictionary)),
        };
        let options =
            Options { codec: self.codec, hpack_table_size: self.table_size, ..Options::default() };
        let hop = Hop { endpoints: shape.endpoints, ..hop.with_options(&options) };
        if shape.is_istio { hop.with_peer_metadata() } else { hop }.token_cost(&requests).await
    }
}

fn rename(request: &mut Request) -> Result<()> {
    let credential = request.headers.remove(&request.credential_header);
    request.credential_header = "x-token".parse()?;
    request.headers.extend(credential.map(|value| (request.credential_header.clone(), value)));
    Ok(())
}

struct Shape {
    name: &'static str,
    protocol: Protocol,
    endpoints: usize,
    is_istio: bool,
}

const WAYS: [Way; 9] = [
    Way::new("plain", Carrier::Plain, Codec::Nghttp2, 4096),
    Way::new("plain, oghttp2", Carrier::Plain, Codec::Oghttp2, 4096),
    Way::new("renamed header", Carrier::Renamed, Codec::Nghttp2, 4096),
    Way::new("parts", Carrier::Parts, Codec::Nghttp2, 4096),
    Way::new("packed, built-in", Carrier::BuiltIn, Codec::Nghttp2, 4096),
    Way::new("packed, trained", Carrier::Trained, Codec::Nghttp2, 4096),
    Way::new("64 KiB: plain", Carrier::Plain, Codec::Nghttp2, 65_536),
    Way::new("64 KiB: plain, oghttp2", Carrier::Plain, Codec::Oghttp2, 65_536),
    Way::new("64 KiB: packed, trained", Carrier::Trained, Codec::Nghttp2, 65_536),
];
const HOPS: [Shape; 5] = [
    Shape { name: "Envoy", protocol: Protocol::Grpc, endpoints: 1, is_istio: false },
    Shape { name: "Envoy ×10", protocol: Protocol::Grpc, endpoints: 10, is_istio: false },
    Shape { name: "Istio", protocol: Protocol::Grpc, endpoints: 1, is_istio: true },
    Shape { name: "Istio ×10", protocol: Protocol::Grpc, endpoints: 10, is_istio: true },
    Shape { name: "HTTP/1.1", protocol: Protocol::Http1, endpoints: 1, is_istio: false },
];
const CROWD_HOPS: [&Shape; 2] = [&HOPS[0], &HOPS[3]];
const USERS: [usize; 5] = [1, 10, 100, 1000, 10_000];
const CROWD_REQUESTS: usize = 2500;
