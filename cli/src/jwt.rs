//! A JWT taken apart for people to read. The filters never parse one this way.

use std::collections::BTreeMap;
use std::ops::Range;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jwt_split_core::Trainer;
use serde_json::value::RawValue;

use crate::distinct;

pub(crate) struct Jwt<'a> {
    /// The token without its scheme.
    pub(crate) text: &'a str,
    pub(crate) header: Object,
    pub(crate) claims: Object,
    /// In base64url; empty if there is none.
    pub(crate) signature: &'a str,
}

impl<'a> Jwt<'a> {
    /// Parses a credential header's value, with or without a scheme and a signature.
    pub(crate) fn parse(credential: &'a [u8]) -> Option<Self> {
        let text = str::from_utf8(token(credential)).ok()?;
        let mut segments = text.splitn(3, '.');
        let header = Object::decode(segments.next()?)?;
        let claims = Object::decode(segments.next()?)?;
        let signature = segments.next().unwrap_or("");
        let is_base64url = |byte: u8| byte.is_ascii_alphanumeric() || b"-_=".contains(&byte);
        signature.bytes().all(is_base64url).then_some(Self { text, header, claims, signature })
    }

    /// A hash of whose token this is. Tokens that name nobody count as one subject's.
    pub(crate) fn subject(&self) -> u64 {
        distinct::hash(Trainer::SUBJECT_CLAIMS.iter().find_map(|name| self.claims.value(name)))
    }

    /// The token with all three segments, the last empty if the signature was left out.
    pub(crate) fn whole(&self) -> Vec<u8> {
        let dot = if self.text.matches('.').count() == 1 { "." } else { "" };
        [self.text, dot].concat().into_bytes()
    }
}

/// A credential header's value without its scheme.
pub(crate) fn token(credential: &[u8]) -> &[u8] {
    credential.rsplit(|&byte| byte == b' ').next().unwrap_or(credential)
}

/// A JSON object, spelt as it was.
pub(crate) struct Object {
    pub(crate) json: String,
    /// Each member's name and where its value is, in order.
    pub(crate) members: Vec<(String, Range<usize>)>,
}

impl Object {
    fn decode(segment: &str) -> Option<Self> {
        let json = BASE64_URL_SAFE_NO_PAD.decode(segment.trim_end_matches('=')).ok()?;
        let json = String::from_utf8(json).ok()?;
        let values: BTreeMap<String, &RawValue> = serde_json::from_str(&json).ok()?;
        let place = |(name, value): (String, &RawValue)| {
            let start = value.get().as_ptr().addr() - json.as_ptr().addr();
            (name, start..start + value.get().len())
        };
        let mut members: Vec<_> = values.into_iter().map(place).collect();
        members.sort_unstable_by_key(|(_, value)| value.start);
        Some(Self { json, members })
    }

    /// A member's value, if it is a string.
    pub(crate) fn string(&self, name: &str) -> Option<String> {
        serde_json::from_str(self.value(name)?).ok()
    }

    fn value(&self, name: &str) -> Option<&str> {
        let (_, value) = self.members.iter().find(|(other, _)| other == name)?;
        self.json.get(value.clone())
    }

    /// Each member's name, and the base64url characters that it takes with its punctuation.
    pub(crate) fn weights(&self) -> impl Iterator<Item = (&str, usize)> {
        self.members.iter().scan(0, |start, (name, value)| {
            let end = value.end * 4 / 3;
            Some((&**name, end - std::mem::replace(start, end)))
        })
    }
}
