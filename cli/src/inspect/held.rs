//! The dictionaries in some files or text, and which of them a configuration there has retired.

use std::path::PathBuf;

use anyhow::Context;
use jwt_split_core::{Dictionary, DictionaryError};

use crate::failure::{Exit, OrExit, Result};
use crate::{dictionaries, input};

#[derive(Default)]
pub(super) struct Held {
    /// To unpack with.
    pub(super) all: Vec<Dictionary>,
    /// To pack with.
    pub(super) active: Vec<Dictionary>,
}

impl Held {
    pub(super) fn read(paths: &[PathBuf]) -> Result<Self> {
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
    pub(super) fn find(text: &str) -> Option<std::result::Result<Self, DictionaryError>> {
        Some(dictionaries::find(text)?.and_then(|all| {
            let active = dictionaries::find(&without_retired(text)).transpose()?;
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
