//! Finds a compressed token in a log's text, and restores it.

use anyhow::{Result, anyhow};
use jwt_split_core::{Config, Dictionary, Marker, RestoreError, packed, parts};
use serde_json::Value;

use crate::output;

/// `None` if `text` has no compressed token.
pub(super) fn restore(text: &str, held: &[Dictionary]) -> Option<Result<Vec<u8>>> {
    let restored = if let Some((_, rest)) = text.split_once("split1.") {
        unpack(word(rest), held)
    } else if let Some((rest, token)) = in_side_headers(text, held) {
        token.and_then(|token| as_named(token, text.split_at(text.len() - rest.len())))
    } else if names(text).next().is_some() || text.contains("split3.") {
        Err(RestoreError::UnknownName)
    } else if text.contains("Bearer split1") {
        Err(RestoreError::MissingHeader)
    } else {
        // The value of `x-jwt-packed` alone has no prefix, but its checksum gives it away.
        match unpack(text.trim(), held) {
            ours @ (Ok(_) | Err(RestoreError::UnknownDictionary(_) | RestoreError::Untaught)) => {
                ours
            }
            Err(_) => return None,
        }
    };
    Some(restored.map_err(advise))
}

type Restored = Result<Vec<u8>, RestoreError>;

/// The text from `x-jwt-packed` on, or from the three headers of `parts`, and their token.
fn in_side_headers<'a>(text: &'a str, held: &[Dictionary]) -> Option<(&'a str, Restored)> {
    if let Some(rest) = after_name(text, PACKED) {
        // Of a list, the first token that is more than a name.
        let mut entries = rest.strip_prefix("3 ").into_iter().flat_map(|list| list.split(' '));
        let listed = entries.find(|it| !it.starts_with('#')).map(|it| it.trim_start_matches('+'));
        return Some((rest, unpack(word(listed.unwrap_or(rest)), held)));
    }
    match PARTS.map(|name| after_name(text, name)) {
        [Some(rest), Some(payload), Some(signature)] => {
            let [header, signature] = [rest, signature].map(|it| word(it).as_bytes());
            let payload = json_object(payload).ok_or(RestoreError::Malformed);
            Some((rest, payload.and_then(|it| parts::join(header, it.as_bytes(), signature))))
        }
        [None, None, None] => None,
        _ => Some((text, Err(RestoreError::MissingHeader))),
    }
}

/// A log may hold other requests too, and puts the credential on either side of the side headers.
fn as_named(token: Vec<u8>, (before, after): (&str, &str)) -> Restored {
    let nearest = Vec::from_iter(names(before).last().into_iter().chain(names(after).next()));
    if nearest.iter().any(|marker| marker.names(&token)) {
        output::note("The name (split2) is this token's.");
    } else if !nearest.is_empty() {
        return Err(RestoreError::WrongName);
    }
    Ok(token)
}

fn unpack(data: &str, held: &[Dictionary]) -> Restored {
    let limit = Config::default().max_token_bytes as usize;
    packed::unpack(format!("split1.{data}").as_bytes(), held, limit.max(data.len() * 64))
}

/// The markers that name a token.
fn names(text: &str) -> impl Iterator<Item = Marker<'_>> {
    let is_outside = |c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c);
    let words = text.split("%20").flat_map(move |it| it.split(is_outside));
    let markers = words.filter_map(|word| Marker::parse(word.as_bytes()));
    markers.filter(|marker| matches!(marker, Marker::Named([_, ..])))
}

fn advise(error: RestoreError) -> anyhow::Error {
    match error {
        RestoreError::UnknownDictionary(id) => {
            anyhow!("this was compressed with dictionary {id:08x}; give that one with --dictionary")
        }
        RestoreError::Untaught => anyhow!(
            "this was compressed with a dictionary that the caller learned (`learn`), which only \
             the two proxies hold. Take the token from either application, or give the line that its \
             `x-jwt-split-offer: learn` headers spell with --dictionary"
        ),
        RestoreError::MissingHeader => anyhow!("the token is in other headers; include {SIDES}"),
        RestoreError::UnknownName => anyhow!(
            "this is only a token's name, and holds no token. If the request had {SIDES}, include \
             them. If not, it was a reference: the token crossed earlier on the same connection"
        ),
        RestoreError::WrongName => anyhow!(
            "the name (split2) is not that of the token in the other headers, so the ingress \
             filter would refuse it; copy whole values, from one request"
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

pub(super) fn is_wire(character: char) -> bool {
    character.is_ascii_graphic() && !"\"'`,()[]{}<>|\\".contains(character)
}

/// The JSON value that `text` starts with, spelt as it is.
fn json_object(text: &str) -> Option<&str> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    values.next()?.ok()?;
    Some(&text[..values.byte_offset()])
}

const PACKED: &str = "x-jwt-packed";
const PARTS: [&str; 3] = ["x-jwt-header", "x-jwt-payload", "x-jwt-sig"];
const SIDES: &str = "x-jwt-packed, or all of x-jwt-header, x-jwt-payload and x-jwt-sig";
