//! A small run of the soak command.

use anyhow::Result;
use jwt_split_harness::Options;
use jwt_split_tests::{on_every_envoy, soak};

on_every_envoy!(memory_stays_flat);

async fn memory_stays_flat(options: Options) -> Result<()> {
    soak::run(&options, 4000, 40, |sample| println!("{sample}")).await
}
