//! `jwt-split analyze`

mod block;
mod census;
mod clock;
mod model;
mod outgoing;
mod recommend;
mod report;
mod simulation;
mod tally;
mod text;

use std::path::PathBuf;

use indicatif::HumanCount;
use jwt_split_core::Config;
use jwt_split_traffic::Reader;

use self::census::Census;
use self::clock::Clock;
use self::report::Report;
use self::simulation::Simulation;
use crate::failure::Result;
use crate::jwt::Jwt;
use crate::place::Place;
use crate::source::Source;
use crate::{dictionaries, input, output};

/// Show what jwt-split would save on your traffic, and with which settings
///
/// Runs the egress filter's decisions through a model of Envoy's HPACK encoders, offline. It prints
/// no token and, by default, no value that fewer than three subjects share.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  jwt-split analyze --istio capture.pcap
  jwt-split analyze --istio --place ahead-of-router capture.pcap
  jwt-split analyze --dictionary dictionary.txt tokens.txt
  gzip -dc trace.jsonl.gz | jwt-split analyze --json")]
pub(crate) struct Args {
    #[command(flatten)]
    source: Source,

    /// Use this dictionary instead of training one, and to read packed tokens; may be repeated
    #[arg(long, value_name = "FILE")]
    dictionary: Vec<PathBuf>,

    /// Add Istio's peer-metadata headers, which compete with tokens for the HPACK table
    #[arg(long)]
    istio: bool,

    /// Where the egress filter will run
    #[arg(long, value_enum, default_value_t = Place::Upstream)]
    place: Place,

    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> Result {
    let Args { source, dictionary, istio, place, json } = args;
    let mut config = Config::default();
    config.dictionaries = dictionaries::read(&dictionary)?;
    config.headers = vec![source.header.clone()];
    let reader = Reader::new(&config.headers, &config.dictionaries);

    let mut census = Census::new(source.min_subjects.get());
    let mut simulation = Simulation::new(config, source.min_subjects.get(), istio, place);
    input::read(&source.files, &reader, |request| {
        let jwt = request.credential().and_then(Jwt::parse);
        census.add(&request, jwt.as_ref());
        simulation.add(&request, jwt.as_ref());
    })?;
    let Some(traffic) = census.summary() else { return Err(source.no_tokens(census.requests)) };

    let prediction = simulation.finish();
    let recommendation = recommend::recommend(&prediction);
    let mut notes = [census.caveats(), prediction.caveats].concat();
    if recommendation.references && prediction.has_guessed_times {
        notes.push(format!(
            "Requests with no time were taken to come {} a second. At a lower rate more kept \
             tokens expire, and references save less; a capture, or a trace with `t`, will tell.",
            HumanCount(Clock::GUESSED_CALLS_A_SECOND.into())
        ));
    }
    let report = Report { traffic, istio, place, costs: prediction.costs, recommendation, notes };
    match json {
        true => output::print(serde_json::to_string_pretty(&report)?),
        false => output::print(report),
    }
}
