//! Tells what a piece of text is, with whatever a log or a terminal put around it.

use anyhow::anyhow;
use jwt_split_core::{Config, Dictionary, JoinError, packed, parts};
use jwt_split_traffic::Reader;
use serde_json::Value;

use crate::failure::{Exit, OrExit, Result};
use crate::{dictionaries, output};

pub(super) enum Pasted {
    /// The value of a credential header.
    Token(Vec<u8>),
    /// The token that a wire form stood for.
    Rejoined(Vec<u8>),
    Dictionaries(Vec<Dictionary>),
}

impl Pasted {
    pub(super) fn parse(text: &str, dictionaries: &[Dictionary]) -> Result<Self> {
        // JSON logs escape the quotes of a payload, and may escape `/` and `&` in packed data.
        let unescaped = serde_json::from_str(text).ok().map(|json| header_lines("", &json));
        let text = unescaped.as_deref().unwrap_or(text);

        if let Some(rejoined) = rejoin(text, dictionaries) {
            return rejoined.map(Self::Rejoined).map_err(advise).or_exit(Exit::Input);
        }
        if let Some(found) = dictionaries::find(text) {
            return found.map(Self::Dictionaries).or_exit(Exit::Input);
        }
        let (mut first, mut others) = (None, 0);
        let read = Reader::default().read(text.as_bytes(), |request| {
            let Some(credential) = request.credential else { return };
            others += u64::from(*first.get_or_insert_with(|| credential.clone()) != credential);
        });
        read.or_exit(Exit::Input)?;
        if others > 0 {
            let others = output::count(others, "other");
            output::note(format_args!("warning: showing the first token and not the {others}."));
        }
        first.map(Self::Token).ok_or_else(|| {
            Exit::Input.because(
                "found no JWT (eyJ...), wire form (split1..., x-jwt-packed or the three x-jwt \
                 headers) or dictionary (dict1...)",
            )
        })
    }
}

/// Whether an argument is more likely the text itself than a mistyped file name.
pub(super) fn looks_pasted(argument: &str) -> bool {
    argument.len() > 255
        || ["ey", "split1", "x-jwt-", "dict1."].iter().any(|start| {
            argument.split(|c| !is_wire(c)).any(|word| word.starts_with(start) && word.len() > 12)
        })
}

/// `None` if `text` has no wire form.
fn rejoin(text: &str, held: &[Dictionary]) -> Option<std::result::Result<Vec<u8>, JoinError>> {
    let unpack = |data: &str| {
        let limit = Config::default().max_token_bytes as usize;
        packed::unpack(format!("split1.{data}").as_bytes(), held, limit.max(data.len() * 64))
    };
    if let Some((_, rest)) = text.split_once("split1.") {
        return Some(unpack(word(rest)));
    }
    if let Some(rest) = after_name(text, "x-jwt-packed") {
        return Some(unpack(word(rest)));
    }
    match ["x-jwt-header", "x-jwt-payload", "x-jwt-sig"].map(|name| after_name(text, name)) {
        [Some(header), Some(payload), Some(signature)] => {
            Some(json_object(payload).ok_or(JoinError::Malformed).and_then(|payload| {
                parts::join(word(header).as_bytes(), payload.as_bytes(), word(signature).as_bytes())
            }))
        }
        [None, None, None] if !text.contains("Bearer split1") => {
            // The value of `x-jwt-packed` alone has no prefix, but its checksum gives it away.
            Some(unpack(text.trim()))
                .filter(|result| matches!(result, Ok(_) | Err(JoinError::UnknownDictionary(_))))
        }
        _ => Some(Err(JoinError::MissingHeader)),
    }
}

fn advise(error: JoinError) -> anyhow::Error {
    match error {
        JoinError::UnknownDictionary(id) => {
            anyhow!("this was packed with dictionary {id:08x}; give that one with --dictionary")
        }
        JoinError::MissingHeader => anyhow!(
            "the token is in other headers; include x-jwt-packed, or all of x-jwt-header, \
             x-jwt-payload and x-jwt-sig"
        ),
        other => anyhow!("{other}; copy the whole value, which logs often shorten"),
    }
}

/// What follows a header's name and its separator: `name: `, `name=`, or Envoy's `'name', '`.
fn after_name<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let rest = &text[text.to_ascii_lowercase().find(name)? + name.len()..];
    let rest = rest.trim_start_matches(['"', '\'']);
    let rest = rest.strip_prefix([':', '=', ',']).unwrap_or(rest);
    Some(rest.trim_start().trim_start_matches(['"', '\'']))
}

fn word(text: &str) -> &str {
    text.split(|c| !is_wire(c)).next().unwrap_or(text)
}

fn is_wire(character: char) -> bool {
    character.is_ascii_graphic() && !"\"'`,()[]{}<>|\\".contains(character)
}

/// The JSON value that `text` starts with, spelt as it is.
fn json_object(text: &str) -> Option<&str> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    values.next()?.ok()?;
    Some(&text[..values.byte_offset()])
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
