//! The `jwt-split` command. Each subcommand is a module with an `Args` and a `run`.

mod completions;
mod failure;
mod input;
mod output;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Sends JWTs between Envoy sidecars in far fewer bytes
#[derive(Parser)]
#[command(name = "jwt-split", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Completions(completions::Args),
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Completions(args) => completions::run(args),
    };
    result.map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
}

const AFTER_HELP: &str = "\
Examples:
  jwt-split demo                           See it work on two real Envoys
  jwt-split analyze capture.pcap           See what it would save on your traffic
  jwt-split train tokens.txt > dictionary  Make a dictionary for your issuer
  jwt-split inspect < token.txt            See where one token's bytes go

Exit codes:
  0  Success
  1  Any failure not listed here
  2  Wrong usage
  3  An input cannot be read, or holds nothing usable
  4  Too few samples to train on
  5  What was checked is wrong, such as a signature
  6  Something that must be installed is missing";
