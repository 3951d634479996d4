//! Marks the text that training must not learn: what excluded claims hold, wherever it stands.

use alloc::{collections::BTreeSet, format, string::String, vec::Vec};
use core::ops::{Bound, Range};

use super::claims::{Word, words};
use super::{pace::pause, sample::Sample, sample::Secrecy};

pub(super) async fn hide(claims: &[String], samples: &mut [Sample]) {
    if claims.is_empty() {
        return;
    }
    let mut sought = Sought::default();
    for sample in &mut *samples {
        let found = claims.iter().filter_map(|claim| contents(&sample.text, claim));
        for word in Vec::from_iter(found.flatten()) {
            sought.add(&sample.text, &word);
            sample.hide(word.place, Secrecy::Excluded);
        }
        pause().await;
    }
    // One user's group may be another's `aud`, so each sample is searched for the values of all.
    for sample in samples {
        let places = sought.places(&sample.text.to_ascii_lowercase(), &sample.secrecy);
        places.into_iter().for_each(|place| sample.hide(place, Secrecy::Excluded));
        pause().await;
    }
}

/// The values and names inside every member whose path ends in `claim`, if there is such a member.
pub(super) fn contents(text: &[u8], claim: &str) -> Option<Vec<Word>> {
    // The names that lead here, each after a dot, and where each open object's name starts.
    let (mut path, mut starts) = (Vec::new(), Vec::new());
    let (mut found, mut claim_depth) = (None::<Vec<Word>>, None);
    for word in words(text) {
        let is_inside = claim_depth.is_some_and(|depth| starts.len() >= depth);
        match word.first {
            b'{' => starts.push(path.len()),
            b'}' => {
                path.truncate(starts.pop().unwrap_or(0));
                claim_depth = claim_depth.filter(|&depth| starts.len() >= depth);
            }
            b'"' if word.is_name && claim_depth.is_none_or(|depth| starts.len() == depth) => {
                path.truncate(starts.last().copied().unwrap_or(0));
                path.push(b'.');
                path.extend(unescaped(word.of(text)));
                let before = path.strip_suffix(claim.as_bytes()).and_then(<[u8]>::split_last);
                let is_claim = before.is_some_and(|(_, rest)| starts.contains(&rest.len()));
                claim_depth = is_claim.then_some(starts.len());
                if is_claim {
                    found.get_or_insert_default();
                }
            }
            _ if is_inside && !word.place.is_empty() => found.get_or_insert_default().push(word),
            _ => {}
        }
    }
    found
}

/// The spellings of excluded values, in lower case.
#[derive(Default)]
struct Sought(BTreeSet<Vec<u8>>);

impl Sought {
    fn add(&mut self, text: &[u8], word: &Word) {
        let (is_string, value) = (word.first == b'"', word.of(text));
        if !is_string && matches!(value, b"true" | b"false" | b"null") {
            return;
        }
        for spelling in [value.to_ascii_lowercase(), unescaped(value).to_ascii_lowercase()] {
            if spelling.len() >= SHORTEST_SOUGHT_INSIDE {
                self.0.insert(spelling);
            } else if is_string {
                self.0.insert([b"\"", &*spelling, b"\""].concat());
            }
        }
    }

    fn places(&self, text: &[u8], secrecy: &[Secrecy]) -> Vec<Range<usize>> {
        let starts = (0..text.len()).filter(|&at| secrecy.get(at) != Some(&Secrecy::Excluded));
        let place = |start| Some(start..start + self.longest_at(text.get(start..)?)?);
        starts.filter_map(place).collect()
    }

    /// The length of the longest that `text` starts with.
    fn longest_at(&self, mut text: &[u8]) -> Option<usize> {
        loop {
            let up_to_text = (Bound::Unbounded, Bound::Included(text));
            let nearest = self.0.range::<[u8], _>(up_to_text).next_back()?;
            match nearest.iter().zip(text).take_while(|(a, b)| a == b).count() {
                len if len == nearest.len() => return Some(len),
                0 => return None,
                len => text = text.get(..len)?,
            }
        }
    }
}

/// A JSON string's text, given what stands between its quotes.
fn unescaped(spelt: &[u8]) -> Vec<u8> {
    let quoted = format!("\"{}\"", String::from_utf8_lossy(spelt));
    serde_json::from_str(&quoted).map_or_else(|_| spelt.to_vec(), String::into_bytes)
}

/// A shorter value would be found by chance all over a token.
const SHORTEST_SOUGHT_INSIDE: usize = 4;
