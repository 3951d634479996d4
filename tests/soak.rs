//! The soak test: `cargo run -p jwt-split-tests --bin soak`.

use anyhow::Result;
use clap::Parser;
use jwt_split_tests::{envoys, soak};

/// Sends ever-new tokens through two real Envoys on loopback, and checks that memory stays flat
#[derive(Parser)]
struct Args {
    /// How many distinct tokens to send, one a request
    #[arg(long, default_value_t = 1_000_000)]
    tokens: u64,
    /// How many clusters to spread them over
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u64).range(1..=100_000))]
    destinations: u64,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let Args { tokens, destinations } = Args::parse();
    soak::run(&envoys::default()?, tokens, destinations, |sample| println!("{sample}")).await?;
    println!("Every token arrived intact, no VM failed, and memory stayed flat.");
    Ok(())
}
