//! Tells what a piece of text is, with whatever a log or a terminal put around it.

use jwt_split_core::Dictionary;
use jwt_split_traffic::Reader;
use serde_json::Value;

use super::compressed::{self, is_wire};
use crate::dictionaries::Held;
use crate::failure::{Exit, OrExit, Result};
use crate::output;

pub(super) enum Pasted {
    /// The value of a credential header.
    Token(Vec<u8>),
    Restored(Vec<u8>),
    Dictionaries(Held),
}

impl Pasted {
    pub(super) fn parse(source: &str, dictionaries: &[Dictionary]) -> Result<Self> {
        // JSON logs escape the quotes of a payload, and may escape `/` and `&` in packed data.
        let unescaped = serde_json::from_str(source).ok().map(|json| header_lines("", &json));
        let text = unescaped.as_deref().unwrap_or(source);

        if let Some(restored) = compressed::restore(text, dictionaries) {
            return restored.map(Self::Restored).or_exit(Exit::Input);
        }
        if let Some(found) = Held::find(text, source) {
            return found.map(Self::Dictionaries).or_exit(Exit::Input);
        }
        let (mut first, mut others) = (None, 0);
        let read = Reader::default().read(text.as_bytes(), |request| {
            let in_cookie = request.cookie_tokens.first().map(Vec::as_slice);
            let Some(credential) = request.credential().or(in_cookie) else { return };
            others += u64::from(*first.get_or_insert_with(|| credential.to_vec()) != credential);
        });
        read.or_exit(Exit::Input)?;
        if others > 0 {
            let others = output::count(others, "other");
            output::note(format_args!("warning: showing the first token and not the {others}."));
        }
        first.map(Self::Token).ok_or_else(|| Exit::Input.because(NOTHING))
    }
}

/// Whether an argument is more likely the text itself than a mistyped file name.
pub(super) fn looks_pasted(argument: &str) -> bool {
    argument.len() > 255
        || ["ey", "split1", "split2", "x-jwt-", "dict1."].iter().any(|start| {
            argument.split(|c| !is_wire(c)).any(|word| word.starts_with(start) && word.len() > 12)
        })
}

/// A `name: value` line for each string in `json`.
fn header_lines(name: &str, json: &Value) -> String {
    match json {
        Value::String(value) => format!("{name}: {value}\n"),
        Value::Array(items) => items.iter().map(|item| header_lines(name, item)).collect(),
        Value::Object(members) => members.iter().map(|(k, v)| header_lines(k, v)).collect(),
        _ => String::new(),
    }
}

const NOTHING: &str = "found no JWT (eyJ...), compressed token (split1..., split2..., x-jwt-packed \
    or the three x-jwt headers) or dictionary (dict1...)";
