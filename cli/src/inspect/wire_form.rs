//! Finds a wire form in a log's text, and rejoins it.

use anyhow::{Result, anyhow};
use jwt_split_core::{Config, Dictionary, Marker, RestoreError, packed, parts};
use serde_json::Value;

pub(super) struct Rejoined {
    pub(super) token: Vec<u8>,
    /// Whether it came with a name, which then is its own.
    pub(super) is_named: bool,
}

/// `None` if `text` has no wire form.
pub(super) fn rejoin(text: &str, held: &[Dictionary]) -> Option<Result<Rejoined>> {
    let unnamed = |token| Rejoined { token, is_named: false };
    if let Some((_, rest)) = text.split_once("split1.") {
        return Some(unpack(word(rest), held).map(unnamed).map_err(advise));
    }
    let rejoined = match SideHeaders::find(text) {
        Some(found) => found.and_then(|sides| sides.rejoin(text, held)),
        None if names(text).next().is_some() || text.contains("split3.") => {
            Err(RestoreError::UnknownName)
        }
        None if text.contains("Bearer split1") => Err(RestoreError::MissingHeader),
        // The value of `x-jwt-packed` alone has no prefix, but its checksum gives it away.
        None => Some(unpack(text.trim(), held).map(unnamed)).filter(|result| {
            matches!(
                result,
                Ok(_) | Err(RestoreError::UnknownDictionary(_) | RestoreError::Untaught)
            )
        })?,
    };
    Some(rejoined.map_err(advise))
}

struct SideHeaders<'a> {
    /// `x-jwt-packed`, or the three of `parts`.
    headers: Vec<(&'static str, &'a str)>,
    /// Where they are in the text.
    offset: usize,
}

impl<'a> SideHeaders<'a> {
    fn find(text: &'a str) -> Option<Result<Self, RestoreError>> {
        let at = |rest: &str, headers| Self { headers, offset: text.len() - rest.len() };
        if let Some(rest) = after_name(text, PACKED) {
            // Of a list, the first token that is more than a name.
            let listed = rest
                .strip_prefix("3 ")
                .and_then(|list| list.split(' ').find(|it| !it.starts_with('#')));
            let data = word(listed.map_or(rest, |entry| entry.trim_start_matches('+')));
            return Some(Ok(at(rest, vec![(PACKED, data)])));
        }
        match PARTS.map(|name| after_name(text, name)) {
            [Some(header), Some(payload), Some(signature)] => {
                Some(json_object(payload).ok_or(RestoreError::Malformed).map(|payload| {
                    let values = [word(header), payload, word(signature)];
                    at(header, PARTS.into_iter().zip(values).collect())
                }))
            }
            [None, None, None] => None,
            _ => Some(Err(RestoreError::MissingHeader)),
        }
    }

    fn rejoin(&self, text: &str, held: &[Dictionary]) -> Result<Rejoined, RestoreError> {
        let token = match self.headers[..] {
            [(_, header), (_, payload), (_, signature)] => {
                parts::join(header.as_bytes(), payload.as_bytes(), signature.as_bytes())?
            }
            _ => unpack(self.headers[0].1, held)?,
        };
        // A log may hold other requests too, and puts the credential on either side.
        let (before, after) = text.split_at(self.offset);
        let nearest: Vec<_> = names(before).last().into_iter().chain(names(after).next()).collect();
        let is_named = nearest.iter().any(|marker| marker.names(&token));
        match is_named || nearest.is_empty() {
            true => Ok(Rejoined { token, is_named }),
            false => Err(RestoreError::WrongName),
        }
    }
}

fn unpack(data: &str, held: &[Dictionary]) -> Result<Vec<u8>, RestoreError> {
    let limit = Config::default().max_token_bytes as usize;
    packed::unpack(format!("split1.{data}").as_bytes(), held, limit.max(data.len() * 64))
}

/// The markers that name a token.
fn names(text: &str) -> impl Iterator<Item = Marker<'_>> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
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
