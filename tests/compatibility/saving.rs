//! What an upgrade from 0.2.0 gains, in a smaller copy of the benchmark's mesh.

use anyhow::{Context, Result};
use jwt_split_harness::{Runtime, filter};
use jwt_split_tests::mesh::{Mesh, Traffic};

use crate::release::Release;

const WARM_UP_REQUESTS: usize = 2500;
const COUNTED_REQUESTS: usize = 500;

#[tokio::test]
#[ignore = "needs the earlier releases"]
async fn the_recommended_install_saves_1_4_times_the_bytes_of_0_2_0() -> Result<()> {
    let release = Release::all()?.into_iter().find(|it| it.to_string() == "0.2.0");
    let modules = release.context("0.2.0 is not among the releases")?.file("");
    let traffic = Traffic::new(1000, WARM_UP_REQUESTS + COUNTED_REQUESTS)?;
    let (warm_up, counted) = traffic.requests.split_at(WARM_UP_REQUESTS);
    let bytes = async |mut mesh: Mesh| {
        mesh.endpoints = 2;
        let mesh = mesh.start(&traffic).await?;
        mesh.send_all(warm_up).await?;
        mesh.take_hop_bytes();
        mesh.send_all(counted).await?;
        anyhow::Ok(mesh.take_hop_bytes() / counted.len() as f64)
    };

    let plain = bytes(Mesh::plain()).await?;
    let then = plain - bytes(Mesh::released(&modules)).await?;
    let now = plain - bytes(Mesh::split(&filter::recommended(), Runtime::Wasm)).await?;
    assert!(then > 0.0 && now >= 1.4 * then, "of {plain:.0} bytes, {now:.0} against {then:.0}");
    Ok(())
}
