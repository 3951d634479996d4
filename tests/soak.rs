//! The soak test: `cargo run -p jwt-split-tests --bin soak`.

use anyhow::Result;
use clap::Parser;
use jwt_split_harness::{Options, Runtime};
use jwt_split_tests::envoys;
use jwt_split_tests::soak::{self, Churn};

/// Sends ever-new tokens through two real Envoys on loopback, and checks that memory stays flat
#[derive(Parser)]
struct Args {
    /// How many distinct tokens to send, each on a connection of its own
    #[arg(long, default_value_t = 1_000_000)]
    tokens: u64,
    /// Spread them over this many clusters instead, with the egress filter ahead of the router
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..=100_000))]
    destinations: Option<u64>,
    /// Run the native module
    #[arg(long)]
    native: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let Args { tokens, destinations, native } = Args::parse();
    let runtime = if native { Runtime::Native } else { Runtime::Wasm };
    let churn = destinations.map_or(Churn::Connections, Churn::Destinations);
    let options = Options { runtime, ..envoys::default()? };
    soak::run(&options, churn, tokens, |sample| println!("{sample}")).await?;
    println!("Every token arrived intact, no VM failed, and memory stayed flat.");
    Ok(())
}
