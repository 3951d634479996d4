//! Reads a configuration key by key, so that an error names its key and spares the others.

use alloc::{
    boxed::Box,
    format,
    string::{String, ToString},
    vec::Vec,
};
use core::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Map, Value};

use super::{Config, MAX_CREDENTIAL_HEADERS, MAX_DICTIONARIES};
use crate::{Dictionary, jws::MAX_TOKEN_LEN, wire};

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
        let mut problems = Vec::new();
        let mut object = parse_object(json).unwrap_or_else(|problem| {
            problems.push(problem);
            Map::new()
        });
        // Taken out so that each is parsed once, and a bad one costs no good one.
        let lines =
            object.get_mut("dictionaries").and_then(Value::as_array_mut).map(core::mem::take);
        let dictionaries = parse_dictionaries(&lines.unwrap_or_default(), &mut problems);
        object.retain(|key, value| {
            let problem = check(key, value).err();
            problems.extend(problem.iter().map(|problem| format!("`{}`: {problem}", shorten(key))));
            problem.is_none()
        });

        let mut config =
            Self { dictionaries, ..Self::deserialize(Value::Object(object)).unwrap_or_default() };
        config.headers.iter_mut().for_each(|name| name.make_ascii_lowercase());
        if problems.is_empty() {
            Ok(config)
        } else {
            Err(ConfigError { problems, valid_part: Box::new(config) })
        }
    }
}

/// What is wrong with a configuration. It names keys and never quotes a value.
#[derive(Clone, Debug)]
pub struct ConfigError {
    problems: Vec<String>,
    valid_part: Box<Config>,
}

impl ConfigError {
    /// The configuration without the keys and dictionaries that were wrong.
    pub fn into_valid_part(self) -> Config {
        *self.valid_part
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.problems.join("; "))
    }
}

impl core::error::Error for ConfigError {}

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

fn parse_dictionaries(lines: &[Value], problems: &mut Vec<String>) -> Vec<Dictionary> {
    if lines.len() > MAX_DICTIONARIES {
        problems.push(format!("`dictionaries`: expected at most {MAX_DICTIONARIES}"));
    }
    let mut dictionaries: Vec<Dictionary> = Vec::new();
    for (position, line) in lines.iter().take(MAX_DICTIONARIES).enumerate() {
        let mut report = |problem: &dyn fmt::Display| {
            problems.push(format!("`dictionaries[{position}]`: {problem}"))
        };
        match line.as_str().unwrap_or_default().parse::<Dictionary>() {
            Ok(new) if dictionaries.iter().any(|held| held.id() == new.id() && *held != new) => {
                report(&"another dictionary has the same id: train again with other samples");
            }
            Ok(new) => dictionaries.push(new),
            Err(error) => report(&error),
        }
    }
    dictionaries
}

fn check(key: &str, value: &Value) -> Result<(), String> {
    let alone = Value::Object(Map::from_iter([(key.to_string(), value.clone())]));
    let config = Config::deserialize(alone).map_err(|error| without_value(&error.to_string()))?;
    if !(1..=MAX_TOKEN_LEN).contains(&(config.max_token_bytes as usize)) {
        return Err(format!("expected 1 to {MAX_TOKEN_LEN}"));
    }
    if !(1..=MAX_CREDENTIAL_HEADERS).contains(&config.headers.len()) {
        return Err(format!("expected 1 to {MAX_CREDENTIAL_HEADERS} names"));
    }
    for (position, name) in config.credential_headers() {
        if !is_credential_header(name) {
            return Err(format!(
                "entry {position} is not the name of a header that can carry a token"
            ));
        }
        if config.headers.iter().take(position).any(|earlier| earlier.eq_ignore_ascii_case(name)) {
            return Err(format!("entry {position} repeats an earlier one"));
        }
    }
    Ok(())
}

fn is_credential_header(name: &str) -> bool {
    let mut ours = wire::PARTS.iter().chain(&[wire::PACKED, wire::OFFER]);
    (1..=128).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        && !ours.any(|ours| ours.eq_ignore_ascii_case(name))
}

/// serde quotes the value it rejects, which could be a token pasted in the wrong place.
fn without_value(message: &str) -> String {
    let expected =
        message.rsplit_once(", expected ").map_or("another value", |(_, expected)| expected);
    let expected = match expected {
        "u32" => "a whole number from 0 to 4294967295",
        "a sequence" => "a list",
        other => other,
    };
    let lead = if message.starts_with("unknown field") { "unknown key, " } else { "" };
    format!("{lead}expected {expected}")
}

fn shorten(key: &str) -> String {
    key.chars().take(32).flat_map(char::escape_default).collect()
}

const MAX_JSON_LEN: usize = 4 << 20;
