//! After load balancing, no pod gets a compressed token that it cannot restore.

use std::fs;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;
use jwt_split_harness::{Client, Envoy, Options, Protocol, Server, Sidecar, Tap, filter};
use jwt_split_tests::echoed::Echoed;
use jwt_split_tests::fixtures::{self, PROTOCOLS, echo};
use jwt_split_tests::load::Load;
use jwt_split_tests::pod::{self, BarePod, Pod};
use jwt_split_tests::stats::Stats;
use jwt_split_tests::{istio, long_tail, on_the_newest_envoy, upstream_of_the_router, witness};
use serde_json::{Value, json};
use tempfile::TempDir;

upstream_of_the_router!(
    an_endpoint_with_no_filter_joins_under_load,
    an_endpoint_with_no_filter_has_little_weight_or_hides_behind_retries,
    a_hedge_carries_the_whole_token,
    one_address_in_front_of_several_pods_fails_nothing,
    a_proven_connection_carries_little_negotiation,
);

// Its 20,000 calls try the core's negotiation, which the other tests try on every Envoy.
on_the_newest_envoy!(a_long_tail_of_destinations_is_mostly_compressed);

const WORKERS: usize = 8;
/// Each protocol on each worker.
const LANES: usize = WORKERS * PROTOCOLS.len();

fn with_references() -> Value {
    json!({"references": true})
}

async fn an_endpoint_with_no_filter_joins_under_load(options: Options) -> Result<()> {
    let (pod, bare) =
        (Pod::start(&with_references(), &options).await?, BarePod::start(None).await?);
    let mut caller = pod::caller(&with_references(), &Options { workers: WORKERS, ..options });
    let endpoints = Endpoints::declare(&mut caller, &[pod.address()])?;
    let egress = caller.start(&[]).await?;
    let mut load = Load::with_lanes(egress.address(), &fixtures::users(6)?.1, LANES)?;
    load.until_compressed().await?;

    endpoints.set(&egress, &[pod.address(), bare.address()]).await?;
    let before = load.lanes();
    load.advance(60).await?;
    let compressed: u64 =
        load.lanes().iter().zip(&before).map(|(now, then)| now.compressed - then.compressed).sum();
    assert!(load.failures().is_empty());
    assert!(bare.server.requests() > 300 && compressed > 300, "{compressed} were compressed");
    assert_eq!(bare.compressed_tokens(), 0);
    Ok(())
}

/// A cluster's endpoints, by discovery from a file.
struct Endpoints(TempDir);

impl Endpoints {
    fn declare(sidecar: &mut Sidecar, first: &[SocketAddr]) -> Result<Self> {
        let endpoints = Self(tempfile::tempdir()?);
        endpoints.publish(first)?;
        let source = json!({"path_config_source": {"path": endpoints.0.path().join("eds.json")}});
        sidecar.cluster()["type"] = "EDS".into();
        sidecar.cluster()["eds_cluster_config"] =
            json!({"eds_config": source, "service_name": "cart"});
        sidecar.bootstrap["node"] = json!({"id": "sidecar", "cluster": "shop"});
        Ok(endpoints)
    }

    async fn set(&self, envoy: &Envoy, addresses: &[SocketAddr]) -> Result<()> {
        self.publish(addresses)?;
        let members = format!("cluster.{}.membership_total", istio::cluster("cart"));
        envoy.wait_for_stat(&members, addresses.len() as u64).await.map(drop)
    }

    fn publish(&self, addresses: &[SocketAddr]) -> Result<()> {
        let mut assignment =
            Sidecar::egress().add_cluster("cart", addresses)["load_assignment"].take();
        assignment["@type"] =
            "type.googleapis.com/envoy.config.endpoint.v3.ClusterLoadAssignment".into();
        // Envoy watches for a rename.
        let draft = self.0.path().join("draft");
        fs::write(&draft, json!({"resources": [assignment]}).to_string())?;
        Ok(fs::rename(draft, self.0.path().join("eds.json"))?)
    }
}

/// The share of these calls that were compressed, on the way to whichever endpoint served them.
async fn share_compressed(egress: &Envoy, calls_a_lane: u32) -> Result<f64> {
    let (_, tokens) = fixtures::users(LANES as u64)?;
    let lanes = PROTOCOLS.into_iter().cycle().zip(&tokens).map(async |(protocol, token)| {
        let (client, request) = (Client::new(egress.address()), echo(protocol, token)?);
        let mut compressed = 0;
        for _ in 0..calls_a_lane {
            let Ok(received) = client.send(&request).await?.echoed() else { continue };
            assert_eq!(received["authorization"], request.headers["authorization"]);
            compressed += u32::from(witness::saw_compressed(&received));
        }
        anyhow::Ok(compressed)
    });
    let compressed: u32 = try_join_all(lanes).await?.iter().sum();
    Ok(f64::from(compressed) / f64::from(calls_a_lane) / LANES as f64)
}

async fn an_endpoint_with_no_filter_has_little_weight_or_hides_behind_retries(
    options: Options,
) -> Result<()> {
    let pod = Pod::start(&with_references(), &options).await?;
    let options = Options { workers: WORKERS, ..options };
    for (weight, statuses) in [(99, &[None, Some(401), Some(500)][..]), (3, &[Some(503)])] {
        let mut bare = Vec::new();
        for &status in statuses {
            bare.push(BarePod::start(status).await?);
        }
        let addresses: Vec<_> =
            [pod.address()].into_iter().chain(bare.iter().map(BarePod::address)).collect();
        let mut caller = pod::caller(&with_references(), &options);
        let cluster = caller.add_cluster(&istio::cluster("weighted"), &addresses);
        cluster["load_assignment"]["endpoints"][0]["lb_endpoints"][0]["load_balancing_weight"] =
            weight.into();
        let route = &mut caller.routes()[0]["route"];
        route["cluster"] = istio::cluster("weighted").into();
        route["retry_policy"] = json!({
            "retry_on": "gateway-error",
            "num_retries": 3,
            "retry_back_off": {"base_interval": "0.001s"},
        });
        let share = share_compressed(&caller.start(&[]).await?, 100).await?;
        println!("{statuses:?} beside weight {weight}: {:.1}% compressed", share * 100.0);
        assert!(share > if weight == 99 { 0.9 } else { 0.65 });
        assert!(
            bare.iter().all(|bare| bare.server.requests() > 0 && bare.compressed_tokens() == 0)
        );
    }
    Ok(())
}

async fn a_hedge_carries_the_whole_token(options: Options) -> Result<()> {
    let slow = || {
        Server::custom(async |request| {
            tokio::time::sleep(Duration::from_millis(30)).await;
            Server::echo(request).await
        })
    };
    let pod = Pod::running(slow().await?, &pod::receiver(&with_references(), &options)).await?;
    // Slower still, so that the first attempt's answer comes while the hedge is under way.
    let mut stalling = Sidecar { options: options.clone(), ..Sidecar::ingress() }.with_filters([]);
    let delay = json!({"delay": {"fixed_delay": "0.06s", "percentage": {"numerator": 100}}});
    stalling.filters.push(filter::built_in("delay", "fault.v3.HTTPFault", delay));
    let bare = BarePod::start(None).await?;
    let stalling = stalling.start(&[bare.address()]).await?;

    let mut caller = pod::caller(&with_references(), &options);
    let route = &mut caller.routes()[0]["route"];
    route["hedge_policy"] = json!({"hedge_on_per_try_timeout": true});
    route["retry_policy"] = json!({
        "retry_on": "5xx",
        "num_retries": 2,
        "per_try_timeout": "0.01s",
        "retry_back_off": {"base_interval": "0.001s"},
    });
    let egress = caller.start(&[pod.address(), stalling.address()]).await?;
    share_compressed(&egress, 10).await?;
    egress.wait_for_stat(&fixtures::counter("egress_untouched_later_attempt"), 100).await?;
    egress.wait_for_stat(&fixtures::counter("egress_token_bytes_before"), 1).await?;
    assert_eq!(bare.compressed_tokens(), 0);
    Ok(())
}

/// As an east-west gateway is. Connections are short, so that many are opened.
async fn one_address_in_front_of_several_pods_fails_nothing(options: Options) -> Result<()> {
    let (pod, bare) =
        (Pod::start(&with_references(), &options).await?, BarePod::start(None).await?);
    let mut gateway = Sidecar { options: options.clone(), ..Sidecar::ingress() }.with_filters([]);
    let chain = json!({"filters": [{"name": "tcp", "typed_config": {
        "@type": "type.googleapis.com/envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy",
        "stat_prefix": "east_west",
        "cluster": gateway.cluster()["name"],
    }}]});
    // The harness wants a connection manager, so that gets a chain that nothing matches.
    gateway.listener()["filter_chains"][0]["filter_chain_match"] = json!({"destination_port": 1});
    gateway.listener()["default_filter_chain"] = chain;
    let gateway = gateway.start(&[pod.address(), pod.address(), bare.address()]).await?;

    let options = Options { workers: WORKERS, covers_all: true, ..options };
    let mut caller = pod::caller(&with_references(), &options);
    istio::without_retries(&mut caller);
    istio::limit_connections(caller.cluster(), &json!({"max_requests_per_connection": 20}));
    let egress = caller.start(&[gateway.address()]).await?;
    let mut load = Load::with_lanes(egress.address(), &fixtures::users(6)?.1, LANES)?;
    load.advance(100).await?;
    assert!(load.failures().is_empty(), "{:?}", load.failures());
    assert!(load.lanes().iter().map(|lane| lane.compressed).sum::<u64>() > 500);
    assert!(bare.server.requests() > 300);
    assert_eq!(bare.compressed_tokens(), 0);
    Ok(())
}

async fn a_long_tail_of_destinations_is_mostly_compressed(options: Options) -> Result<()> {
    let share = long_tail::share_compressed(&Options { workers: 2, ..options }).await?;
    println!("{:.1}% compressed", share * 100.0);
    assert!(share >= 0.9);
    Ok(())
}

async fn a_proven_connection_carries_little_negotiation(options: Options) -> Result<()> {
    let (_, tokens) = fixtures::users(20)?;
    let config = json!({"dictionaries": [fixtures::train(&tokens)?]});
    let pod = Pod::start(&config, &options).await?;
    let tap = Tap::transparent(pod.address(), 1).await?;
    let egress = pod::caller(&config, &options).start(&tap.addresses()).await?;
    let (client, request) =
        (Client::new(egress.address()), jwt_split_harness::Request::new(Protocol::Http1, "/"));

    let mut response_bytes = Vec::new();
    for request in [request.clone(), request.bearer(&tokens[0])?] {
        let mut least = u64::MAX;
        // The least, since x-envoy-upstream-service-time varies in length.
        for _ in 0..20 {
            assert!(client.send(&request).await?.is_ok());
            least = least.min(tap.take().response_bytes);
        }
        response_bytes.push(least);
    }
    assert_eq!(response_bytes[1] - response_bytes[0], 29);
    Ok(())
}
