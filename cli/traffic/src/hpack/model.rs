//! Counts the bytes that Envoy's HPACK encoders would send, without producing them.

use std::collections::{HashMap, VecDeque};
use std::hash::BuildHasher;

use foldhash::{fast, quality};
use httlib_huffman::encoder::table::ENCODE_TABLE;

use super::dynamic_table::entry_bytes;
use super::static_table::STATIC_TABLE;

/// Envoy's HTTP/2 codecs, which differ in what they put in the dynamic table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    /// Never indexes `authorization`, nor a field larger than three quarters of the table.
    Nghttp2,
    /// Indexes every regular field, even one that empties the table.
    Oghttp2,
}

/// A header, measured once for any number of [`Encoder`]s.
#[derive(Clone, Copy)]
pub struct Field {
    name_hash: u64,
    hash: u64,
    name_bytes: u32,
    value_bytes: u32,
    entry_bytes: u32,
    static_name: Option<u8>,
    static_match: bool,
    nghttp2_indexes: bool,
    oghttp2_indexes: bool,
}

impl Field {
    /// Measures a header. `name` is in lower case.
    pub fn new(name: &[u8], value: &[u8]) -> Self {
        let hasher = quality::FixedState::default();
        let static_name = STATIC_TABLE.iter().position(|entry| entry.0 == name);
        let short_cookie = name == b"cookie" && value.len() < 20;
        Self {
            name_hash: hasher.hash_one(name),
            hash: hasher.hash_one((name, value)),
            name_bytes: string_bytes(name) as u32,
            value_bytes: string_bytes(value) as u32,
            entry_bytes: entry_bytes(name, value) as u32,
            static_name: static_name.map(|position| position as u8 + 1),
            static_match: static_name.is_some_and(|at| STATIC_TABLE[at..].contains(&(name, value))),
            nghttp2_indexes: !short_cookie && !NGHTTP2_UNINDEXED.contains(&name),
            oghttp2_indexes: !name.starts_with(b":") || name == b":authority",
        }
    }
}

/// What sending one field took.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sent {
    /// Its bytes in the header block.
    pub bytes: usize,
    /// Whether name and value went as one index.
    pub hit: bool,
    /// The table bytes that it pushed out.
    pub evicted_bytes: usize,
}

/// The sending side of one connection.
pub struct Encoder {
    codec: Codec,
    capacity: usize,
    used: usize,
    /// Oldest first.
    table: VecDeque<Entry>,
    /// For the hash of each name and each field in the table, the number of its newest insertion.
    newest: HashMap<u64, usize, fast::FixedState>,
    insertions: usize,
}

impl Encoder {
    /// A new connection whose peers agree on a table of `table_bytes`.
    pub fn new(codec: Codec, table_bytes: usize) -> Self {
        let capacity = match codec {
            Codec::Nghttp2 => table_bytes,
            Codec::Oghttp2 => table_bytes.min(OGHTTP2_MAX_TABLE_BYTES),
        };
        let (table, newest) = Default::default();
        Self { codec, capacity, used: 0, table, newest, insertions: 0 }
    }

    /// Sends the next field of a header block.
    pub fn send(&mut self, field: &Field) -> Sent {
        let (static_name, entry_bytes) = (field.static_name.map(usize::from), field.entry_bytes);
        let found = if field.static_match { static_name } else { self.index(field.hash) };
        if let Some(index) = found {
            return Sent { bytes: integer_bytes(index, 7), hit: true, evicted_bytes: 0 };
        }

        let indexed = match self.codec {
            Codec::Nghttp2 => {
                field.nghttp2_indexes && entry_bytes as usize <= self.capacity * 3 / 4
            }
            Codec::Oghttp2 => field.oghttp2_indexes,
        };
        let name_bytes = match static_name.or_else(|| self.index(field.name_hash)) {
            Some(index) => integer_bytes(index, if indexed { 6 } else { 4 }),
            None => 1 + field.name_bytes as usize,
        };
        let evicted_bytes = if indexed { self.insert(field) } else { 0 };
        Sent { bytes: name_bytes + field.value_bytes as usize, hit: false, evicted_bytes }
    }

    /// Roughly the memory that it takes.
    pub fn memory(&self) -> usize {
        size_of::<Self>()
            + self.table.capacity() * size_of::<Entry>()
            + self.newest.capacity() * size_of::<(u64, usize)>() * 5 / 4
    }

    fn index(&self, hash: u64) -> Option<usize> {
        self.newest.get(&hash).map(|number| STATIC_TABLE.len() + self.insertions - number)
    }

    fn insert(&mut self, field: &Field) -> usize {
        let hashes = [field.name_hash, field.hash];
        self.newest.extend(hashes.map(|hash| (hash, self.insertions)));
        self.table.push_back(Entry { hashes, bytes: field.entry_bytes as usize });
        self.insertions += 1;
        self.used += field.entry_bytes as usize;

        let before = self.used;
        while self.used > self.capacity
            && let Some(oldest) = self.table.pop_front()
        {
            let number = self.insertions - self.table.len() - 1;
            self.used -= oldest.bytes;
            for hash in oldest.hashes {
                if self.newest.get(&hash) == Some(&number) {
                    self.newest.remove(&hash);
                }
            }
        }
        before - self.used
    }
}

struct Entry {
    hashes: [u64; 2],
    bytes: usize,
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

const OGHTTP2_MAX_TABLE_BYTES: usize = 65536;

const NGHTTP2_UNINDEXED: [&[u8]; 9] = [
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

    fn twice(codec: Codec, name: &str, length: usize) -> [Sent; 2] {
        let mut encoder = Encoder::new(codec, 4096);
        let field = Field::new(name.as_bytes(), &vec![b'x'; length]);
        [encoder.send(&field), encoder.send(&field)]
    }

    #[test]
    fn counts_the_requests_of_rfc_7541_c_4() {
        let mut encoder = Encoder::new(Codec::Nghttp2, 4096);
        let mut block = |path: &str, scheme: &str, extra: Option<(&str, &str)>| -> usize {
            let pseudo = [(":method", "GET"), (":scheme", scheme), (":path", path)];
            let fields = pseudo.into_iter().chain([(":authority", "www.example.com")]).chain(extra);
            fields.map(|(n, v)| encoder.send(&Field::new(n.as_bytes(), v.as_bytes())).bytes).sum()
        };
        assert_eq!(block("/", "http", None), 17);
        assert_eq!(block("/", "http", Some(("cache-control", "no-cache"))), 12);
        assert_eq!(block("/index.html", "https", Some(("custom-key", "custom-value"))), 24);
    }

    #[test]
    fn only_oghttp2_indexes_authorization_and_large_fields() {
        for (name, length) in [("authorization", 100), ("x-large", 3100)] {
            assert!(!twice(Codec::Nghttp2, name, length)[1].hit);
            assert!(twice(Codec::Oghttp2, name, length)[1].hit);
        }
    }

    #[test]
    fn a_field_larger_than_the_table_empties_it_under_oghttp2() {
        for (codec, survives) in [(Codec::Nghttp2, true), (Codec::Oghttp2, false)] {
            let mut encoder = Encoder::new(codec, 4096);
            let small = Field::new(b"te", b"trailers");
            encoder.send(&small);
            encoder.send(&Field::new(b"x-large", &[b'x'; 5000]));
            assert_eq!(encoder.send(&small).hit, survives);
        }
    }

    #[test]
    fn integers_grow_at_the_prefix_and_every_seven_bits() {
        let lengths = [126, 127, 254, 255, 16510, 16511].map(|value| integer_bytes(value, 7));
        assert_eq!(lengths, [1, 2, 2, 3, 3, 4]);
    }
}
