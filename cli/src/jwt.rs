//! A JWT taken apart for people to read. The filters never parse one this way.

use std::collections::BTreeMap;
use std::ops::Range;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jwt_split_core::Trainer;
use serde_json::value::RawValue;

use crate::sums::hash;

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
        Self::parse_with(credential, Object::decode)
    }

    /// Also takes a signed token that holds something other than JSON, as the filters do.
    pub(crate) fn parse_any_payload(credential: &'a [u8]) -> Option<Self> {
        let decode = |segment: &str| Object::decode(segment).or(Some(Object::opaque(segment)));
        // With neither claims nor a signature, it was more likely cut off.
        let signed = Self::parse_with(credential, decode).filter(|jwt| !jwt.signature.is_empty());
        signed.or_else(|| Self::parse(credential))
    }

    fn parse_with(credential: &'a [u8], decode: fn(&str) -> Option<Object>) -> Option<Self> {
        let text = str::from_utf8(token(credential)).ok()?;
        let mut segments = text.splitn(3, '.');
        let header = decode(segments.next()?)?;
        let claims = decode(segments.next()?)?;
        let signature = segments.next().unwrap_or("");
        let is_base64url = |byte: u8| byte.is_ascii_alphanumeric() || b"-_=".contains(&byte);
        signature.bytes().all(is_base64url).then_some(Self { text, header, claims, signature })
    }

    /// A hash of whose token this is. Tokens that name nobody count as one subject's.
    pub(crate) fn subject(&self) -> u64 {
        hash(Trainer::SUBJECT_CLAIMS.iter().find_map(|name| self.claims.value(name)))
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
        let json = String::from_utf8(bytes(segment)?).ok()?;
        let values: BTreeMap<String, &RawValue> = serde_json::from_str(&json).ok()?;
        let place = |(name, value): (String, &RawValue)| {
            let start = value.get().as_ptr().addr() - json.as_ptr().addr();
            (name, start..start + value.get().len())
        };
        let mut members: Vec<_> = values.into_iter().map(place).collect();
        members.sort_unstable_by_key(|(_, value)| value.start);
        Some(Self { json, members })
    }

    /// Stands in for a segment that is no JSON object: its text, and no members.
    fn opaque(segment: &str) -> Self {
        let bytes = bytes(segment).unwrap_or_else(|| segment.into());
        Self { json: String::from_utf8_lossy(&bytes).into_owned(), members: Vec::new() }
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

fn bytes(segment: &str) -> Option<Vec<u8>> {
    BASE64_URL_SAFE_NO_PAD.decode(segment.trim_end_matches('=')).ok()
}
