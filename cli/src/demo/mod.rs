//! `jwt-split demo`

mod measure;
mod runs;
pub(crate) mod setup;
mod traffic;

use std::path::PathBuf;

use anyhow::Context;
use jwt_split_core::Trainer;
use jwt_split_harness::{Cost, Hop, Protocol, Request, binary, filter};
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};

use self::measure::Measured;
use self::runs::{ENDPOINTS, Run};
use self::traffic::Traffic;
use crate::failure::{Exit, OrExit, Result};
use crate::output;
use crate::table::Table;

/// Send gRPC calls through two real Envoys, and count the bytes between them and their CPU
#[derive(clap::Args)]
#[command(after_help = "\
It runs the Envoy that ENVOY names, else the one from `jwt-split setup`, else the one on PATH.

Examples:
  jwt-split demo
  jwt-split demo --trace trace.jsonl")]
pub(crate) struct Args {
    /// Replay the first 20,000 requests of a trace, token list or capture; - is standard input
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
}

pub(crate) fn run(args: Args) -> Result {
    let envoy = binary::find().or_exit(Exit::NotInstalled)?;
    let traffic = args.trace.map_or_else(Traffic::minted, Traffic::read)?;
    let obstacle_to_native = runs::obstacle_to_native(&envoy);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        // Dropping the report stops its Envoys and removes their folders.
        tokio::select! {
            biased;
            _ = interrupt.recv() => Err(Exit::Other.because("interrupted")),
            _ = terminate.recv() => Err(Exit::Other.because("terminated")),
            result = report(&traffic, obstacle_to_native) => result,
        }
    })
}

async fn report(traffic: &Traffic, obstacle_to_native: Option<String>) -> Result {
    let (calls, tokens) = (traffic.requests.len(), traffic.tokens.len());
    output::print(format_args!(
        "gRPC client -> Envoy (egress) -> byte tap -> Envoy (ingress) -> gRPC server\n\
         {calls} calls with {tokens} distinct tokens, one at a time, spread over {ENDPOINTS} endpoints."
    ))?;

    let dictionary = train(traffic)?;
    let runs = runs::list(dictionary.as_deref(), obstacle_to_native.is_none());
    obstacle_to_native.into_iter().try_for_each(output::print)?;

    let measured = measure::all(&runs, traffic).await?;
    output::print(format_args!("\n{}\n\n{LEGEND}\n", table(&runs, &measured)))?;
    show_one_token(&traffic.tokens[0], json!({"dictionaries": dictionary.as_slice()})).await?;

    let signatures = match traffic.verifier {
        Some(_) => "The server verified every signature.",
        None => "Signatures were not verified: a trace comes without its key.",
    };
    output::print(format_args!(
        "\nEvery token arrived intact, byte for byte, in all {} runs.\n{signatures}",
        runs.len()
    ))
}

/// The dictionary's line, unless there are too few samples.
fn train(traffic: &Traffic) -> Result<Option<String>> {
    let mut trainer = Trainer::new();
    let samples =
        traffic.training.iter().filter(|token| trainer.add(token.as_bytes()).is_ok()).count();
    let dictionary = trainer.train();
    output::print(match &dictionary {
        Ok(_) => format!("The dictionary is trained on {samples} {}.", traffic.training_source),
        Err(error) => format!("No dictionary is trained: {error}."),
    })?;
    Ok(dictionary.ok().map(|dictionary| dictionary.to_string()))
}

/// The first row is the one that the others are compared with.
fn table(runs: &[Run], measured: &[Measured]) -> Table {
    let columns = |cost: &Cost| [cost.token_bytes, cost.request_bytes + cost.response_bytes];
    let mut table = Table::new("<>>>>>");
    table.row(["Bytes a request", "Token", "", "Whole hop", "", "CPU"]);
    for (row, (run, Measured { cost, cpu })) in runs.iter().zip(measured).enumerate() {
        let cells =
            columns(cost).into_iter().zip(columns(&measured[0].cost)).flat_map(|(bytes, plain)| {
                let change = format!("{:+.0}%", (bytes / plain - 1.0) * 100.0);
                [format!("{bytes:.0}"), if row == 0 { String::new() } else { change }]
            });
        let cpu = cpu.map_or("-".to_owned(), |share| format!("{share:.2}"));
        table.row([run.name.to_owned()].into_iter().chain(cells).chain([cpu]));
    }
    table
}

/// With no ingress filter, the server receives the token as it crosses the hop.
async fn show_one_token(token: &str, mut config: Value) -> Result {
    config["negotiate"] = false.into();
    config["index"] = "never".into();
    let hop = Hop::with_filters([filter::egress(&config)], []).start().await?;
    hop.client.send(&Request::new(Protocol::Grpc, "/demo.Demo/Show").bearer(token)?).await?;
    let received = hop.server.last_headers();
    let on_the_hop = received.get("authorization").context("the first token did not arrive")?;

    let mut table = Table::new("<><");
    for (place, value) in
        [("sent", format!("Bearer {token}").as_bytes()), ("on the hop", on_the_hop.as_bytes())]
    {
        // Only the start, since a trace's token may still be valid.
        let start = output::printable(&value[..SHOWN_CHARACTERS.min(value.len() / 2)]);
        table.row([place.to_owned(), format!("{} characters", value.len()), format!("{start}...")]);
    }
    output::print(format_args!("The first token's authorization header:\n{table}"))
}

const SHOWN_CHARACTERS: usize = 56;
const LEGEND: &str = "\
Token: request header bytes between the Envoys, less those of the same calls with no token.
Whole hop: every byte between them, both ways, from a cold start.
CPU: both Envoys', as a share of two with no filter.
Recommended install: Wasm filters with {} as their configuration. They learn a dictionary from these calls.
Plugins-only: the egress filter runs before routing, with this service in covered_destinations.
Tuned Envoy: no filter, but the oghttp2 codec and a 64 KiB HPACK table.
Hash: a token's calls all go to one endpoint. Otherwise the endpoints take turns.
References: a token that the receiver has cached is sent as a 16-character hash.
One Envoy stands behind all the endpoints, so it is taught a dictionary only once.";
