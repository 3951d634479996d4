//! Wraps any bytes in a valid checksum, written from `docs/format.md` and not from the crate.
//!
//! Without this, random input would never get past the checksum to the decoders behind it.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use xxhash_rust::xxh64::xxh64;

/// `split1.<data>` with `body` between the dictionary's id and the checksum.
pub fn wire(dictionary_id: u32, body: &[u8]) -> Vec<u8> {
    let mut frame = [&dictionary_id.to_be_bytes(), body].concat();
    frame.extend((xxh64(&frame, 0) as u16).to_be_bytes());

    let bit = |at: usize| frame.get(at / 8).map_or(0, |byte| usize::from(byte >> (7 - at % 8) & 1));
    let (mut wire, mut at) = (b"split1.".to_vec(), 0);
    while at < frame.len() * 8 {
        let next = (at..at + 7).fold(0, |value, at| value << 1 | bit(at));
        let (character, length) = match next {
            0..40 => (b"012aceiost"[next / 4], 5),
            40..92 => (b"%-./3456789=A_bdfghlmnpruB"[(next - 40) / 2], 6),
            _ => (b":CDEFGHIJKLMNOPQRSTUVWYjkqvwxyz&*;XZ"[next - 92], 7),
        };
        wire.push(character);
        at += length;
    }
    wire
}

/// A dictionary's line with `body` before the id.
pub fn dictionary_line(body: &[u8]) -> String {
    let id = (xxh64(body, 0) as u32).to_be_bytes();
    format!("dict1.{}", BASE64_URL_SAFE_NO_PAD.encode([body, &id].concat()))
}

/// The `body` of a dictionary's line.
pub fn dictionary_body(line: &str) -> Vec<u8> {
    let mut bytes = BASE64_URL_SAFE_NO_PAD.decode(&line["dict1.".len()..]).unwrap();
    bytes.truncate(bytes.len() - 4);
    bytes
}
