//! A decoder that can join a connection midway, which no HPACK crate does.

use std::collections::VecDeque;

use httlib_huffman::DecoderSpeed;

use super::{STATIC_TABLE, TABLE_BYTES, entry_bytes};
use crate::request::UNKNOWN;
use crate::{Header, Problem};

#[derive(Default)]
pub(crate) struct Decoder {
    /// Newest first.
    table: VecDeque<Header>,
    used: usize,
    capacity: usize,
    /// Whether the sender's table may hold entries from before the capture. An index counts from
    /// the newest entry, so those added since are still found.
    is_joined: bool,
    /// The size of the fields that it has given, for its owner to take.
    pub(crate) decoded_bytes: usize,
}

impl Decoder {
    pub(crate) fn new() -> Self {
        Self { capacity: TABLE_BYTES, ..Self::default() }
    }

    /// For a table of unknown size and content. Keeping more than the sender does is harmless.
    pub(crate) fn joined() -> Self {
        Self { capacity: JOINED_TABLE_BYTES, is_joined: true, ..Self::new() }
    }

    /// Stops keeping entries just in case the table is larger than usual.
    pub(crate) fn shed(&mut self) {
        if self.is_joined {
            self.capacity = self.capacity.min(TABLE_BYTES);
            self.evict();
            self.table.shrink_to_fit();
        }
    }

    pub(crate) fn decode(&mut self, mut block: &[u8]) -> Result<Vec<Header>, Problem> {
        let mut fields = Vec::new();
        let mut list_bytes = 0;
        while let Some(&first) = block.first() {
            let header = match first {
                0x80.. => self.entry(integer(&mut block, 7)?)?,
                0x40.. => self.literal(&mut block, 6)?,
                0x20.. => {
                    self.capacity = integer(&mut block, 5)?;
                    self.evict();
                    continue;
                }
                _ => self.literal(&mut block, 4)?,
            };
            let size = entry_bytes(&header.0, &header.1);
            if matches!(first, 0x40..0x80) {
                self.table.push_front(header.clone());
                self.used += size;
                self.evict();
            }
            list_bytes += size;
            self.decoded_bytes += size;
            if list_bytes.max(self.used) > MAX_BYTES {
                return Err(Problem::Oversized);
            }
            fields.push(header);
        }
        Ok(fields)
    }

    /// Roughly the heap that the table holds.
    pub(crate) fn memory(&self) -> usize {
        self.used + self.table.capacity() * size_of::<Header>()
    }

    fn literal(&self, block: &mut &[u8], prefix_bits: u32) -> Result<Header, Problem> {
        let name = match integer(block, prefix_bits)? {
            0 => string(block)?,
            index => self.lookup(index)?.0.to_vec(),
        };
        Ok((name, string(block)?))
    }

    fn entry(&self, index: usize) -> Result<Header, Problem> {
        self.lookup(index).map(|(name, value)| (name.to_vec(), value.to_vec()))
    }

    fn lookup(&self, index: usize) -> Result<(&[u8], &[u8]), Problem> {
        let position = index.checked_sub(1).ok_or(Problem::BadHttp)?;
        match position.checked_sub(STATIC_TABLE.len()) {
            None => Ok(STATIC_TABLE[position]),
            Some(age) => match self.table.get(age) {
                Some((name, value)) => Ok((name, value)),
                None if self.is_joined => Ok((UNKNOWN, UNKNOWN)),
                None => Err(Problem::BadHttp),
            },
        }
    }

    fn evict(&mut self) {
        while self.used > self.capacity
            && let Some((name, value)) = self.table.pop_back()
        {
            self.used -= entry_bytes(&name, &value);
        }
    }
}

fn integer(block: &mut &[u8], prefix_bits: u32) -> Result<usize, Problem> {
    let mut next = || block.split_off_first().map(|&byte| u64::from(byte)).ok_or(Problem::BadHttp);
    let mask = (1 << prefix_bits) - 1;
    let mut value = next()? & mask;
    let mut more = value == mask;
    for shift in [0, 7, 14, 21, 28] {
        if more {
            let byte = next()?;
            value += (byte & 0x7f) << shift;
            more = byte >= 0x80;
        }
    }
    usize::try_from(value).ok().filter(|_| !more).ok_or(Problem::BadHttp)
}

fn string(block: &mut &[u8]) -> Result<Vec<u8>, Problem> {
    let is_huffman = block.first().is_some_and(|&byte| byte >= 0x80);
    let length = integer(block, 7)?;
    let bytes = block.split_off(..length).ok_or(Problem::BadHttp)?;
    if !is_huffman {
        return Ok(bytes.to_vec());
    }
    let mut text = Vec::with_capacity(2 * length);
    httlib_huffman::decode(bytes, &mut text, DecoderSpeed::FiveBits).or(Err(Problem::BadHttp))?;
    Ok(text)
}

/// The limit on one decoded header list, and on what a table holds. Envoy's own is 60 KiB.
const MAX_BYTES: usize = 1 << 20;
/// The largest table that browsers and oghttp2 use.
const JOINED_TABLE_BYTES: usize = 64 << 10;

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(decoder: &mut Decoder, block: &[u8]) -> Vec<String> {
        let fields = decoder.decode(block).unwrap().into_iter();
        fields.map(|(n, v)| format!("{}: {}", n.escape_ascii(), v.escape_ascii())).collect()
    }

    #[test]
    fn decodes_the_requests_of_rfc_7541_c_4() {
        let mut decoder = Decoder::new();
        let first = b"\x82\x86\x84\x41\x8c\xf1\xe3\xc2\xe5\xf2\x3a\x6b\xa0\xab\x90\xf4\xff";
        let common = [":method: GET", ":scheme: http", ":path: /", ":authority: www.example.com"];
        assert_eq!(decode(&mut decoder, first), common);

        let second = decode(&mut decoder, b"\x82\x86\x84\xbe\x58\x86\xa8\xeb\x10\x64\x9c\xbf");
        assert_eq!(second[..4], common);
        assert_eq!(second[4], "cache-control: no-cache");
        assert_eq!(decoder.used, 110);
    }

    #[test]
    fn any_two_bytes_survive_huffman_and_none_make_it_panic() {
        for pair in (0..=u16::MAX).map(u16::to_be_bytes) {
            let mut encoded = vec![0];
            httlib_huffman::encode(&pair, &mut encoded).unwrap();
            encoded[0] = 0x7f + encoded.len() as u8;
            assert_eq!(string(&mut &encoded[..]), Ok(pair.to_vec()));
            let _ = string(&mut &[0x84, 0xff, 0xff, pair[0], pair[1]][..]);
        }
    }

    #[test]
    fn a_smaller_table_forgets_entries() {
        let mut decoder = Decoder::new();
        assert_eq!(decode(&mut decoder, b"\x40\x01a\x01b\xbe"), ["a: b", "a: b"]);
        assert_eq!(decoder.decode(b"\x20\xbe").err(), Some(Problem::BadHttp));
    }

    #[test]
    fn refuses_a_small_block_that_expands_past_the_limit() {
        let block = [&b"\x40\x01a\x7f\xe9\x06"[..], &[b'x'; 1000], &[0xbe; 2000]].concat();
        assert_eq!(Decoder::new().decode(&block).err(), Some(Problem::Oversized));
    }

    #[test]
    fn refuses_malformed_blocks() {
        for block in [&b"\x80"[..], b"\xff", b"\xff\xff\xff\xff\xff\xff\xff\x01", b"\x00\x05ab"] {
            assert_eq!(Decoder::new().decode(block).err(), Some(Problem::BadHttp));
        }
    }
}
