//! Picks the dictionary for a token. However many there are, at most two read the whole of it.

use alloc::vec::Vec;
use core::cmp::Reverse;

use super::frame::{Decoded, halves};
use crate::codec::bits::BitWriter;
use crate::codec::encode::{Fit, write_text};
use crate::{dictionary::Dictionary, jws::strings_of};

/// The frame from the likeliest dictionary if that fits well, or else the shorter of two.
pub(super) fn best_frame(token: &Decoded, mut dictionaries: Vec<&Dictionary>) -> Option<Vec<u8>> {
    let text = token.text();
    // Of two, the second is the built-in one.
    let likeliest = if dictionaries.len() > 2 {
        let issuer = strings_of(text, b"iss").next().map(|name| start_of(name, LONGEST_MATCH));
        position_of_least(&dictionaries, |dictionary| {
            Reverse(familiarity(dictionary, text, issuer))
        })
    } else {
        (!dictionaries.is_empty()).then_some(0)
    };
    let likeliest = dictionaries.remove(likeliest?);
    if text.len() > LONGEST_READ_TWICE {
        let chosen = chosen_by_trial(start_of(text, TRIAL_LEN), likeliest, &dictionaries);
        return Some(token.to_frame(chosen).0);
    }
    let (frame, fit) = token.to_frame(likeliest);
    if fit.is_good() {
        return Some(frame);
    }
    let other = runner_up(&dictionaries, text).map(|dictionary| token.to_frame(dictionary).0);
    Some(other.filter(|other| other.len() < frame.len()).unwrap_or(frame))
}

/// The same choice, made on the start of a text.
fn chosen_by_trial<'a>(
    trial: &[u8],
    likeliest: &'a Dictionary,
    others: &[&'a Dictionary],
) -> &'a Dictionary {
    if others.is_empty() {
        return likeliest;
    }
    let (bits, fit) = try_out(likeliest, trial);
    let other = (!fit.is_good()).then(|| runner_up(others, trial)).flatten();
    other.filter(|other| try_out(other, trial).0 < bits).unwrap_or(likeliest)
}

fn runner_up<'a>(others: &[&'a Dictionary], text: &[u8]) -> Option<&'a Dictionary> {
    let payload = halves(text).map_or(text, |(_, payload)| payload);
    let first_claims = start_of(payload, FIRST_CLAIMS_LEN);
    let position = match others.len() {
        0 | 1 => 0,
        _ => position_of_least(others, |dictionary| try_out(dictionary, first_claims).0)?,
    };
    others.get(position).copied()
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

/// The bits that a text takes, and how well the dictionary foresaw it.
fn try_out(dictionary: &Dictionary, text: &[u8]) -> (usize, Fit) {
    let mut bits = BitWriter::with_capacity(text.len());
    let fit = write_text(text, dictionary.codebook(), &mut bits);
    (bits.bit_len(), fit)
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

/// A second pass over a longer text would let its time grow faster than its size.
const LONGEST_READ_TWICE: usize = 4096;
const TRIAL_LEN: usize = 512;
const LONGEST_MATCH: usize = 1024;
const FIRST_CLAIMS_LEN: usize = 256;
