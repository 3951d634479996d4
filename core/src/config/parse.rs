//! Reads a configuration key by key, so that an error names its key and spares the others.

use alloc::{format, string::String, vec::Vec};

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{self, DeserializeOwned},
};
use serde_json::{Map, Value};

use super::{Config, ConfigError, Format, Index, Unchecked, error::Problems, validate};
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
                if !config.set(key, value, &mut problems) {
                    let keys = Self::KEYS.join("`, `");
                    problems.add(key, format_args!("unknown key, expected one of `{keys}`"));
                }
            }),
            Err(problem) => problems.0.push(problem),
        }
        config.drop_invalid(&mut problems);
        problems.into_result(config)
    }
}

impl<'de> Deserialize<'de> for Config {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Unchecked::deserialize(deserializer)?.validated().map_err(de::Error::custom)
    }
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

/// The type of a key.
pub(super) trait Setting: DeserializeOwned {
    /// serde's own messages quote the value, which could be a token pasted in the wrong place.
    const EXPECTED: &str;

    fn read(&mut self, key: &str, value: &Value, problems: &mut Problems) {
        match Self::deserialize(value) {
            Ok(setting) => *self = setting,
            Err(_) => problems.add(key, format_args!("expected {}", Self::EXPECTED)),
        }
    }
}

impl Setting for bool {
    const EXPECTED: &str = "a boolean";
}

impl Setting for u32 {
    const EXPECTED: &str = "a whole number from 0 to 4294967295";
}

impl Setting for Vec<String> {
    const EXPECTED: &str = "a list of strings";
}

impl Setting for Format {
    const EXPECTED: &str = "`packed` or `parts`";
}

impl Setting for Index {
    const EXPECTED: &str = "one of `auto`, `always`, `never`";
}

impl Setting for Vec<Dictionary> {
    const EXPECTED: &str = "a list";

    fn read(&mut self, key: &str, value: &Value, problems: &mut Problems) {
        let parse = |line: &Value| line.as_str().unwrap_or_default().parse();
        match value.as_array() {
            Some(lines) => *self = validate::usable(key, lines.iter().map(parse), problems),
            None => problems.add(key, format_args!("expected {}", Self::EXPECTED)),
        }
    }
}

const MAX_JSON_LEN: usize = 4 << 20;
