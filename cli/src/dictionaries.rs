//! Finds dictionaries in what `train` printed, or in a configuration that it was pasted into.

use std::path::PathBuf;

use anyhow::Context;
use jwt_split_core::{Dictionary, DictionaryError};

use crate::failure::{Exit, OrExit, Result};
use crate::input;

/// Dictionaries, and which of them a configuration has not retired.
#[derive(Default)]
pub(crate) struct Held {
    /// To unpack with.
    pub(crate) all: Vec<Dictionary>,
    /// To pack with.
    pub(crate) active: Vec<Dictionary>,
}

impl Held {
    pub(crate) fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut held = Self::default();
        for path in paths {
            let found =
                Self::find(&input::text(path)?).unwrap_or(Err(DictionaryError::NotDictionary));
            let Self { all, active } =
                found.with_context(|| input::name(path)).or_exit(Exit::Input)?;
            held.all.extend(all);
            held.active.extend(active);
        }
        Ok(held)
    }

    /// `None` if nothing in `text` looks like a dictionary.
    pub(crate) fn find(text: &str) -> Option<std::result::Result<Self, DictionaryError>> {
        Some(find(text)?.and_then(|all| {
            let active = find(&without_retired(text)).transpose()?;
            Ok(Self { all, active: active.unwrap_or_default() })
        }))
    }
}

/// Goes by the key that comes last before each line, so it serves for JSON, for YAML, for one inside
/// the other, and for the chart's `retiredDictionaries`.
fn without_retired(text: &str) -> String {
    const KEY: &str = "dictionaries";
    let (mut kept, mut is_retired) = (String::new(), false);
    for line in text.split_inclusive('\n') {
        let (lower, mut start) = (line.to_ascii_lowercase(), 0);
        let is_key = |&(at, _): &(usize, _)| {
            !line.trim_start().starts_with('#')
                && line[at + KEY.len()..]
                    .trim_start_matches(['\\', '"', '\'', ' '])
                    .starts_with(':')
        };
        for (at, _) in lower.match_indices(KEY).filter(is_key) {
            kept.extend((!is_retired).then(|| &line[start..at]));
            (start, is_retired) = (at, lower[..at].trim_end_matches('_').ends_with("retired"));
        }
        kept.extend((!is_retired).then(|| &line[start..]));
    }
    kept
}

/// The distinct dictionaries in `text`, or `None` if nothing in it looks like one.
fn find(text: &str) -> Option<std::result::Result<Vec<Dictionary>, DictionaryError>> {
    let is_start = |&start: &usize| {
        !text[..start].ends_with(is_part_of_line)
            && matches!(text.as_bytes()[start + PREFIX.len()..], [b'1'..=b'9', b'.', ..])
    };
    let mut found = Vec::new();
    for start in text.match_indices(PREFIX).map(|(start, _)| start).filter(is_start) {
        match parse_wrapped(&text[start..]) {
            Ok(dictionary) if found.contains(&dictionary) => {}
            Ok(dictionary) => found.push(dictionary),
            Err(error) => return Some(Err(error)),
        }
    }
    (!found.is_empty()).then_some(Ok(found))
}

/// Parses the dictionary that `text` starts with, which an editor may have wrapped.
fn parse_wrapped(text: &str) -> std::result::Result<Dictionary, DictionaryError> {
    let mut line = String::new();
    for word in text.split_whitespace() {
        let end = word.find(|c| !is_part_of_line(c)).unwrap_or(word.len());
        line.push_str(&word[..end]);
        match line.parse() {
            Err(DictionaryError::Damaged) if end == word.len() && end >= NARROWEST_WRAP => {}
            result => return result,
        }
    }
    Err(DictionaryError::Damaged)
}

fn is_part_of_line(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '-' | '_' | '.')
}

const PREFIX: &str = "dict";
const NARROWEST_WRAP: usize = 40;
