//! `jwt-split train`

use std::path::PathBuf;

use clap::builder::{NonEmptyStringValueParser, RangedU64ValueParser};
use jwt_split_core::{Dictionary, TrainError, Trainer};
use jwt_split_traffic::Reader;

use crate::dictionaries::Held;
use crate::failure::{Exit, Failure, Result};
use crate::input;
use crate::jwt::Jwt;
use crate::output::{self, count};
use crate::samples::Samples;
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
    let mut exclusions = Exclusions::new(exclude_claim);
    let (mut requests, mut used, mut unusable, mut unsigned) = (0, 0, 0, 0);
    input::read(&source.files, &reader, |request| {
        requests += 1;
        let credentials = request.credentials.iter().map(|credential| &*credential.value);
        for credential in credentials.chain(request.embedded_tokens()) {
            match Jwt::parse(credential).filter(|jwt| samples.add(jwt)) {
                Some(jwt) => {
                    used += 1;
                    exclusions.see(&jwt);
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
        output::note(format_args!(
            "warning: {skipped} skipped: cut off, encrypted, too long or not a JWT."
        ));
    }
    exclusions.warn();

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

/// Notices where `--exclude-claim` does less than it seems to.
struct Exclusions {
    absent: Vec<String>,
    is_tid_without_rh: bool,
    has_rh: bool,
}

impl Exclusions {
    fn new(names: Vec<String>) -> Self {
        let excludes = |claim| names.iter().any(|name| name == claim);
        let is_tid_without_rh = excludes("tid") && !excludes("rh");
        Self { absent: names, is_tid_without_rh, has_rh: false }
    }

    fn see(&mut self, jwt: &Jwt<'_>) {
        self.absent.retain(|name| !Trainer::has_claim(jwt.text.as_bytes(), name));
        self.has_rh |= jwt.claims.members.iter().any(|(name, _)| name == "rh");
    }

    fn warn(&self) {
        for name in &self.absent {
            output::note(format_args!(
                "warning: no sample has the claim \"{}\", so nothing was left out for it. Case \
                 matters; `jwt-split inspect` shows a token's claims.",
                output::printable(name.as_bytes())
            ));
        }
        if self.is_tid_without_rh && self.has_rh {
            output::note("warning: Entra's `rh` holds `tid` in base64; add --exclude-claim rh.");
        }
    }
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
