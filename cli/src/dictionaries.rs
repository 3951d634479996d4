//! Finds dictionaries in what `train` printed, or in a configuration that it was pasted into.

use std::path::PathBuf;

use anyhow::Context;
use jwt_split_core::Dictionary;
use jwt_split_core::DictionaryError::{self, Damaged, NotDictionary};
use serde_json::Value;

use crate::failure::{Exit, OrExit, Result};
use crate::{documents, input};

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
            let text = input::text(path)?;
            let found = Self::find(&text, &text).unwrap_or_else(|| Err(NotDictionary.into()));
            let Self { all, active } = found.context(input::name(path)).or_exit(Exit::Input)?;
            held.all.extend(all);
            held.active.extend(active);
        }
        Ok(held)
    }

    /// `None` if nothing in `text` looks like a dictionary. `source` is that text as it was given,
    /// before any unescaping.
    pub(crate) fn find(text: &str, source: &str) -> Option<anyhow::Result<Self>> {
        Some(find(text)?.map_err(Into::into).and_then(|all| Self::with_active(all, source)))
    }

    fn with_active(all: Vec<Dictionary>, source: &str) -> anyhow::Result<Self> {
        let mut active = all.clone();
        if may_retire(source) {
            let documents = documents::parse_either(source).context(UNCLEAR)?;
            let in_use = not_retired(&Value::Array(documents))?;
            active.retain(|dictionary| in_use.contains(dictionary));
        }
        Ok(Self { all, active })
    }
}

/// The dictionaries that are anywhere in `value` but under a key that retires them.
fn not_retired(value: &Value) -> anyhow::Result<Vec<Dictionary>> {
    let in_all = |values: Vec<&Value>| {
        let found = values.into_iter().map(not_retired).collect::<anyhow::Result<Vec<_>>>()?;
        Ok(found.concat())
    };
    match value {
        Value::Array(items) => in_all(items.iter().collect()),
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(key, _)| !RETIRING_KEYS.contains(&key.as_str()));
            in_all(kept.map(|(_, value)| value).collect())
        }
        // Envoy's filters and ConfigMaps hold a configuration as text.
        Value::String(text) if may_retire(text) && find(text).is_some() => {
            let documents = documents::parse_either(text).context(UNCLEAR)?;
            anyhow::ensure!(!documents.iter().any(Value::is_string), UNCLEAR);
            in_all(documents.iter().collect())
        }
        Value::String(text) => Ok(find(text).transpose()?.unwrap_or_default()),
        _ => Ok(Vec::new()),
    }
}

fn may_retire(text: &str) -> bool {
    RETIRING_KEYS.iter().any(|key| text.contains(key))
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
            Err(Damaged) if end == word.len() && end >= NARROWEST_WRAP => {}
            result => return result,
        }
    }
    Err(Damaged)
}

fn is_part_of_line(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '-' | '_' | '.')
}

/// The filters' key, and the chart's.
const RETIRING_KEYS: [&str; 2] = ["retired_dictionaries", "retiredDictionaries"];
const UNCLEAR: &str = "cannot tell which dictionaries are retired, since this is not JSON or YAML";
const PREFIX: &str = "dict";
const NARROWEST_WRAP: usize = 40;
