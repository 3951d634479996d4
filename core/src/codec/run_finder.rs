//! Tells which stretches of a text are runs of one alphabet, reading no byte more than a few times.

use super::class::{Class, Stretch};
use super::step::Kind;
use super::{text, work};

#[derive(Default)]
pub(super) struct RunFinder {
    /// The kind and end of the latest run, which a phrase may have cut short.
    latest: Option<(Kind, usize)>,
    /// Keeps a long hyphenated name from being rescanned at each of its words.
    not_base64_before: usize,
}

pub(super) enum Found {
    Run(Kind, usize),
    /// A word or a mark of this length, which is best left to the text code.
    Plain(usize),
}

impl RunFinder {
    /// What starts at `position`, which must never go back.
    #[inline(always)]
    pub(super) fn at(&mut self, text: &[u8], position: usize) -> Found {
        if let Some((kind, end)) = self.latest
            && end > position + LONGEST_RESCAN
        {
            return Found::Run(kind, end - position);
        }
        let found = self.scan(text.get(position..).unwrap_or_default(), position);
        if let Found::Run(kind, len) = found {
            self.latest = Some((kind, position + len));
        }
        found
    }

    #[inline(always)]
    fn scan(&mut self, rest: &[u8], position: usize) -> Found {
        let word = Class::WORD.leading(rest);
        if word.len == 0 {
            let uncoded = rest.iter().take_while(|&&byte| !text::has_code(byte)).count();
            work::count(uncoded);
            if uncoded > 0 {
                return Found::Run(Kind::Bytes, uncoded);
            }
        }
        let numeric = match word.len {
            3.. if word.common.is(Class::DIGIT) => Some(Kind::Digits),
            6.. if word.common.is(Class::HEX) => Some(Kind::Hex),
            6.. if word.common.is(Class::UPPER_HEX) => Some(Kind::UpperHex),
            _ => None,
        };
        // A short number may be the chance start of something random.
        if (numeric.is_none() || word.len < 10) && position >= self.not_base64_before {
            let (kind, alphabet) = match rest.get(word.len) {
                Some(b'+' | b'/') => (Kind::Base64, Class::BASE64),
                _ => (Kind::Base64Url, Class::BASE64_URL),
            };
            let span = alphabet.extend(word, rest);
            if looks_random(span) {
                return Found::Run(kind, span.len);
            }
            self.not_base64_before = position + span.len;
        }
        match numeric.or_else(|| looks_random(word).then_some(Kind::Base64Url)) {
            Some(kind) => Found::Run(kind, word.len),
            None => Found::Plain(word.len.max(1)),
        }
    }
}

/// Random base64 is two fifths capitals; names and identifiers have far fewer.
fn looks_random(span: Stretch) -> bool {
    span.len >= 6 && span.capitals * 5 >= span.len
}

/// What is left of a run after a phrase may be of a cheaper kind. It gets a fresh look if short.
const LONGEST_RESCAN: usize = 48;
