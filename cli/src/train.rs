//! `jwt-split train`

use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use jwt_split_core::{Dictionary, TrainError, Trainer};
use jwt_split_traffic::Reader;

use crate::failure::{Exit, Failure, Result};
use crate::jwt::Jwt;
use crate::output::{self, Table, count};
use crate::samples::Samples;
use crate::source::Source;
use crate::{dictionaries, input};

/// Make a dictionary from sample tokens
///
/// Prints the dictionary as one line, for the `dictionaries` of both filters, and the expected
/// saving on standard error. It holds no signature and, by default, no value that fewer than three
/// subjects share. About 100 users' tokens for each issuer are enough; signatures may be left out.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  jwt-split train tokens.txt > dictionary.txt
  jwt-split train capture.pcap > dictionary.txt
  cut -d. -f1,2 tokens.txt | jwt-split train > dictionary.txt
  jwt-split train --min-subjects 1 service-account.txt > dictionary.txt")]
pub(crate) struct Args {
    #[command(flatten)]
    source: Source,

    /// The longest line to print
    #[arg(
        long,
        value_name = "BYTES",
        default_value_t = Trainer::DEFAULT_MAX_BYTES,
        value_parser = RangedU64ValueParser::<usize>::new()
            .range(MIN_BYTES..=Dictionary::MAX_LINE_LEN as u64),
    )]
    max_bytes: usize,

    /// The dictionary in use, to read samples that are already packed; may be repeated
    #[arg(long, value_name = "FILE")]
    dictionary: Vec<PathBuf>,
}

pub(crate) fn run(args: Args) -> Result {
    let Args { source, max_bytes, dictionary } = args;
    let reader = Reader::new(&source.headers, &dictionaries::read(&dictionary)?);
    let mut samples = Samples::new(source.min_subjects.get(), max_bytes);
    let (mut requests, mut used, mut unusable, mut unsigned) = (0, 0, 0, 0);
    input::read(&source.files, &reader, |request| {
        requests += 1;
        for credential in &request.credentials {
            match Jwt::parse(&credential.value).filter(|jwt| samples.add(jwt)) {
                Some(jwt) => {
                    used += 1;
                    unsigned += u64::from(jwt.signature.is_empty());
                }
                None => unusable += 1,
            }
        }
    })?;
    if used == 0 {
        return Err(source.no_tokens(requests));
    }
    if unusable > 0 {
        let skipped = count(unusable, "credential");
        output::note(format_args!("warning: {skipped} skipped: cut off, encrypted or not a JWT."));
    }

    let dictionary = samples.train().map_err(explain)?;
    output::print(&dictionary)?;
    output::note(format_args!(
        "Dictionary {:08x}: {}, learned from {} ({} read).",
        dictionary.id(),
        count(dictionary.to_string().len() as u64, "byte"),
        count(samples.subjects() as u64, "subject"),
        count(used, "token"),
    ));
    output::note(saving(&samples, &dictionary));
    if unsigned > 0 {
        output::note(format_args!(
            "{} had no signature. Signatures do not shrink: for RS256, add about 260 bytes to \
             each figure.",
            count(unsigned, "token")
        ));
    }
    output::note("Before you publish it, see what it holds: jwt-split inspect FILE");
    Ok(())
}

fn saving(samples: &Samples, dictionary: &Dictionary) -> String {
    let (estimate, basis) = match samples.held_out_estimate() {
        Some(estimate) => (estimate, "whose subjects were held out from a trial dictionary"),
        None => (
            samples.own_estimate(dictionary),
            "that it was trained on (too few subjects to hold some out), so expect less for new users",
        ),
    };
    let mut table = Table::new("<>>");
    table.row(["plain".to_owned(), format!("{:.0}", estimate.plain)]);
    for (name, bytes) in
        [("built-in dictionary", estimate.built_in), ("this dictionary", estimate.trained)]
    {
        let saved = 100.0 * (1.0 - bytes / estimate.plain);
        table.row([name.to_owned(), format!("{bytes:.0}"), format!("saves {saved:.0}%")]);
    }
    let tokens = count(estimate.tokens, "token");
    format!("HPACK bytes of a token that is sent whole:\n{table}\nMeasured on {tokens} {basis}.")
}

fn explain(error: TrainError) -> Failure {
    match error {
        TrainError::TooFewSubjects { found, needed } => Exit::TooFewSamples.because(format!(
            "too few samples: they come from {}, and a value is kept only if {needed} share it. Add \
             tokens of more users. Or, if all who can read the filters' configuration may see \
             these claims, pass --min-subjects {found}",
            count(found as u64, "subject")
        )),
        other => Exit::Other.because(format!("{other}; raise --max-bytes")),
    }
}

const MIN_BYTES: u64 = 256;
