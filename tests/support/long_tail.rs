//! A caller of many services, few of which get most of the calls.

use anyhow::Result;
use futures_util::future::try_join_all;
use jwt_split_harness::{Client, Options, Protocol, Tap};
use rand::distr::{Distribution, weighted::WeightedIndex};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::pod::{self, Pod};
use crate::{fixtures, istio, witness};

const CALLS: usize = 20_000;
const DESTINATIONS: u32 = 40;
const LANES: usize = 8;

/// The share of 20,000 gRPC calls that are compressed, from a cold start. They go to 40 destinations by
/// Zipf's law, and each has 3 to 40 endpoints.
pub async fn share_compressed(options: &Options) -> Result<f64> {
    let pod = Pod::start(&json!({}), &Options { workers: 1, ..options.clone() }).await?;
    let mut caller = pod::caller(&json!({}), options);
    let (random, mut taps) = (&mut StdRng::seed_from_u64(0), Vec::new());
    let clusters: Vec<_> = (0..DESTINATIONS).map(|n| istio::cluster(&n.to_string())).collect();
    for cluster in &clusters {
        let tap = Tap::transparent(pod.address(), random.random_range(3..=40)).await?;
        caller.add_cluster(cluster, &tap.addresses())["lb_policy"] = "LEAST_REQUEST".into();
        taps.push(tap);
    }
    istio::route_by_header(&mut caller, &clusters[..0], pod.address());
    let caller = caller.start(&[]).await?;

    let zipf = WeightedIndex::new((1..=DESTINATIONS).map(|rank| 1.0 / f64::from(rank)))?;
    let calls: Vec<_> = zipf.sample_iter(random).take(CALLS).collect();
    let request = fixtures::echo(Protocol::Grpc, &fixtures::token()?)?;
    let lanes = calls.chunks(CALLS / LANES).map(async |calls| {
        let (client, mut compressed) = (Client::new(caller.address()), 0);
        for &destination in calls {
            let request = request.clone().header(istio::DESTINATION, &clusters[destination])?;
            compressed += usize::from(witness::deliver(&client, &request).await?);
        }
        anyhow::Ok(compressed)
    });
    Ok(try_join_all(lanes).await?.iter().sum::<usize>() as f64 / CALLS as f64)
}
