//! `jwt-split analyze`

use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use clap::builder::{PathBufValueParser, TypedValueParser};
use jwt_split_analyze::{Analysis, Mesh, Options, Prices, Report, parse_rate};
use jwt_split_traffic::Reader;

use crate::dictionaries::Held;
use crate::failure::Result;
use crate::source::Source;
use crate::{input, output};

/// Show whether jwt-split is worth it for your traffic, and with which chart values
///
/// Weighs the recommended install against a tuned Envoy with no filter, each with and without a
/// hash on the token, by the bytes that it saves and the CPU and memory that it costs. It works
/// offline, and prints no token and, by default, no value that fewer than three subjects share.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  jwt-split analyze --istio --workers 2 --endpoints 10 capture.pcap
  jwt-split analyze --istio --rate 20000 --proxies 300 --html report.html access.log
  jwt-split analyze --istio --place ahead-of-router --caller sidecar capture.pcap
  jwt-split analyze --details --protocol http1 --header authorization tokens.txt
  jwt-split analyze --json trace.jsonl")]
pub(crate) struct Args {
    #[command(flatten)]
    source: Source,

    /// Use this dictionary instead of training one, and to read compressed tokens; may be repeated
    #[arg(long, value_name = "FILE")]
    dictionary: Vec<PathBuf>,

    /// Also print issuers, claims, destinations, every format, HPACK tables and a dictionary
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

    /// Requests a second, over all callers [default: the input's, or 1000 if it gives none]
    #[arg(long, value_name = "N", value_parser = parse_rate)]
    rate: Option<f64>,

    /// Proxies that would load the filters [default: the input's callers and endpoints]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=1_000_000))]
    proxies: Option<u64>,

    #[command(flatten)]
    prices: Prices,
}

pub(crate) fn run(args: Args) -> Result {
    let report = analyze(&args)?;
    match args.json {
        true => output::print(serde_json::to_string_pretty(&report)?)?,
        false if args.details => output::print(report.details())?,
        false => output::print(&report)?,
    }
    if let Some(path) = &args.html {
        let written = fs::write(path, report.page());
        written.with_context(|| format!("cannot write {}", input::name(path)))?;
    }
    Ok(())
}

fn analyze(args: &Args) -> Result<Report> {
    let &Args { ref source, mesh, rate, proxies, prices, .. } = args;
    let held = Held::read(&args.dictionary)?;
    let reader = Reader::new(&source.headers, &held.all);
    let mut analysis = Analysis::new(Options {
        dictionaries: held.active,
        are_headers_chosen: !source.headers.is_empty(),
        min_subjects: source.min_subjects.get(),
        mesh,
        rate,
        proxies,
        prices,
    });
    let summary = input::read(&source.files, &reader, |request| analysis.add(&request))?;
    let requests = analysis.requests();
    analysis.finish(&summary).ok_or_else(|| source.no_tokens(requests))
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
