//! `jwt-split analyze`
//!
//! Each request is made [`outgoing`], goes through the real [`filters`] in every form, and is counted
//! by the [`model`] of the hop. The sums by destination give a [`plan`], and that the [`money`] and
//! the advice. The [`report`] is then shown as [`text`], JSON or a [`page`].

mod block;
mod census;
mod chart;
mod clock;
mod configuration;
mod cpu;
mod destination;
mod figures;
mod filters;
mod mesh;
mod model;
mod money;
mod outgoing;
mod page;
mod plan;
mod recommend;
mod report;
mod sections;
mod simulation;
mod tally;
mod text;
mod tokens;
mod usage;

use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use clap::builder::{PathBufValueParser, TypedValueParser};
use jwt_split_core::Config;
use jwt_split_traffic::Reader;

use self::census::Census;
use self::clock::Clock;
use self::mesh::Mesh;
use self::money::{Money, Prices};
use self::plan::Plan;
use self::recommend::Case;
use self::report::{Form, Hop, Report};
use self::simulation::{Prediction, Simulation};
use self::tokens::{Carriers, Found};
use self::usage::Usage;
use crate::dictionaries::Held;
use crate::failure::Result;
use crate::source::Source;
use crate::{input, output};

/// Show whether jwt-split is worth it for your traffic, and with which settings
///
/// Runs the filters' decisions through a model of the hop, offline, and gives the saving in bytes
/// and money beside the CPU that it costs. It prints no token and, by default, no value that fewer
/// than three subjects share.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  jwt-split analyze --istio --workers 2 --endpoints 10 capture.pcap
  jwt-split analyze --istio --place ahead-of-router capture.pcap
  jwt-split analyze --rate 20000 --cross-zone 50% --html report.html capture.pcap
  jwt-split analyze --protocol http1 --dictionary dictionary.txt tokens.txt
  jwt-split analyze --json trace.jsonl")]
pub(crate) struct Args {
    #[command(flatten)]
    source: Source,

    /// Use this dictionary instead of training one, and to read packed tokens; may be repeated
    #[arg(long, value_name = "FILE")]
    dictionary: Vec<PathBuf>,

    /// Print the report as JSON
    #[arg(long)]
    json: bool,

    /// Also write the report as one HTML page, with charts
    #[arg(long, value_name = "FILE", value_parser = PathBufValueParser::new().try_map(page_path))]
    html: Option<PathBuf>,

    #[command(flatten)]
    mesh: Mesh,

    /// Requests a second, over all callers [default: the input's, or 1000 if it gives none]
    #[arg(long, value_name = "N", value_parser = money::rate)]
    rate: Option<f64>,

    #[command(flatten)]
    prices: Prices,
}

pub(crate) fn run(args: Args) -> Result {
    let report = analyze(&args)?;
    match args.json {
        true => output::print(serde_json::to_string_pretty(&report)?)?,
        false => output::print(&report)?,
    }
    if let Some(path) = &args.html {
        let written = fs::write(path, page::render(&report));
        written.with_context(|| format!("cannot write {}", input::name(path)))?;
    }
    Ok(())
}

fn analyze(args: &Args) -> Result<Report> {
    let &Args { ref source, mesh, rate, prices, .. } = args;
    let mut config = Config::default();
    let held = Held::read(&args.dictionary)?;
    config.dictionaries = held.active;
    let reader = Reader::new(&source.headers, &held.all);

    let mut census = Census::new(source.min_subjects.get());
    let mut carriers = Carriers::new(!source.headers.is_empty());
    let mut simulation = Simulation::new(config, source.min_subjects.get(), mesh, Clock::new(rate));
    let summary = input::read(&source.files, &reader, |request| {
        let found = Found::new(&request);
        census.add(&request, &found);
        carriers.add(&request, &found.tokens);
        simulation.add(&request, &found, &carriers.names);
    })?;
    if !census.has_tokens() {
        return Err(source.no_tokens(census.requests));
    }

    let Prediction { mut costs, destinations, mut config, rate, caveats } =
        simulation.finish(&summary);
    config.headers = carriers.list();
    let needs_authorization = |form| matches!(form, Form::Parts | Form::References);
    costs.retain(|cost| carriers.has_authorization() || !needs_authorization(cost.format));
    let mut forms: Vec<_> = costs.iter().map(|cost| cost.format).collect();
    forms.dedup();

    let all: Usage = destinations.iter().map(|(_, usage)| usage).sum();
    let plan = Plan::new(&forms, &all, &destinations);
    let money = Money::new(&plan, &all, rate, prices);
    let has_responses = census.has_responses(&summary);
    let case = Case {
        plan: &plan,
        all: &all,
        costs: &costs,
        money: &money,
        config: &config,
        has_responses,
    };
    let mut notes = [census.caveats(&summary), carriers.caveats()].concat();
    notes.extend(caveats.into_iter().filter(|_| all.with_token > 0));
    Ok(Report {
        recommendation: case.recommend(),
        traffic: census.finish(&carriers, &summary),
        mesh,
        costs,
        hop: Hop::new(&forms, &all, has_responses),
        destinations: plan.ranking,
        money,
        notes,
    })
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
