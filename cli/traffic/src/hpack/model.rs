//! Counts the bytes that Envoy's HPACK encoder, nghttp2, would send, without producing them.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use httlib_huffman::encoder::table::ENCODE_TABLE;

use super::{STATIC_TABLE, TABLE_BYTES, entry_bytes};

/// The sending side of one connection, with a table of the usual size.
#[derive(Default)]
pub struct Encoder {
    /// Newest first.
    table: VecDeque<Entry>,
    used: usize,
}

/// Hashes stand for the text, so that many connections take little memory.
struct Entry {
    field: u64,
    name: u32,
    bytes: u32,
}

impl Encoder {
    /// Sends the next field of a header block, and gives its bytes. `name` is in lower case.
    pub fn send(&mut self, name: &[u8], value: &[u8]) -> usize {
        let (hasher, bytes) = (FixedState::default(), entry_bytes(name, value));
        let (field, name_hash) = (hasher.hash_one((name, value)), hasher.hash_one(name) as u32);
        if let Some(index) = self.index(|it| it == (name, value), |it| it.field == field) {
            return integer_bytes(index, 7);
        }
        let is_short_cookie = name == b"cookie" && value.len() < 20;
        let indexes =
            !is_short_cookie && !UNINDEXED.contains(&name) && bytes <= TABLE_BYTES * 3 / 4;
        let name_bytes = match self.index(|it| it.0 == name, |it| it.name == name_hash) {
            Some(index) => integer_bytes(index, if indexes { 6 } else { 4 }),
            None => 1 + string_bytes(name),
        };
        if indexes {
            self.table.push_front(Entry { field, name: name_hash, bytes: bytes as u32 });
            self.used += bytes;
            while self.used > TABLE_BYTES {
                self.used -= self.table.pop_back().map_or(0, |oldest| oldest.bytes as usize);
            }
        }
        name_bytes + string_bytes(value)
    }

    fn index(
        &self,
        is_static: impl Fn((&[u8], &[u8])) -> bool,
        is_dynamic: impl Fn(&Entry) -> bool,
    ) -> Option<usize> {
        let entries = STATIC_TABLE.iter().copied().map(is_static);
        Some(entries.chain(self.table.iter().map(is_dynamic)).position(|fits| fits)? + 1)
    }
}

/// The bytes of `text` as a literal: its length, then itself in Huffman code if that is shorter.
pub fn string_bytes(text: &[u8]) -> usize {
    let bits: usize = text.iter().map(|&byte| usize::from(ENCODE_TABLE[usize::from(byte)].0)).sum();
    let length = text.len().min(bits.div_ceil(8));
    integer_bytes(length, 7) + length
}

fn integer_bytes(value: usize, prefix_bits: u32) -> usize {
    match value.checked_sub((1 << prefix_bits) - 1) {
        None => 1,
        Some(rest) => 2 + (rest.max(1).ilog2() / 7) as usize,
    }
}

const UNINDEXED: [&[u8]; 9] = [
    b":path",
    b"age",
    b"authorization",
    b"content-length",
    b"etag",
    b"if-modified-since",
    b"if-none-match",
    b"location",
    b"set-cookie",
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_the_requests_of_rfc_7541_c_4() {
        let mut encoder = Encoder::default();
        let mut block = |path: &str, scheme: &str, extra: Option<(&str, &str)>| -> usize {
            let pseudo = [(":method", "GET"), (":scheme", scheme), (":path", path)];
            let fields = pseudo.into_iter().chain([(":authority", "www.example.com")]).chain(extra);
            fields.map(|(n, v)| encoder.send(n.as_bytes(), v.as_bytes())).sum()
        };
        assert_eq!(block("/", "http", None), 17);
        assert_eq!(block("/", "http", Some(("cache-control", "no-cache"))), 12);
        assert_eq!(block("/index.html", "https", Some(("custom-key", "custom-value"))), 24);
    }

    #[test]
    fn integers_grow_at_the_prefix_and_every_seven_bits() {
        let lengths = [126, 127, 254, 255, 16510, 16511].map(|value| integer_bytes(value, 7));
        assert_eq!(lengths, [1, 2, 2, 3, 3, 4]);
    }
}
