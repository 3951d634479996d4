//! One token, as training sees it.

use alloc::{string::ToString, vec::Vec};
use core::ops::Range;

use serde_json::Value;
use xxhash_rust::xxh64::xxh64;

use crate::{codec::parse::Piece, packed::frame::halves};

#[derive(Clone)]
pub(crate) struct Sample {
    pub(crate) subject: u64,
    pub(super) issuer: u64,
    pub(crate) text: Vec<u8>,
    /// For each byte of the text. Empty if all of it may be learned.
    pub(super) secrecy: Vec<Secrecy>,
}

/// Why some text must not be learned, if there is a reason.
#[derive(Clone, Copy, Default, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Secrecy {
    #[default]
    None,
    Personal,
    Excluded,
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
            subject: hash_of_first(SUBJECT_CLAIMS),
            issuer: hash_of_first(&["iss"]),
            text: text.to_vec(),
            secrecy: Vec::new(),
        }
    }

    pub(super) fn hide(&mut self, place: Range<usize>, why: Secrecy) {
        self.secrecy.resize(self.text.len(), Secrecy::None);
        let bytes = self.secrecy.get_mut(place).unwrap_or_default();
        bytes.iter_mut().for_each(|secrecy| *secrecy = why.max(*secrecy));
    }

    pub(super) fn secrecy_of(&self, Piece { start, text, .. }: Piece<'_>) -> Secrecy {
        let bytes = self.secrecy.get(start..start + text.len()).unwrap_or_default();
        bytes.iter().copied().max().unwrap_or_default()
    }

    pub(super) fn hides(&self, piece: Piece<'_>) -> bool {
        self.secrecy_of(piece) != Secrecy::None
    }

    /// The stretches of the text in `place` that are not hidden.
    pub(super) fn shown(&self, place: Range<usize>) -> impl Iterator<Item = &[u8]> {
        let mut secrecy = self.secrecy.get(place.clone()).unwrap_or_default().iter();
        let text = self.text.get(place).unwrap_or_default();
        text.split(move |_| secrecy.next() > Some(&Secrecy::None))
            .filter(|stretch| !stretch.is_empty())
    }
}

pub(super) const SUBJECT_CLAIMS: &[&str] = &[
    "sub",
    "oid",
    "uid",
    "user_id",
    "userId",
    "email",
    "upn",
    "preferred_username",
    "username",
    "client_id",
];
