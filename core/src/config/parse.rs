//! Reads a configuration key by key, so that an error names its key and spares the others.

use alloc::{format, string::String, vec::Vec};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Map, Value};

use super::{Config, ConfigError, Format, Index, error::Problems, validate};
use crate::Dictionary;

impl Config {
    /// Reads one JSON object of at most 4 MiB. No text at all gives the defaults.
    ///
    /// ```
    /// use jwt_split_core::{Config, Index};
    ///
    /// assert_eq!(Config::from_json(br#"{"index": "never"}"#)?.index, Index::Never);
    /// let error = Config::from_json(br#"{"negotiate": "no"}"#).unwrap_err();
    /// assert_eq!(error.to_string(), "`negotiate`: expected a boolean");
    /// # Ok::<(), jwt_split_core::ConfigError>(())
    /// ```
    pub fn from_json(json: &[u8]) -> Result<Self, ConfigError> {
        let (mut config, mut problems) = (Self::default(), Problems::default());
        match parse_object(json) {
            Ok(object) => object.iter().for_each(|(key, value)| {
                if let Err(problem) = config.set(key, value, &mut problems) {
                    problems.add(key, problem);
                }
            }),
            Err(problem) => problems.0.push(problem),
        }
        config.drop_invalid(&mut problems);
        problems.into_result(config)
    }

    /// serde's own messages quote the value, which could be a token pasted in the wrong place.
    fn set(&mut self, key: &str, value: &Value, problems: &mut Problems) -> Result<(), String> {
        match key {
            "dictionaries" => self.dictionaries = read_lines(key, value, problems)?,
            "retired_dictionaries" => self.retired_dictionaries = read_lines(key, value, problems)?,
            "headers" => self.headers = read(value, LIST)?,
            "max_token_bytes" => self.max_token_bytes = read(value, NUMBER)?,
            "filter_state" => self.filter_state = read(value, BOOLEAN)?,
            "format" => self.format = read(value, "`packed` or `parts`")?,
            "index" => self.index = read(value, "one of `auto`, `always`, `never`")?,
            "hpack_table_size" => self.hpack_table_size = read(value, NUMBER)?,
            "destinations" => self.destinations = read(value, LIST)?,
            "exclude_destinations" => self.exclude_destinations = read(value, LIST)?,
            "negotiate" => self.negotiate = read(value, BOOLEAN)?,
            "observe_only" => self.observe_only = read(value, BOOLEAN)?,
            "accept_bare_parts" => self.accept_bare_parts = read(value, BOOLEAN)?,
            "references" => self.references = read(value, BOOLEAN)?,
            "reference_seconds" => self.reference_seconds = read(value, NUMBER)?,
            "reference_store_bytes" => self.reference_store_bytes = read(value, NUMBER)?,
            _ => return Err(format!("unknown key, expected one of {KEYS}")),
        }
        Ok(())
    }
}

impl<'de> Deserialize<'de> for Config {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Unchecked::deserialize(deserializer)?.validated().map_err(de::Error::custom)
    }
}

/// The compiler holds this list to [`Config`]'s.
#[derive(Deserialize)]
#[serde(remote = "Config", rename = "Config", default = "Config::default", deny_unknown_fields)]
struct Unchecked {
    dictionaries: Vec<Dictionary>,
    retired_dictionaries: Vec<Dictionary>,
    headers: Vec<String>,
    max_token_bytes: u32,
    filter_state: bool,
    format: Format,
    index: Index,
    hpack_table_size: u32,
    destinations: Vec<String>,
    exclude_destinations: Vec<String>,
    negotiate: bool,
    observe_only: bool,
    accept_bare_parts: bool,
    references: bool,
    reference_seconds: u32,
    reference_store_bytes: u32,
}

impl Serialize for Dictionary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.line())
    }
}

impl<'de> Deserialize<'de> for Dictionary {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

fn parse_object(json: &[u8]) -> Result<Map<String, Value>, String> {
    if json.len() > MAX_JSON_LEN {
        return Err("the configuration is over the limit of 4 MiB".into());
    }
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    if json.trim_ascii().is_empty() {
        return Ok(Map::new());
    }
    match serde_json::from_slice(json) {
        Ok(Value::Object(object)) => Ok(object),
        Ok(Value::Null) => Ok(Map::new()),
        Ok(_) => Err("the configuration is not a JSON object".into()),
        Err(error) => Err(format!("the configuration is not JSON: {error}")),
    }
}

fn read<'a, T: Deserialize<'a>>(value: &'a Value, expected: &str) -> Result<T, String> {
    T::deserialize(value).map_err(|_| format!("expected {expected}"))
}

fn read_lines(
    key: &str,
    value: &Value,
    problems: &mut Problems,
) -> Result<Vec<Dictionary>, String> {
    let lines = value.as_array().ok_or("expected a list")?;
    let parse = |line: &Value| line.as_str().unwrap_or_default().parse();
    Ok(validate::usable(key, lines.iter().map(parse), problems))
}

const BOOLEAN: &str = "a boolean";
const LIST: &str = "a list of strings";
const NUMBER: &str = "a whole number from 0 to 4294967295";
const KEYS: &str = "`dictionaries`, `retired_dictionaries`, `headers`, `max_token_bytes`, \
    `filter_state`, `format`, `index`, `hpack_table_size`, `destinations`, \
    `exclude_destinations`, `negotiate`, `observe_only`, `accept_bare_parts`, `references`, \
    `reference_seconds`, `reference_store_bytes`";
const MAX_JSON_LEN: usize = 4 << 20;
