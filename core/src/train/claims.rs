//! Just enough JSON to tell values from what lies between them. Any bytes are accepted.

use alloc::vec::Vec;
use core::{iter, ops::Range};

use super::sample::Sample;

/// A string, a number, a literal, or any other one byte.
pub(super) struct Word {
    pub(super) first: u8,
    /// A string's is inside its quotes, and that of another byte is empty.
    pub(super) place: Range<usize>,
    /// Whether a colon follows.
    pub(super) is_name: bool,
}

impl Word {
    pub(super) fn of<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        text.get(self.place.clone()).unwrap_or_default()
    }
}

pub(super) fn words(text: &[u8]) -> impl Iterator<Item = Word> {
    let mut position = 0;
    iter::from_fn(move || {
        let rest @ [first, after_first @ ..] = text.get(position..)? else { return None };
        let is_bare = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        let (start, len) = match first {
            b'"' => (position + 1, string_len(after_first)),
            _ => (position, rest.iter().take_while(is_bare).count()),
        };
        position = if *first == b'"' { start + len + 1 } else { start + len.max(1) };
        let is_name = text.get(position..).unwrap_or_default().trim_ascii_start().starts_with(b":");
        Some(Word { first: *first, place: start..start + len, is_name })
    })
}

/// A stretch of text: a value (a string's without its quotes), or all that lies between two.
pub(super) enum Span<'a> {
    Structure(&'a [u8]),
    Value { claim: &'a [u8], text: &'a [u8] },
}

/// Hidden text is in none, and cuts the one around it in two.
pub(super) fn spans(sample: &Sample) -> Vec<Span<'_>> {
    let (mut spans, mut claim, mut structure_start) = (Vec::new(), [].as_slice(), 0);
    for word in words(&sample.text) {
        if word.is_name {
            claim = word.of(&sample.text);
        } else if !word.place.is_empty() {
            spans.extend(sample.shown(structure_start..word.place.start).map(Span::Structure));
            structure_start = word.place.end;
            spans.extend(sample.shown(word.place).map(|text| Span::Value { claim, text }));
        }
    }
    spans.extend(sample.shown(structure_start..sample.text.len()).map(Span::Structure));
    spans
}

/// The name of the last claim that starts in `phrase`.
pub(super) fn last_claim(phrase: &[u8]) -> Option<&[u8]> {
    let name_end = memchr::memrchr_iter(b':', phrase)
        .find_map(|colon| phrase.get(..colon)?.trim_ascii_end().strip_suffix(b"\""))?;
    name_end.rsplit(|&byte| byte == b'"').next()
}

fn string_len(text: &[u8]) -> usize {
    let mut escaped = false;
    let is_inside = |&&byte: &&u8| {
        let inside = escaped || byte != b'"';
        escaped = !escaped && byte == b'\\';
        inside
    };
    text.iter().take_while(is_inside).count()
}
