//! Standard output and error. `println!` would panic when a reader such as `head` leaves early.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Context;
pub(crate) use jwt_split_analyze::{Table, count, printable};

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
