//! Cuts a text into steps, greedily and in one pass.
//!
//! Nothing here is part of the format: any cut decodes to the same text.

use super::{
    class::{Class, is_inside_word},
    context::ContextId,
    phrases::Phrases,
    step::{Kind, Step},
    text,
    time::{self, Clock},
    trie::common_prefix_len,
    uuid,
};

/// A step with the text that it covers.
#[derive(Clone, Copy)]
pub(crate) struct Piece<'a> {
    pub(crate) step: Step,
    pub(crate) context: ContextId,
    pub(crate) text: &'a [u8],
    pub(crate) start: usize,
    /// Where the original of a copy starts.
    pub(crate) source: usize,
}

/// Calls `emit` for each piece of `text` in order, the last being [`Kind::End`].
pub(crate) fn parse<'a>(text: &'a [u8], phrases: &Phrases, mut emit: impl FnMut(Piece<'a>)) {
    let mut parser = Parser {
        text,
        phrases,
        position: 0,
        context: phrases.first_context(),
        clock: Clock::new(),
        recent: [0; RECENT_SLOTS],
        not_base64_before: 0,
    };
    let mut words_start = 0;
    loop {
        let Some(piece) = parser.next_piece() else {
            parser.position += Class::WORD.leading(parser.rest()).len().max(1);
            continue;
        };
        if let Some(words @ [_, ..]) = text.get(words_start..piece.start) {
            emit(Piece { step: Kind::Text.with(0), text: words, start: words_start, ..piece });
        }
        emit(piece);
        match piece.step.kind {
            Kind::End => return,
            Kind::Phrase => {
                parser.context = phrases.context_after(piece.step.argument, parser.context)
            }
            _ => {}
        }
        parser.position += piece.text.len();
        words_start = parser.position;
    }
}

struct Parser<'a, 'p> {
    text: &'a [u8],
    phrases: &'p Phrases,
    position: usize,
    context: ContextId,
    clock: Clock,
    /// Where steps and words began, by a hash of their first bytes.
    recent: [u32; RECENT_SLOTS],
    /// Keeps a long hyphenated name from being rescanned at each of its words.
    not_base64_before: usize,
}

impl<'a> Parser<'a, '_> {
    /// `None` if what comes next is best left to the text code.
    fn next_piece(&mut self) -> Option<Piece<'a>> {
        let rest = self.rest();
        if rest.is_empty() {
            return Some(self.piece(Kind::End.with(0), 0));
        }
        // Only training can tell a constant start of a word from a chance one.
        let phrase = self.phrases.longest(rest).filter(|&(id, len)| {
            (len >= 4 && self.phrases.is_trained(id)) || !is_inside_word(rest, len)
        });
        // Nothing beats a trained phrase that lies between values or finishes one.
        if let Some((id, len)) = phrase
            && self.phrases.is_trained(id)
            && [0, len - 1, len].iter().any(|&at| rest.get(at) == Some(&b'"'))
        {
            return Some(self.piece(Kind::Phrase.with(id as usize), len));
        }
        let known = self.phrase_or_copy(phrase);
        let known_len = known.map_or(0, |piece| piece.text.len());
        if known_len < uuid::LEN
            && let Some(variety) = uuid::variety(rest)
        {
            return Some(self.piece(Kind::Uuid.with(variety as usize), uuid::LEN));
        }
        // A repeated time is cheaper as a distance of 0 than as a copy.
        if known_len <= time::LEN + 2
            && let Some(time) = time::leading(rest)
        {
            let distance = self.clock.move_to(time);
            return Some(self.piece(Kind::Time.with(distance as usize), time::LEN));
        }
        known.or_else(|| {
            let (kind, len) = self.run()?;
            let len = self.phrases.before_long_phrase(rest, len);
            Some(self.piece(kind.with(len), len))
        })
    }

    fn phrase_or_copy(&mut self, phrase: Option<(u32, usize)>) -> Option<Piece<'a>> {
        // A copy costs more bits than a built-in phrase, and many more than a trained one.
        let worthwhile_copy = match phrase {
            Some((id, len)) if self.phrases.is_trained(id) => len + 12,
            Some((_, len)) => (len + 4).max(SHORTEST_COPY),
            None => SHORTEST_COPY,
        };
        match self.earlier_text() {
            Some((source, len)) if len >= worthwhile_copy => {
                Some(Piece { source, ..self.piece(Kind::Copy.with(len), len) })
            }
            _ => phrase.map(|(id, len)| self.piece(Kind::Phrase.with(id as usize), len)),
        }
    }

    /// The start and length of an earlier occurrence of what comes next.
    fn earlier_text(&mut self) -> Option<(usize, usize)> {
        let rest = self.rest();
        let key = u32::from_le_bytes(*rest.first_chunk()?);
        let slot = key.wrapping_mul(0x9e37_79b1) >> (32 - RECENT_SLOTS.ilog2());
        let slot = self.recent.get_mut(slot as usize)?;
        let source = core::mem::replace(slot, self.position as u32) as usize;
        let original = self.text.get(source..).filter(|_| source < self.position)?;

        let mut len = if self.context == ContextId::GENERAL {
            common_prefix_len(original, rest)
        } else {
            // Running past the value would skip the phrase that selects the next claim's context.
            original.iter().zip(rest).take_while(|&(a, b)| a == b && *a != b'"').count()
        };
        // A chance match of a few characters would spoil the UUID or word that follows.
        if let Some(excess) = (0..len.min(5)).find(|excess| !is_inside_word(rest, len - excess)) {
            len -= excess;
        }
        Some((source, len))
    }

    /// The kind and length of a run of one alphabet that starts here.
    fn run(&mut self) -> Option<(Kind, usize)> {
        let rest = self.rest();
        let uncoded = rest.iter().take_while(|&&byte| !text::has_code(byte)).count();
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
        if (numeric.is_none() || word.len() < 10) && self.position >= self.not_base64_before {
            let (kind, span) = match rest.get(word.len()) {
                Some(b'+' | b'/') => (Kind::Base64, Class::BASE64.leading(rest)),
                _ => (Kind::Base64Url, Class::BASE64_URL.leading(rest)),
            };
            if looks_random(span) {
                return Some((kind, span.len()));
            }
            self.not_base64_before = self.position + span.len();
        }
        numeric
            .or_else(|| looks_random(word).then_some(Kind::Base64Url))
            .map(|kind| (kind, word.len()))
    }

    fn rest(&self) -> &'a [u8] {
        self.text.get(self.position..).unwrap_or_default()
    }

    fn piece(&self, step: Step, len: usize) -> Piece<'a> {
        let text = self.rest().get(..len).unwrap_or_default();
        Piece { step, context: self.context, text, start: self.position, source: 0 }
    }
}

/// Random base64 is two fifths capitals; names and identifiers have far fewer.
fn looks_random(span: &[u8]) -> bool {
    span.len() >= 6
        && span.iter().filter(|byte| byte.is_ascii_uppercase()).count() * 5 >= span.len()
}

const SHORTEST_COPY: usize = 5;
const RECENT_SLOTS: usize = 512;
