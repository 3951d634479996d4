//! JSON that is spread over many lines, as `jq`, browsers and Envoy's tap filter write it.

use crate::Error;

pub(super) struct Document {
    pub(super) text: String,
    pub(super) first_line: u64,
    /// How many objects are open.
    depth: usize,
}

impl Document {
    /// An empty one, if `line` opens an object and leaves its members to the next lines.
    pub(super) fn opened_by(line: &str, first_line: u64) -> Option<Self> {
        let line = line.trim_start_matches(['[', ' ']);
        let opens = line.starts_with('{') && line.ends_with(['{', '[']);
        opens.then(|| Self { text: String::new(), first_line, depth: 0 })
    }

    /// Tells whether `line` ends it.
    pub(super) fn push(&mut self, line: &str) -> Result<bool, Error> {
        if self.text.len() + line.len() > MAX_DOCUMENT_BYTES {
            return Err(Error::LongDocument(self.first_line));
        }
        self.text.extend([line, "\n"]);
        let (mut bytes, mut is_in_string) = (line.bytes(), false);
        while let Some(byte) = bytes.next() {
            match (byte, is_in_string) {
                (b'"', _) => is_in_string = !is_in_string,
                (b'\\', true) => _ = bytes.next(),
                (b'{', false) => self.depth += 1,
                (b'}', false) => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
        }
        Ok(self.depth == 0)
    }
}

/// Without the brackets and comma that it has as an element of an array.
pub(super) fn bare(json: &str) -> &str {
    json.trim_end_matches([',', ']', ' ', '\n']).trim_start_matches(['[', '\u{1e}']).trim()
}

pub(super) const MAX_DOCUMENT_BYTES: usize = 256 << 20;
