//! The types of the keys, and how each is read.

use alloc::{format, string::String, vec::Vec};
use core::fmt::Display;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::dictionary::{Dictionary, DictionaryError};

/// How a token travels.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Format {
    /// Only what a dictionary cannot predict.
    Packed,
    /// Three headers: the JOSE header, the decoded claims and the signature.
    Parts,
}

/// Whether a compressed token goes in a header that HPACK indexes.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Index {
    /// Where tokens repeat often enough to pay for what they evict.
    Auto,
    /// For every token.
    Always,
    /// For none.
    Never,
}

/// What is wrong with the keys that have been read.
#[derive(Clone, Debug, Default)]
pub(super) struct Problems(pub(super) Vec<String>);

impl Problems {
    pub(super) fn add(&mut self, key: &str, problem: impl Display) {
        let key: String = key.chars().take(32).flat_map(char::escape_default).collect();
        self.0.push(format!("`{key}`: {problem}"));
    }
}

/// The type of a key.
pub(super) trait Setting {
    fn read(&mut self, key: &str, value: &Value, problems: &mut Problems);
}

/// serde's own messages quote the value, which could be a token pasted in the wrong place.
macro_rules! settings {
    ($($type:ty: $expected:literal,)+) => {$(
        impl Setting for $type {
            fn read(&mut self, key: &str, value: &Value, problems: &mut Problems) {
                match Self::deserialize(value) {
                    Ok(setting) => *self = setting,
                    Err(_) => problems.add(key, concat!("expected ", $expected)),
                }
            }
        }
    )+};
}

settings! {
    bool: "a boolean",
    u32: "a whole number from 0 to 4294967295",
    Vec<String>: "a list of strings",
    Format: "`packed` or `parts`",
    Index: "one of `auto`, `always`, `never`",
}

impl Setting for Vec<Dictionary> {
    fn read(&mut self, key: &str, value: &Value, problems: &mut Problems) {
        let parse = |line: &Value| line.as_str().unwrap_or_default().parse();
        match value.as_array() {
            Some(lines) => *self = usable(key, lines.iter().map(parse), problems),
            None => problems.add(key, "expected a list"),
        }
    }
}

/// A bad dictionary costs no good one.
pub(super) fn usable(
    key: &str,
    dictionaries: impl ExactSizeIterator<Item = Result<Dictionary, DictionaryError>>,
    problems: &mut Problems,
) -> Vec<Dictionary> {
    if dictionaries.len() > MAX_DICTIONARIES {
        problems.add(key, format_args!("expected at most {MAX_DICTIONARIES}"));
    }
    let mut usable: Vec<Dictionary> = Vec::new();
    for (position, dictionary) in dictionaries.take(MAX_DICTIONARIES).enumerate() {
        let key = format!("{key}[{position}]");
        match dictionary {
            Ok(new) if usable.iter().any(|held| held.id() == new.id() && *held != new) => {
                problems.add(&key, SAME_ID);
            }
            Ok(new) => usable.push(new),
            Err(error) => problems.add(&key, error),
        }
    }
    usable
}

impl Serialize for Dictionary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.line())
    }
}

#[cfg(feature = "schema")]
impl schemars::JsonSchema for Dictionary {
    fn schema_name() -> alloc::borrow::Cow<'static, str> {
        "Dictionary".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "description": "A line printed by `jwt-split train`.",
            "type": "string",
            "pattern": r"^\s*dict1\.[A-Za-z0-9_\s-]+$",
        })
    }
}

pub(super) const MAX_DICTIONARIES: usize = 31;
const SAME_ID: &str = "another dictionary has the same id: train again with other samples";
