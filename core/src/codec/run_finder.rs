//! Tells which stretches of a text are runs of one alphabet, reading no byte more than a few times.

use super::{class::Class, step::Kind, text, work};

#[derive(Default)]
pub(super) struct RunFinder {
    /// The kind and end of the latest run, which a phrase may have cut short.
    latest: Option<(Kind, usize)>,
    /// Keeps a long hyphenated name from being rescanned at each of its words.
    not_base64_before: usize,
}

impl RunFinder {
    /// The kind and length of a run that starts at `position`, which must never go back.
    pub(super) fn at(&mut self, text: &[u8], position: usize) -> Option<(Kind, usize)> {
        if let Some((kind, end)) = self.latest
            && end > position + LONGEST_RESCAN
        {
            return Some((kind, end - position));
        }
        let (kind, len) = self.scan(text.get(position..)?, position)?;
        self.latest = Some((kind, position + len));
        Some((kind, len))
    }

    fn scan(&mut self, rest: &[u8], position: usize) -> Option<(Kind, usize)> {
        let uncoded = rest.iter().take_while(|&&byte| !text::has_code(byte)).count();
        work::count(uncoded);
        if uncoded > 0 {
            return Some((Kind::Bytes, uncoded));
        }
        let word = Class::WORD.leading(rest);
        let class = Class::common_to(word);
        let numeric = match word.len() {
            3.. if class.is(Class::DIGIT) => Some(Kind::Digits),
            6.. if class.is(Class::HEX) => Some(Kind::Hex),
            6.. if class.is(Class::UPPER_HEX) => Some(Kind::UpperHex),
            _ => None,
        };
        // A short number may be the chance start of something random.
        if (numeric.is_none() || word.len() < 10) && position >= self.not_base64_before {
            let (kind, span) = match rest.get(word.len()) {
                Some(b'+' | b'/') => (Kind::Base64, Class::BASE64.leading(rest)),
                _ => (Kind::Base64Url, Class::BASE64_URL.leading(rest)),
            };
            if looks_random(span) {
                return Some((kind, span.len()));
            }
            self.not_base64_before = position + span.len();
        }
        numeric
            .or_else(|| looks_random(word).then_some(Kind::Base64Url))
            .map(|kind| (kind, word.len()))
    }
}

/// Random base64 is two fifths capitals; names and identifiers have far fewer.
fn looks_random(span: &[u8]) -> bool {
    span.len() >= 6
        && span.iter().filter(|byte| byte.is_ascii_uppercase()).count() * 5 >= span.len()
}

/// What is left of a run after a phrase may be of a cheaper kind. It gets a fresh look if short.
const LONGEST_RESCAN: usize = 48;
