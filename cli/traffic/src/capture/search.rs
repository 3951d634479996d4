//! Finds where a head may begin, in a stream that was joined midway. The parser has the last word.

use super::exchanges::Exchanges;
use super::http1::{Http1, METHODS};
use super::http2::{self, Http2, PREFACE};
use super::parser::{Event, Parser, Step};

#[derive(Default)]
pub(super) struct Search {
    /// The latest bytes.
    seen: Vec<u8>,
}

impl Parser for Search {
    /// Takes from `bytes` until they look like the beginning of a head, and hands that on.
    fn step(&mut self, bytes: &mut &[u8], _: &mut Exchanges, _: bool) -> Step {
        while let Some(&byte) = bytes.split_off_first() {
            if self.seen.len() == 2 * MAX_LINE_BYTES {
                self.seen.drain(..MAX_LINE_BYTES);
            }
            self.seen.push(byte);
            let line = if byte == b'\n' { first_line(&self.seen) } else { None };
            if let Some(line) = line {
                return Ok(Some(Event::Switch(Box::new(Http1::after(line.to_vec())))));
            }
            if let Some(header) = self.seen.last_chunk().filter(|&header| http2::may_open(header)) {
                return Ok(Some(Event::Switch(Box::new(Http2::joined(header)))));
            }
        }
        Ok(None)
    }

    fn skip(&mut self, _: u64) -> bool {
        false
    }

    fn memory(&self) -> usize {
        self.seen.capacity()
    }
}

/// The request line or status line that `seen` ends with. The body before it may have no line end.
fn first_line(seen: &[u8]) -> Option<&[u8]> {
    let preface = &PREFACE[.."PRI * HTTP/2.0\r\n".len()];
    if seen.ends_with(preface) {
        return Some(preface);
    }
    let text = seen.strip_suffix(b"\r\n")?;
    let line_start = memchr::memrchr(b'\n', text).map_or(0, |end| end + 1);
    let line = &text[line_start..];
    let start = match line.strip_suffix(b" HTTP/1.1").or(line.strip_suffix(b" HTTP/1.0")) {
        Some(start) => {
            let before_target = &start[..=memchr::memrchr(b' ', start)?];
            METHODS.iter().find_map(|method| before_target.strip_suffix(method.as_bytes()))?.len()
        }
        None => memchr::memmem::rfind(line, b"HTTP/1.")?,
    };
    Some(&seen[line_start + start..])
}

/// Most servers refuse a longer request line.
const MAX_LINE_BYTES: usize = 8 << 10;
