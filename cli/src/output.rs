//! Standard output and error. `println!` would panic when a reader such as `head` leaves early.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Context;
use indicatif::HumanCount;

use crate::failure::Result;

/// Writes `text` and a newline to standard output. A closed pipe is no failure.
pub(crate) fn print(text: impl Display) -> Result {
    match writeln!(io::stdout().lock(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result.context("cannot write to standard output")?),
    }
}

/// Writes `text` and a newline to standard error.
pub(crate) fn note(text: impl Display) {
    // There is nowhere left to report a failure to.
    let _ = writeln!(io::stderr().lock(), "{text}");
}

/// `1 token`, `3,744 tokens`.
pub(crate) fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(number), if number == 1 { "" } else { "s" })
}

/// Text from a user's data, with whatever could steer a terminal escaped.
pub(crate) fn printable(text: &[u8]) -> String {
    let mut shown = String::new();
    for chunk in text.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '"' | '\'' | '\\' => shown.push(character),
                _ => shown.extend(character.escape_debug()),
            }
        }
        shown.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    shown
}
