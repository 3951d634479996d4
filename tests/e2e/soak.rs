//! Small runs of the soak, each with more peers than a worker remembers.

use anyhow::Result;
use jwt_split_harness::{Options, Runtime};
use jwt_split_tests::envoys;
use jwt_split_tests::soak::{self, Churn};

#[tokio::test]
#[ignore = "slow"]
async fn memory_stays_flat_over_many_destinations() -> Result<()> {
    soak::run(&envoys::default()?, Churn::Destinations(7500), 15_000, |sample| println!("{sample}"))
        .await
}

#[tokio::test]
#[ignore = "slow"]
async fn memory_stays_flat_over_many_connections() -> Result<()> {
    soak::run(&envoys::default()?, Churn::Connections, 20_000, |sample| println!("{sample}")).await
}

#[tokio::test]
#[ignore = "slow"]
async fn and_natively() -> Result<()> {
    let options = Options { runtime: Runtime::Native, ..envoys::default()? };
    soak::run(&options, Churn::Connections, 20_000, |sample| println!("{sample}")).await
}
