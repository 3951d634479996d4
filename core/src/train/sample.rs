//! One token, as training sees it.

use alloc::{string::ToString, vec::Vec};
use core::ops::Range;

use serde_json::Value;
use xxhash_rust::xxh64::xxh64;

use super::Trainer;
use crate::{codec::parse::Piece, packed::frame::halves};

#[derive(Clone)]
pub(crate) struct Sample {
    pub(crate) subject: u64,
    pub(super) issuer: u64,
    pub(crate) text: Vec<u8>,
    /// For each byte of the text, whether it must not be learned. Empty if none is excluded.
    pub(super) hidden: Vec<bool>,
}

impl Sample {
    pub(crate) fn new(text: &[u8]) -> Self {
        let claims = halves(text)
            .and_then(|(_, payload)| serde_json::from_slice(payload).ok())
            .unwrap_or(Value::Null);
        let hash_of_first = |names: &[&str]| {
            let value = names.iter().find_map(|name| claims.get(name));
            value.map_or(0, |value| xxh64(value.to_string().as_bytes(), 0))
        };
        Self {
            subject: hash_of_first(Trainer::SUBJECT_CLAIMS),
            issuer: hash_of_first(&["iss"]),
            text: text.to_vec(),
            hidden: Vec::new(),
        }
    }

    pub(super) fn hides(&self, Piece { start, text, .. }: Piece<'_>) -> bool {
        self.hidden.get(start..start + text.len()).is_some_and(|bytes| bytes.contains(&true))
    }

    /// The stretches of the text in `place` that are not hidden.
    pub(super) fn shown(&self, place: Range<usize>) -> impl Iterator<Item = &[u8]> {
        let mut hidden = self.hidden.get(place.clone()).unwrap_or_default().iter();
        let text = self.text.get(place).unwrap_or_default();
        text.split(move |_| hidden.next() == Some(&true)).filter(|stretch| !stretch.is_empty())
    }
}
