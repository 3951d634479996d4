//! Reads the files that a command was given, with a progress bar and the readers' notices.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::Context;
use indicatif::{ProgressBar, ProgressStyle};
use jwt_split_traffic::{Reader, Request, Summary, start_time};

use crate::failure::{Exit, OrExit, Result};
use crate::output;

/// Calls `each` with every request in `paths`, which are read as one. `-`, or no path at all, is
/// standard input.
pub(crate) fn read(
    paths: &[PathBuf],
    reader: &Reader,
    each: impl FnMut(Request),
) -> Result<Summary> {
    let mut paths = or_standard_input(paths)?;

    // A mistyped name should not wait behind a gigabyte.
    for path in paths.iter().filter(|path| !is_standard_input(path)) {
        path.metadata().with_context(|| cannot_read(path)).or_exit(Exit::Input)?;
    }
    // Names do not give the order of a rotated capture: `a10` sorts before `a2`, and a ring wraps.
    // A pipe can be read only once, so it is not looked into.
    paths.sort_by_cached_key(|path| {
        (!is_standard_input(path) && path.is_file()).then(|| start_time(File::open(path).ok()?))?
    });

    let mut reading = reader.start(each);
    for path in &paths {
        let (input, length) = open(path)?;
        let progress = progress_bar(length)?;
        let result = reading.read(progress.wrap_read(input));
        progress.finish_and_clear();
        result.with_context(|| cannot_read(path)).or_exit(Exit::Input)?;
    }
    let summary = reading.finish().context("cannot read the capture").or_exit(Exit::Input)?;
    for notice in &summary.notices {
        output::note(format_args!("warning: {}: {notice}", name(&paths[notice.input])));
    }
    Ok(summary)
}

/// `paths`, or if there are none `-`, unless that would wait on a terminal.
pub(crate) fn or_standard_input(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    match paths {
        [] if io::stdin().is_terminal() => {
            Err(Exit::Input.because("no input; name a file or pipe one in (see --help)"))
        }
        [] => Ok(vec!["-".into()]),
        _ => Ok(paths.to_vec()),
    }
}

/// The whole of a small text file, such as a dictionary or a key set.
pub(crate) fn text(path: &Path) -> Result<String> {
    text_up_to(path, 4)
}

pub(crate) fn text_up_to(path: &Path, mebibytes: u64) -> Result<String> {
    let text = jwt_split_traffic::read_text(open(path)?.0, mebibytes);
    text.with_context(|| cannot_read(path)).or_exit(Exit::Input)
}

/// How messages call `path`.
pub(crate) fn name(path: &Path) -> String {
    let name = output::printable(path.as_os_str().as_encoded_bytes());
    match name.contains("eyJ") && name.len() > 60 {
        true => "the file named like a token (pipe tokens in, or put them in a file)".to_owned(),
        false if is_standard_input(path) => "standard input".to_owned(),
        false => name,
    }
}

fn open(path: &Path) -> Result<(Box<dyn Read>, Option<u64>)> {
    if is_standard_input(path) {
        return Ok((Box::new(io::stdin().lock()), None));
    }
    let file = File::open(path).with_context(|| cannot_read(path)).or_exit(Exit::Input)?;
    let length = file.metadata().ok().filter(|file| file.is_file()).map(|file| file.len());
    Ok((Box::new(file), length))
}

/// A bar that draws only on a terminal.
fn progress_bar(length: Option<u64>) -> Result<ProgressBar> {
    let (bar, template) = match length {
        Some(length) => (ProgressBar::new(length), "{wide_bar} {bytes}/{total_bytes}, {eta} left"),
        None => (ProgressBar::no_length(), "{bytes} read"),
    };
    Ok(bar.with_style(ProgressStyle::with_template(template)?))
}

fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", name(path))
}
