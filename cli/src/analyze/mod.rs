//! `jwt-split analyze`, in layers that each use only those before it: [`options`], [`read`],
//! [`simulate`], [`price`] and [`present`].

mod options;
mod present;
mod price;
mod read;
mod simulate;

use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use clap::builder::{PathBufValueParser, TypedValueParser};
use jwt_split_traffic::Reader;

use self::options::{Mesh, Prices};
use self::present::report::Report;
use self::read::census::Census;
use self::read::tokens::Found;
use self::simulate::simulation::Simulation;
use crate::dictionaries::Held;
use crate::failure::Result;
use crate::source::Source;
use crate::{input, output};

/// Show whether jwt-split is worth it for your traffic, and the commands for the best plan
///
/// A plan is a series of steps: HTTP/2 between the proxies, the filters in Wasm or natively, and a
/// hash on the token. Each is weighed by the bytes that it saves and the CPU and memory that it
/// costs. It works offline, and prints no token and, by default, no name that fewer than three
/// subjects share.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  jwt-split analyze --istio --workers 2 --endpoints 10 capture.pcap
  jwt-split analyze --istio --rate 20000 --proxies 300 --html report.html access.log
  jwt-split analyze --istio --already-http2 --caller gateway capture.pcap
  jwt-split analyze --details --protocol http1 --header authorization tokens.txt
  jwt-split analyze --json trace.jsonl")]
pub(crate) struct Args {
    #[command(flatten)]
    source: Source,

    /// The dictionary in use, to read tokens that are already compressed; may be repeated
    #[arg(long, value_name = "FILE")]
    dictionary: Vec<PathBuf>,

    /// Also print the costs, destinations, headers, issuers and claims
    #[arg(long)]
    details: bool,

    /// Print the report as JSON
    #[arg(long)]
    json: bool,

    /// Also write the report as one HTML page, with charts
    #[arg(long, value_name = "FILE", value_parser = PathBufValueParser::new().try_map(page_path))]
    html: Option<PathBuf>,

    #[command(flatten)]
    mesh: Mesh,

    #[command(flatten)]
    prices: Prices,
}

pub(crate) fn run(args: Args) -> Result {
    let report = analyze(&args)?;
    match args.json {
        true => output::print(serde_json::to_string_pretty(&report)?)?,
        false => output::print(report.text(args.details))?,
    }
    if let Some(path) = &args.html {
        let written = fs::write(path, present::page::render(&report).into_string());
        written.with_context(|| format!("cannot write {}", input::name(path)))?;
    }
    Ok(())
}

/// Streams the requests, in bounded memory.
fn analyze(args: &Args) -> Result<Report> {
    let Args { ref source, mesh, prices, .. } = *args;
    let reader = Reader::new(&source.headers, &Held::read(&args.dictionary)?.all);
    let mut census = Census::new(source.min_subjects.get());
    let mut simulation = Simulation::new(mesh, source.min_subjects.get());
    let summary = input::read(&source.files, &reader, |request| {
        let found = Found::new(&request);
        census.add(&request, &found);
        simulation.add(&request, &found);
    })?;

    let requests = census.requests;
    let traffic = census.finish(&summary).ok_or_else(|| source.no_tokens(requests))?;
    Ok(Report::new(traffic, simulation.finish(&summary), mesh, prices))
}

/// `--html a.pcap b.pcap` must not cost the user a capture.
fn page_path(path: PathBuf) -> std::result::Result<PathBuf, &'static str> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let holds_something = path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0);
    match holds_something && extension != "html" && extension != "htm" {
        true => Err("it would replace a file that is not named .html"),
        false => Ok(path),
    }
}
