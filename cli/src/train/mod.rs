//! `jwt-split train`

mod samples;

use std::path::PathBuf;

use clap::builder::{NonEmptyStringValueParser, RangedU64ValueParser};
use jwt_split_core::{Dictionary, TrainError, Trainer};
use jwt_split_traffic::Reader;

use self::samples::Samples;
use crate::dictionaries::Held;
use crate::failure::{Exit, Failure, Result};
use crate::input;
use crate::jwt::Jwt;
use crate::output::{self, count};
use crate::source::Source;
use crate::table::Table;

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
  jwt-split train --exclude-claim groups --exclude-claim email tokens.txt > dictionary.txt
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

    /// Keep this claim's values out of the dictionary; may be repeated
    ///
    /// NAME is a claim at any depth (roles), or a path (realm_access.roles). All that it holds is
    /// left out, from other claims too, such as a tenant id from `iss`.
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    exclude_claim: Vec<String>,

    /// The dictionary in use, to read samples that are already compressed; may be repeated
    #[arg(long, value_name = "FILE")]
    dictionary: Vec<PathBuf>,
}

pub(crate) fn run(args: Args) -> Result {
    let Args { source, max_bytes, exclude_claim, dictionary } = args;
    let reader = Reader::new(&source.headers, &Held::read(&dictionary)?.all);
    let mut samples = Samples::new(source.min_subjects.get(), max_bytes, &exclude_claim);
    let (mut absent_claims, mut has_rh) = (exclude_claim.clone(), false);
    let (mut requests, mut used, mut unusable, mut unsigned) = (0, 0, 0, 0);
    input::read(&source.files, &reader, |request| {
        requests += 1;
        let credentials = request.credentials.iter().map(|credential| &*credential.value);
        for credential in credentials.chain(request.embedded_tokens()) {
            let Some(jwt) = Jwt::parse(credential).filter(|jwt| samples.add(jwt)) else {
                unusable += 1;
                continue;
            };
            used += 1;
            unsigned += u64::from(jwt.signature.is_empty());
            absent_claims.retain(|name| !Trainer::has_claim(jwt.text.as_bytes(), name));
            has_rh |= jwt.claims.members.iter().any(|(name, _)| name == "rh");
        }
    })?;
    if used == 0 {
        return Err(source.no_tokens(requests));
    }
    if unusable > 0 {
        let skipped = count(unusable, "credential");
        output::note(format_args!(
            "warning: {skipped} skipped: cut off, encrypted, too long or not a JWT."
        ));
    }
    warn_of_exclusions(&exclude_claim, &absent_claims, has_rh);

    let dictionary = samples::train(&samples.all, "Training").map_err(explain)?;
    output::print(&dictionary)?;
    output::note(format_args!(
        "Dictionary {:08x}: {}, learned from {} ({} read).",
        dictionary.id(),
        count(dictionary.to_string().len() as u64, "byte"),
        count(samples.all.subjects() as u64, "subject"),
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

/// Where `--exclude-claim` does less than it seems to.
fn warn_of_exclusions(excluded: &[String], absent: &[String], has_rh: bool) {
    for name in absent.iter().map(|name| output::printable(name.as_bytes())) {
        output::note(format_args!(
            "warning: no sample has the claim \"{name}\", so nothing was left out for it. Case \
             matters; `jwt-split inspect` shows a token's claims."
        ));
    }
    if has_rh && excluded.contains(&"tid".into()) && !excluded.contains(&"rh".into()) {
        output::note("warning: Entra's `rh` holds `tid` in base64; add --exclude-claim rh.");
    }
}

fn saving(samples: &Samples, dictionary: &Dictionary) -> String {
    let (pool, dictionary, basis) = match samples.trial() {
        Some(trial) => (&samples.held_out, trial, HELD_OUT),
        None => (&samples.any, dictionary.clone(), NOT_HELD_OUT),
    };
    let (mut table, plain) = (Table::new("<>>"), pool.mean_bytes(None));
    table.row(["plain".to_owned(), format!("{plain:.0}")]);
    for (name, it) in [("built-in", Dictionary::built_in()), ("this", dictionary)] {
        let bytes = pool.mean_bytes(Some(&it));
        let saved = format!("saves {:.0}%", 100.0 * (1.0 - bytes / plain));
        table.row([format!("{name} dictionary"), format!("{bytes:.0}"), saved]);
    }
    let tokens = count(pool.tokens.len() as u64, "token");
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
const HELD_OUT: &str = "whose subjects were held out from a trial dictionary";
const NOT_HELD_OUT: &str =
    "that it was trained on (too few subjects to hold some out), so expect less for new users";
