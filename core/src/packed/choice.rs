//! Picks the dictionary for a token. However many there are, at most two read the whole of it.

use alloc::vec::Vec;
use core::cmp::Reverse;

use super::frame::{Decoded, halves};
use crate::{
    Dictionary,
    codec::{bits::BitWriter, encode::write_text},
};

/// The frame from the likeliest dictionary if that fits well, or else the shorter of two.
pub(super) fn best_frame(token: &Decoded, mut dictionaries: Vec<&Dictionary>) -> Option<Vec<u8>> {
    let text = token.text();
    // Of two, the second is the built-in one.
    let likeliest = if dictionaries.len() > 2 {
        let issuer = issuer(text);
        position_of_least(&dictionaries, |dictionary| {
            Reverse(familiarity(dictionary, text, issuer))
        })
    } else {
        (!dictionaries.is_empty()).then_some(0)
    };
    let (frame, fit) = token.to_frame(dictionaries.remove(likeliest?));
    if fit.is_good() {
        return Some(frame);
    }
    let runner_up = match dictionaries.len() {
        0 | 1 => Some(0),
        _ => position_of_least(&dictionaries, |dictionary| bits_of_first_claims(dictionary, text)),
    };
    let other = runner_up.and_then(|position| dictionaries.get(position));
    let other = other.map(|dictionary| token.to_frame(dictionary).0);
    Some(other.filter(|other| other.len() < frame.len()).unwrap_or(frame))
}

/// Whether it knows the issuer's name, and how much of the JOSE header. Neither is enough alone:
/// tenants share keys, keys rotate, and one issuer has several kinds of token.
fn familiarity(dictionary: &Dictionary, text: &[u8], issuer: Option<&[u8]>) -> (bool, usize) {
    let phrases = &dictionary.codebook().phrases;
    let known_len = |text: &[u8]| {
        let phrase = phrases.longest(start_of(text, LONGEST_MATCH), &mut 0);
        phrase.filter(|&(id, _)| phrases.is_trained(id)).map_or(0, |(_, len)| len)
    };
    // A built-in phrase ends with the scheme, so a dictionary may hold the name without it.
    let knows_issuer = issuer.is_some_and(|name| {
        let mut spellings = name.strip_prefix(b"https://").into_iter().chain([name]);
        spellings.any(|name| known_len(name) == name.len())
    });
    (knows_issuer, known_len(text))
}

fn issuer(text: &[u8]) -> Option<&[u8]> {
    const NAME: &[u8] = b"\"iss\"";
    let after_name = text.get(memchr::memmem::find(text, NAME)? + NAME.len()..)?;
    start_of(after_name, LONGEST_MATCH).split(|&byte| byte == b'"').nth(1)
}

fn bits_of_first_claims(dictionary: &Dictionary, text: &[u8]) -> usize {
    let payload = halves(text).map_or(text, |(_, payload)| payload);
    let mut bits = BitWriter::with_capacity(FIRST_CLAIMS_LEN);
    write_text(start_of(payload, FIRST_CLAIMS_LEN), dictionary.codebook(), &mut bits);
    bits.bit_len()
}

/// The first, among equals.
fn position_of_least<K: Ord>(
    dictionaries: &[&Dictionary],
    key: impl Fn(&Dictionary) -> K,
) -> Option<usize> {
    let least = dictionaries.iter().enumerate().min_by_key(|(_, dictionary)| key(dictionary));
    least.map(|(position, _)| position)
}

fn start_of(text: &[u8], len: usize) -> &[u8] {
    text.get(..len).unwrap_or(text)
}

const LONGEST_MATCH: usize = 1024;
const FIRST_CLAIMS_LEN: usize = 256;
