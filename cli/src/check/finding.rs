//! One line of the report.

use std::fmt::Display;

#[derive(Clone, PartialEq, Eq, Hash, serde::Serialize)]
pub(super) struct Finding {
    /// `ok`, `warning` or `error`.
    pub(super) level: &'static str,
    /// The file, and the resource or filter in it.
    pub(super) subject: String,
    pub(super) text: String,
}

impl Finding {
    pub(super) fn new(level: &'static str, subject: &str, text: impl Display) -> Self {
        Self { level, subject: subject.to_owned(), text: text.to_string() }
    }
}
