//! Finds dictionaries in what `train` printed, or in a configuration that it was pasted into.

use std::path::PathBuf;

use anyhow::Context;
use jwt_split_core::{Dictionary, DictionaryError};

use crate::failure::{Exit, OrExit, Result};
use crate::input;

pub(crate) fn read(paths: &[PathBuf]) -> Result<Vec<Dictionary>> {
    let mut dictionaries = Vec::new();
    for path in paths {
        let found = find(&input::text(path)?).unwrap_or(Err(DictionaryError::NotDictionary));
        dictionaries.extend(found.with_context(|| input::name(path)).or_exit(Exit::Input)?);
    }
    Ok(dictionaries)
}

/// The distinct dictionaries in `text`, or `None` if nothing in it looks like one.
pub(crate) fn find(text: &str) -> Option<std::result::Result<Vec<Dictionary>, DictionaryError>> {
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
