//! `jwt-split inspect`

mod audit;
mod compressed;
mod forms;
mod key;
mod key_set;
mod pasted;
mod verify;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::Context;

use self::pasted::Pasted;
use crate::dictionaries::Held;
use crate::failure::{Exit, OrExit, Result};
use crate::jwt::Jwt;
use crate::{input, output};

/// Look into a token, a compressed token or a dictionary
///
/// For a token, shows each format and where its bytes go. For a compressed token, as a log has it,
/// prints the whole one, and checks it against its hash (split2) if it has one. A reference holds
/// no token. For a dictionary, lists all the text that it holds.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  jwt-split inspect --dictionary dictionary.txt token.txt
  jwt-split inspect --jwks jwks.json < token.txt
  grep -m1 'split[12][.]' envoy.log | jwt-split inspect --dictionary dictionary.txt
  jwt-split inspect dictionary.txt")]
pub(crate) struct Args {
    /// A file, or the text itself (other users can see a command line) [default: standard input]
    input: Option<String>,

    /// A dictionary to compress and restore with, or a configuration that holds some; may be repeated
    #[arg(long, value_name = "FILE")]
    dictionary: Vec<PathBuf>,

    /// Verify the signature with this JWKS, or map of key ids to PEM certificates
    #[arg(long, value_name = "FILE")]
    jwks: Option<PathBuf>,
}

pub(crate) fn run(args: Args) -> Result {
    let held = Held::read(&args.dictionary)?;
    let keys = args.jwks.as_deref().map(key_set::read).transpose()?;
    let credential = match Pasted::parse(&text(args.input)?, &held.all)? {
        Pasted::Dictionaries(_) if keys.is_some() => {
            return Err(Exit::Input.because("--jwks verifies tokens, and this is a dictionary"));
        }
        Pasted::Dictionaries(found) => return output::print(audit::list(&found)),
        Pasted::Token(credential) => {
            output::print(forms::show(&parse(&credential)?, &held.active))?;
            credential
        }
        Pasted::Restored(token) => output::print(output::printable(&token)).map(|()| token)?,
    };
    if let Some(keys) = keys {
        let verdict = verify::verify(&parse(&credential)?, &keys);
        let key = verdict.context("not verified").or_exit(Exit::CheckFailed)?;
        output::note(format_args!("Signature {key}. Expiry and audience were not checked."));
    }
    Ok(())
}

fn text(argument: Option<String>) -> Result<String> {
    if argument.is_none() && io::stdin().is_terminal() {
        output::note(PROMPT);
    }
    match argument {
        Some(text) if pasted::looks_pasted(&text) && !Path::new(&text).exists() => Ok(text),
        path => input::text(Path::new(path.as_deref().unwrap_or("-"))),
    }
}

fn parse(credential: &[u8]) -> Result<Jwt<'_>> {
    Jwt::parse_any_payload(credential).ok_or_else(|| Exit::Input.because(NOT_WHOLE))
}

const PROMPT: &str =
    "Paste a token, compressed or whole, or a dictionary, then press Enter and Ctrl-D.";
const NOT_WHOLE: &str =
    "this is no whole token: it is cut off, wrapped over several lines, encrypted or not a JWT";
