//! Measures what jwt-split saves and what it costs, beside the alternatives. See
//! `docs/performance.md` for the method.

mod crowd;
mod fleet;
mod inputs;
mod line;
mod link;
mod load;
mod parts;
mod report;
mod secured;
mod setup;
mod tool;
mod zstd_codec;

use std::{num::NonZeroUsize, path::PathBuf};

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};

use crate::{inputs::Inputs, report::Table};

#[derive(Parser)]
struct Args {
    /// The parts to run [default: those of docs/performance.md, from `mesh` to `layers`]
    parts: Vec<Part>,
    /// A folder with `thesis/trace.jsonl` and `issuers/*.txt`. Without it the workload is minted
    #[arg(long, env = "JWT_SPLIT_DATA")]
    data: Option<PathBuf>,
    /// The numbers of users that `mesh` is run with
    #[arg(long, value_delimiter = ',', default_value = "10000,300")]
    users: Vec<NonZeroUsize>,
    /// Give `instructions` and `tenants` rows for the last release, which `make baseline` builds
    #[arg(long)]
    last_release: bool,
    /// Where the JSON and the chart go
    #[arg(long, default_value = "target/bench")]
    out: PathBuf,
    /// A Markdown page whose tables are to be replaced with the new ones
    #[arg(long)]
    page: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Part {
    Mesh,
    Secured,
    Latency,
    Issuers,
    Learning,
    Tenants,
    Reuse,
    Layers,
    /// Counts instructions, which a noisy machine does not change. It needs valgrind
    Instructions,
    /// Compares CPU with the last release, so it needs `make baseline`, and perf
    Release,
    /// Times the core alone, beside zstd
    Codec,
    /// Times the tokens that are slowest to compress
    Hostile,
    /// Checks the byte tap against a capture, so it needs the right to capture on loopback
    Tshark,
}

/// The others serve those who change the code.
const PUBLISHED: [Part; 8] = {
    use Part::{Issuers, Latency, Layers, Learning, Mesh, Reuse, Secured, Tenants};
    [Mesh, Secured, Latency, Issuers, Learning, Tenants, Reuse, Layers]
};

/// What every part is given.
struct Bench {
    inputs: Inputs,
    users: Vec<NonZeroUsize>,
    has_last_release: bool,
    progress: ProgressBar,
}

// One thread for client and server leaves the other cores to Envoy.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let mut args = Args::parse();
    if args.parts.is_empty() {
        args.parts.extend(PUBLISHED);
    }
    let mut bench = Bench {
        inputs: Inputs::load(args.data)?,
        users: args.users,
        has_last_release: args.last_release,
        progress: ProgressBar::hidden(),
    };
    let style = ProgressStyle::with_template("{prefix:>18} {bar:40} {pos}/{len}, {eta} left")?;
    for (part, number) in args.parts.iter().zip(1..) {
        let prefix = format!("{part:?} ({number}/{})", args.parts.len());
        bench.progress = ProgressBar::new(0).with_style(style.clone()).with_prefix(prefix);
        let tables = part.run(&bench).await.with_context(|| format!("{part:?} failed"))?;
        bench.progress.finish_and_clear();
        for table in tables {
            println!("{}", table.to_markdown());
            report::save(&table, &args.out, args.page.as_deref())?;
        }
        eprintln!("{part:?} took {} s", bench.progress.elapsed().as_secs());
    }
    eprintln!("The JSON is in {}", args.out.display());
    Ok(())
}

impl Part {
    async fn run(self, bench: &Bench) -> Result<Vec<Table>> {
        match self {
            Self::Mesh => parts::mesh::run(bench).await,
            Self::Secured => parts::secured::run(bench).await,
            Self::Instructions => parts::instructions::run(bench).await,
            Self::Issuers => parts::issuers::run(bench),
            Self::Codec => parts::codec::run(bench),
            Self::Reuse => parts::reuse::run(bench).await,
            Self::Learning => parts::learning::run(bench).await,
            Self::Tenants => parts::tenants::run(bench).await,
            Self::Hostile => parts::hostile::run(bench).await,
            Self::Latency => parts::latency::run(bench).await,
            Self::Layers => parts::layers::run(bench).await,
            Self::Release => parts::release::run(bench).await,
            Self::Tshark => parts::tshark::run(bench).await,
        }
    }
}
