//! Just enough JSON to tell values from what lies between them. Any bytes are accepted.

use alloc::vec::Vec;

/// A stretch of text: a value (a string's without its quotes), or all that lies between two.
pub(super) enum Span<'a> {
    Structure(&'a [u8]),
    Value { claim: &'a [u8], text: &'a [u8] },
}

pub(super) fn spans(text: &[u8]) -> Vec<Span<'_>> {
    let slice = |start, end| text.get(start..end).unwrap_or_default();
    let (mut spans, mut claim) = (Vec::new(), [].as_slice());
    let (mut position, mut structure_start) = (0, 0);
    while let Some(rest @ [first, after_first @ ..]) = text.get(position..) {
        let (start, len) = match first {
            b'"' => (position + 1, string_len(after_first)),
            _ => (
                position,
                rest.iter()
                    .take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte))
                    .count(),
            ),
        };
        let value = slice(start, start + len);
        position = if *first == b'"' { start + len + 1 } else { start + len.max(1) };

        if slice(position, text.len()).trim_ascii_start().starts_with(b":") {
            claim = value;
        } else if !value.is_empty() {
            spans.push(Span::Structure(slice(structure_start, start)));
            spans.push(Span::Value { claim, text: value });
            structure_start = start + len;
        }
    }
    spans.push(Span::Structure(slice(structure_start, text.len())));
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
