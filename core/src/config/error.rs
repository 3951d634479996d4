//! What is wrong with a configuration.

use alloc::{boxed::Box, format, string::String, vec::Vec};
use core::fmt;

use super::Config;

/// What is wrong with a configuration. It names keys and never quotes a value.
#[derive(Clone, Debug)]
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

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.problems.0.join("; "))
    }
}

impl core::error::Error for ConfigError {}

#[derive(Clone, Debug, Default)]
pub(super) struct Problems(pub(super) Vec<String>);

impl Problems {
    pub(super) fn add(&mut self, key: &str, problem: impl fmt::Display) {
        let key: String = key.chars().take(32).flat_map(char::escape_default).collect();
        self.0.push(format!("`{key}`: {problem}"));
    }

    pub(super) fn into_result(self, config: Config) -> Result<Config, ConfigError> {
        match self.0.is_empty() {
            true => Ok(config),
            false => Err(ConfigError { problems: self, valid_part: Box::new(config) }),
        }
    }
}
