//! The `jwt-split` command. Each subcommand is a module with an `Args` and a `run`.

mod analyze;
mod check;
mod completions;
mod demo;
mod dictionaries;
mod documents;
mod failure;
mod input;
mod inspect;
mod jwt;
mod output;
mod source;
mod sums;
mod table;
mod train;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::failure::Failure;

/// Sends JWTs between Envoy sidecars in far fewer bytes
#[derive(Parser)]
#[command(name = "jwt-split", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Analyze(analyze::Args),
    Train(train::Args),
    Inspect(inspect::Args),
    Check(check::Args),
    Setup(demo::setup::Args),
    Completions(completions::Args),
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Demo(args) => demo::run(args),
        Command::Analyze(args) => analyze::run(args),
        Command::Train(args) => train::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::Check(args) => check::run(args),
        Command::Setup(args) => demo::setup::run(args),
        Command::Completions(args) => completions::run(args, Cli::command()),
    };
    result.map_or_else(report, |()| ExitCode::SUCCESS)
}

fn report(Failure { exit, error }: Failure) -> ExitCode {
    output::note(format_args!("error: {error:#}"));
    ExitCode::from(exit as u8)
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
