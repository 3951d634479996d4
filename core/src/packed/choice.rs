//! Picks the dictionary for a token. However many there are, at most two read the whole of it.

use alloc::vec::Vec;
use core::cmp::Reverse;

use super::frame::{Decoded, halves};
use crate::codec::{bits::BitWriter, encode::Fit};
use crate::{dictionary::Dictionary, jws::strings_of};

/// The frame from the likeliest dictionary if that fits well, or else the shorter of two. A
/// single one of `others` is likelier than the `last`.
pub(crate) fn best_frame(token: &Decoded, last: &Dictionary, others: &[&Dictionary]) -> Vec<u8> {
    let _limit = token.work_limit(others.len() + 1);
    let (text, mut rest) = (token.text(), [others, &[last]].concat());
    let likeliest = rest.remove(if others.len() > 1 { most_familiar(&rest, text) } else { 0 });
    if text.len() > LONGEST_READ_TWICE {
        return token.to_frame(chosen_by_trial(start_of(text, TRIAL_LEN), likeliest, &rest)).0;
    }
    let (frame, fit) = token.to_frame(likeliest);
    let other = (!fit.is_good()).then(|| Some(token.to_frame(runner_up(&rest, text)?).0));
    other.flatten().filter(|other| other.len() < frame.len()).unwrap_or(frame)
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
    let first_claims = start_of(halves(text).map_or(text, |(_, claims)| claims), FIRST_CLAIMS_LEN);
    match others {
        [only] => Some(only),
        _ => others.iter().copied().min_by_key(|dictionary| try_out(dictionary, first_claims).0),
    }
}

/// Its position: the first, among equals.
fn most_familiar(dictionaries: &[&Dictionary], text: &[u8]) -> usize {
    let issuer = strings_of(text, b"iss").next().map(|name| start_of(name, LONGEST_MATCH));
    let ranks = dictionaries.iter().map(|it| Reverse(familiarity(it, text, issuer)));
    ranks.zip(0..).min().map_or(0, |(_, position)| position)
}

/// Whether it knows the issuer's name, and how much of the JOSE header. Neither is enough alone:
/// tenants share keys, keys rotate, and one issuer has several kinds of token.
fn familiarity(dictionary: &Dictionary, text: &[u8], issuer: Option<&[u8]>) -> (bool, usize) {
    let phrases = &dictionary.encoder().phrases;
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
    let fit = dictionary.encoder().write_text(text, &mut bits);
    (bits.bit_len(), fit)
}

fn start_of(text: &[u8], len: usize) -> &[u8] {
    text.get(..len).unwrap_or(text)
}

/// A second pass over a longer text would let its time grow faster than its size.
const LONGEST_READ_TWICE: usize = 4096;
const TRIAL_LEN: usize = 512;
const LONGEST_MATCH: usize = 1024;
const FIRST_CLAIMS_LEN: usize = 256;
