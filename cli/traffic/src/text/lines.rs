//! Lines of bounded length, in any of the encodings and line endings that editors write.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use super::document::MAX_DOCUMENT_BYTES;
use crate::Error;

/// The encoding of a text that begins with `start`, or `None` for UTF-8 and its relatives.
pub(crate) fn encoding(start: &[u8]) -> Result<Option<&'static Encoding>, Error> {
    let zeros = |offset| start.iter().skip(offset).step_by(2).filter(|&&byte| byte == 0).count();
    let (even, odd, most) = (zeros(0), zeros(1), start.len() / 4);
    let controls = start.iter().filter(|byte| matches!(byte, 0..=8 | 14..=26 | 28..=31)).count();
    match Encoding::for_bom(start) {
        _ if even > most && odd > 0 && odd >= most => Err(Error::Binary),
        Some((encoding, _)) => Ok(Some(encoding)),
        None if odd > most => Ok(Some(UTF_16LE)),
        None if even > most => Ok(Some(UTF_16BE)),
        None if controls > start.len() / 32 + 1 => Err(Error::Binary),
        None => Ok(None),
    }
}

/// Reads a text whole, from UTF-8 or UTF-16, without its byte order mark.
pub fn read_text(input: impl Read, most_mebibytes: u64) -> Result<String, Error> {
    let (mut bytes, most) = (Vec::new(), most_mebibytes << 20);
    if input.take(most + 1).read_to_end(&mut bytes)? as u64 > most {
        return Err(Error::LongText(most_mebibytes));
    }
    let (text, ..) = encoding(&bytes).map_err(|_| Error::NotText)?.unwrap_or(UTF_8).decode(&bytes);
    Ok(without_colours(text).into_owned())
}

pub(super) struct Lines<'a> {
    input: BufReader<DecodeReaderBytes<&'a mut dyn Read, Vec<u8>>>,
    line: Vec<u8>,
    after_carriage_return: bool,
}

impl<'a> Lines<'a> {
    pub(super) fn new(input: &'a mut dyn Read, encoding: Option<&'static Encoding>) -> Self {
        let decoded = DecodeReaderBytesBuilder::new().encoding(encoding).build(input);
        let input = BufReader::with_capacity(64 << 10, decoded);
        Self { input, line: Vec::new(), after_carriage_return: false }
    }

    /// After an empty line, passes over any more of them at once, and tells how many.
    pub(super) fn skip_empty(&mut self) -> u64 {
        let buffer = if self.line.is_empty() { self.input.buffer() } else { &[] };
        let (mut length, mut ends) = (0, 0);
        while let Some(&byte @ (b'\n' | b'\r')) = buffer.get(length) {
            ends += u64::from(byte == b'\r' || !self.after_carriage_return);
            (length, self.after_carriage_return) = (length + 1, byte == b'\r');
        }
        self.input.consume(length);
        ends
    }

    /// The next line, which is line `number`. LF, CRLF and a lone CR each end a line.
    /// One that `is_json` may be as long as a whole document.
    pub(super) fn next(
        &mut self,
        number: u64,
        is_json: impl Fn(&[u8]) -> bool,
    ) -> Result<Option<Cow<'_, str>>, Error> {
        self.line.clear();
        if self.after_carriage_return && self.input.fill_buf()?.starts_with(b"\n") {
            self.input.consume(1);
        }
        loop {
            let buffer = self.input.fill_buf()?;
            if buffer.is_empty() && self.line.is_empty() {
                return Ok(None);
            }
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            let length = end.unwrap_or(buffer.len());
            self.line.extend_from_slice(&buffer[..length]);
            if self.line.len() > MAX_LINE_BYTES && !is_json(&self.line[..512]) {
                return Err(Error::LongLine(number));
            } else if self.line.len() > MAX_DOCUMENT_BYTES {
                return Err(Error::LongDocument(number));
            }
            self.after_carriage_return = buffer.get(length) == Some(&b'\r');
            let complete = end.is_some() || buffer.is_empty();
            self.input.consume(length + usize::from(end.is_some()));
            if complete {
                return Ok(Some(without_colours(String::from_utf8_lossy(&self.line))));
            }
        }
    }
}

/// Drops the escape sequences that `grep --color` and coloured logs put in and around tokens.
pub(super) fn without_colours(text: Cow<'_, str>) -> Cow<'_, str> {
    let Some((plain, coloured)) = text.split_once("\x1b[") else { return text };
    let rest = coloured.split("\x1b[").map(|piece| {
        let after_parameters = piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        after_parameters.strip_prefix(['m', 'K']).unwrap_or(piece)
    });
    Cow::Owned([plain].into_iter().chain(rest).collect())
}

pub(super) const MAX_LINE_BYTES: usize = 1 << 20;
