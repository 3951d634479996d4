//! The rules for values, whichever way a configuration was made.

use alloc::{format, string::String, vec::Vec};

use super::{Config, ConfigError, MAX_CREDENTIAL_HEADERS, MAX_DICTIONARIES, error::Problems};
use crate::{Dictionary, wire};

impl Config {
    /// Checks a configuration whose fields were set by hand, and puts header names in lower case.
    ///
    /// ```
    /// let mut config = jwt_split_core::Config::default();
    /// config.max_token_bytes = u32::MAX;
    /// let error = config.validated().unwrap_err();
    /// assert_eq!(error.to_string(), "`max_token_bytes`: expected 1 to 1048576");
    /// ```
    pub fn validated(mut self) -> Result<Self, ConfigError> {
        let mut problems = Problems::default();
        self.drop_invalid(&mut problems);
        problems.into_result(self)
    }

    pub(super) fn drop_invalid(&mut self, problems: &mut Problems) {
        self.reset_numbers_out_of_range(problems);
        self.headers.iter_mut().for_each(|name| name.make_ascii_lowercase());
        if let Err(problem) = check_headers(&self.headers) {
            problems.add("headers", problem);
            self.headers = Self::default().headers;
        }
        for (key, list) in [
            ("dictionaries", &mut self.dictionaries),
            ("retired_dictionaries", &mut self.retired_dictionaries),
        ] {
            *list = usable(key, list.drain(..).map(Ok), problems);
        }
        // The retired one stays, since callers may still be packing with it.
        self.dictionaries.retain(|active| {
            let id = active.id();
            let is_retired = self.retired_dictionaries.iter().any(|retired| retired.id() == id);
            if is_retired {
                problems.add(
                    "dictionaries",
                    format_args!("{id:08x} is in `retired_dictionaries` too: keep it in one list"),
                );
            }
            !is_retired
        });
    }
}

/// A bad dictionary costs no good one.
pub(super) fn usable(
    key: &str,
    dictionaries: impl ExactSizeIterator<Item = Result<Dictionary, crate::DictionaryError>>,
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
                problems.add(
                    &key,
                    "another dictionary has the same id: train again with other samples",
                );
            }
            Ok(new) => usable.push(new),
            Err(error) => problems.add(&key, error),
        }
    }
    usable
}

fn check_headers(names: &[String]) -> Result<(), String> {
    if !(1..=MAX_CREDENTIAL_HEADERS).contains(&names.len()) {
        return Err(format!("expected 1 to {MAX_CREDENTIAL_HEADERS} names"));
    }
    for (position, name) in names.iter().enumerate() {
        if !can_carry_token(name) {
            return Err(format!(
                "entry {position} is not the name of a header that can carry a token"
            ));
        }
        if names.iter().take(position).any(|earlier| earlier == name) {
            return Err(format!("entry {position} repeats an earlier one"));
        }
    }
    Ok(())
}

fn can_carry_token(name: &str) -> bool {
    name == wire::EVERY_HEADER
        || (1..=128).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
            && !wire::PARTS.iter().chain(&[wire::PACKED, wire::OFFER]).any(|ours| *ours == name)
}
