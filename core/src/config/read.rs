//! Reads a configuration key by key, so that an error names its key and spares the others.

use alloc::{boxed::Box, format, string::String};

use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value};
use thiserror::Error;

use super::keys::{Config, EVERY_HEADER, MAX_CREDENTIAL_HEADERS};
use super::setting::{Problems, usable};
use crate::wire::header::{OFFER, PACKED, PARTS};

/// What is wrong with a configuration. It names keys and never quotes a value.
#[derive(Clone, Debug, Error)]
#[error("{}", problems.0.join("; "))]
pub struct ConfigError {
    problems: Problems,
    valid_part: Box<Config>,
}

impl ConfigError {
    /// The configuration without the keys and dictionaries that were wrong.
    pub fn into_valid_part(self) -> Config {
        *self.valid_part
    }
}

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
        match parse_object(json) {
            Ok(object) => Self::from_object(&object),
            Err(problem) => Self::default().checked(Problems([problem].into())),
        }
    }

    /// Checks a configuration whose fields were set by hand, and puts header names in lower case.
    ///
    /// ```
    /// let mut config = jwt_split_core::Config::default();
    /// config.max_token_bytes = u32::MAX;
    /// let error = config.validated().unwrap_err();
    /// assert_eq!(error.to_string(), "`max_token_bytes`: expected 1 to 1048576");
    /// ```
    pub fn validated(self) -> Result<Self, ConfigError> {
        self.checked(Problems::default())
    }

    fn from_object(object: &Map<String, Value>) -> Result<Self, ConfigError> {
        let (mut config, mut problems) = (Self::default(), Problems::default());
        for (key, value) in object {
            if !config.set(key, value, &mut problems) {
                let keys = Self::KEYS.join("`, `");
                problems.add(key, format_args!("unknown key, expected one of `{keys}`"));
            }
        }
        config.checked(problems)
    }

    fn checked(mut self, mut problems: Problems) -> Result<Self, ConfigError> {
        self.reset_numbers_out_of_range(&mut problems);
        self.headers.iter_mut().for_each(|name| name.make_ascii_lowercase());
        if let Err(problem) = check_headers(&self.headers) {
            problems.add("headers", problem);
            self.headers = Self::default().headers;
        }
        for (key, list) in [
            ("dictionaries", &mut self.dictionaries),
            ("retired_dictionaries", &mut self.retired_dictionaries),
        ] {
            *list = usable(key, list.drain(..).map(Ok), &mut problems);
        }
        // The retired one stays, since callers may still be packing with it.
        self.dictionaries.retain(|active| {
            let id = active.id();
            let is_retired = self.retired_dictionaries.iter().any(|retired| retired.id() == id);
            if is_retired {
                let problem = "is in `retired_dictionaries` too: keep it in one list";
                problems.add("dictionaries", format_args!("{id:08x} {problem}"));
            }
            !is_retired
        });
        match problems.0.is_empty() {
            true => Ok(self),
            false => Err(ConfigError { problems, valid_part: Box::new(self) }),
        }
    }
}

impl<'de> Deserialize<'de> for Config {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_object(&Map::deserialize(deserializer)?).map_err(de::Error::custom)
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

fn check_headers(names: &[String]) -> Result<(), String> {
    if !(1..=MAX_CREDENTIAL_HEADERS).contains(&names.len()) {
        return Err(format!("expected 1 to {MAX_CREDENTIAL_HEADERS} names"));
    }
    for (position, name) in names.iter().enumerate() {
        let problem = match can_carry_token(name) {
            false => "is not the name of a header that can carry a token",
            true if names.iter().take(position).any(|it| it == name) => "repeats an earlier one",
            true => continue,
        };
        return Err(format!("entry {position} {problem}"));
    }
    Ok(())
}

fn can_carry_token(name: &str) -> bool {
    name == EVERY_HEADER
        || (1..=128).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
            && !PARTS.iter().chain(&[PACKED, OFFER]).any(|ours| *ours == name)
}

const MAX_JSON_LEN: usize = 4 << 20;
