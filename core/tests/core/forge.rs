//! Wraps any bytes in a valid checksum, written from `docs/format.md` and not from the crate.
//!
//! Without this, random input would never get past the checksum to the decoders behind it.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};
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

/// The same for a learned dictionary. The high four bits of `body` are lost.
pub fn learned_wire(line: &str, body: &[u8]) -> Vec<u8> {
    let name = u128::from_be_bytes(
        Sha256::digest(format!("jwt-split name:{line}"))[..16].try_into().unwrap(),
    );
    let (first, rest) = body.split_first().unwrap_or((&0, &[]));
    let label = 0b1000 << 68 | u128::from((name >> 32) as u64) << 4 | u128::from(first & 0xf);
    wire((name >> 96) as u32, &[&label.to_be_bytes()[7..], rest].concat())
}

/// What a dictionary's line is taught as.
pub fn name(line: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(&Sha256::digest(format!("jwt-split name:{line}"))[..12])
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

/// The line of a dictionary with these phrases, and one context that holds only an escape.
pub fn dictionary_of(phrases: &[Vec<u8>]) -> String {
    let count = |count: usize| {
        let digits = format!("{:b}", count + 8);
        "0".repeat(digits.len() - 4) + &digits
    };
    let (escape, bytes_step, end_step) = ("000000000", "1111111", "111100");
    let mut bits = [&count(1), &count(1), escape, &count(phrases.len())].concat();
    for phrase in phrases {
        bits += &[&count(1), "0", bytes_step, &count(phrase.len())].concat();
        let bytes = phrase.iter().flat_map(|byte| (0..8).rev().map(move |bit| byte >> bit & 1));
        bits.extend(bytes.map(|bit| char::from(b'0' + bit)));
        bits += end_step;
    }
    let byte = |bits: &[u8]| (0..8).fold(0, |byte, at| byte << 1 | bits.get(at).unwrap_or(&0) & 1);
    dictionary_line(&bits.as_bytes().chunks(8).map(byte).collect::<Vec<_>>())
}
