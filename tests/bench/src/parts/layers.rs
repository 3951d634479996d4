//! Bytes and CPU of the tonic layers, with no proxy between client and server.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use jwt_split_core::Config;
use jwt_split_harness::{Request, Tap};
use jwt_split_tonic::{EgressLayer, IngressLayer};
use rustix::time::{ClockId, clock_gettime};
use serde_json::json;
use tonic::{
    Extensions,
    metadata::MetadataMap,
    transport::{Channel, Server, server::TcpIncoming},
};
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};
use tower::{Layer, util::option_layer};

use crate::{
    Bench,
    inputs::config,
    load::AT_ONCE,
    report::{Cell, Table},
};

pub(crate) async fn run(bench: &Bench) -> Result<Vec<Table>> {
    let trace = &bench.inputs.trace;
    let mut ways = Vec::new();
    for (name, json) in [
        ("no layers", None),
        ("built-in", Some(json!({}))),
        ("trained", Some(config(&trace.dictionary))),
    ] {
        let config = json.map(|json| Config::from_json(json.to_string().as_bytes())).transpose()?;
        ways.push((name, serve(config.clone())?, config, Vec::new()));
    }

    bench.progress.set_length(ROUNDS as u64);
    for _ in 0..ROUNDS {
        let mut without_layers = None;
        for (_, server, config, rounds) in &mut ways {
            let before = cpu_microseconds();
            call(*server, config.clone(), &trace.requests, AT_ONCE).await?;
            let time = (cpu_microseconds() - before) / trace.requests.len() as f64;
            rounds.push([time, time / *without_layers.get_or_insert(time)]);
        }
        bench.progress.inc(1);
    }

    let columns = ["request header bytes", "CPU of both ends, µs", "CPU ÷ no layers"];
    let mut table =
        Table::new("layers", format!("tonic to tonic, a request, {}", trace.name), columns);
    for (name, server, config, rounds) in ways {
        let tap = Tap::start(server, 1).await?;
        call(tap.addresses()[0], config, &trace.requests, 1).await?;
        let bytes =
            Cell::exact(tap.take().request_header_bytes as f64 / trace.requests.len() as f64);
        table.row(name, [bytes].into_iter().chain(Cell::of_columns(&rounds)));
    }
    Ok(vec![table])
}

fn serve(config: Option<Config>) -> Result<SocketAddr> {
    let incoming = TcpIncoming::bind((Ipv4Addr::LOCALHOST, 0).into())?.with_nodelay(Some(true));
    let address = incoming.local_addr()?;
    let mut server = Server::builder().layer(option_layer(config.map(IngressLayer::new)));
    tokio::spawn(
        server.add_service(tonic_health::server::health_reporter().1).serve_with_incoming(incoming),
    );
    Ok(address)
}

async fn call(
    server: SocketAddr,
    config: Option<Config>,
    requests: &[Request],
    at_once: usize,
) -> Result<()> {
    let channel = Channel::from_shared(format!("http://{server}"))?.connect().await?;
    let layer =
        option_layer(config.map(|config| EgressLayer::new(config, "cart.shop.svc.cluster.local")));
    let client = HealthClient::new(layer.layer(channel));
    let check = async |request: &Request| {
        let metadata = MetadataMap::from_headers(request.headers.clone());
        let call =
            tonic::Request::from_parts(metadata, Extensions::new(), HealthCheckRequest::default());
        Ok(client.clone().check(call).await.map(drop)?)
    };
    stream::iter(requests).map(Ok).try_for_each_concurrent(at_once, check).await
}

fn cpu_microseconds() -> f64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as f64 * 1e6 + time.tv_nsec as f64 / 1e3
}

const ROUNDS: usize = 15;
