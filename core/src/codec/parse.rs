//! Cuts a text into steps, greedily and in one pass, with work linear in its length.
//!
//! Nothing here is part of the format: any cut decodes to the same text.

use super::class::is_inside_word;
use super::context::ContextId;
use super::phrases::Phrases;
use super::run_finder::{Found, RunFinder};
use super::step::{Kind, Step};
use super::time::{self, Clock};
use super::trie::common_prefix_len;
use super::{uuid, work};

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
        clock: Clock::START,
        recent: [0; RECENT_SLOTS],
        runs: RunFinder::default(),
        budget: (3 * text.len() + 512) as isize,
    };
    let mut words_start = 0;
    loop {
        let Some(piece) = parser.next_piece() else { continue };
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
    runs: RunFinder,
    /// Bounds the searches. Phrases that overlap themselves can make each one read kilobytes and
    /// find nothing; the texts of real tokens stay far below the bound.
    budget: isize,
}

impl<'a> Parser<'a, '_> {
    /// `None`, having moved past it, if what comes next is best left to the text code.
    #[inline(always)]
    fn next_piece(&mut self) -> Option<Piece<'a>> {
        let rest = self.rest();
        if rest.is_empty() {
            return Some(self.piece(Kind::End.with(0), 0));
        }
        if self.budget < 0 {
            return Some(self.piece(Kind::Bytes.with(rest.len()), rest.len()));
        }
        // Only training can tell a constant start of a word from a chance one.
        let phrase = self.phrases.longest(rest, &mut self.budget).filter(|&(id, len)| {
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
        if known.is_some() {
            return known;
        }
        match self.runs.at(self.text, self.position) {
            Found::Run(kind, len) => {
                let len = self.phrases.before_long_phrase(rest, len, &mut self.budget);
                Some(self.piece(kind.with(len), len))
            }
            Found::Plain(len) => {
                self.position += len;
                None
            }
        }
    }

    #[inline(always)]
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
    #[inline(always)]
    fn earlier_text(&mut self) -> Option<(usize, usize)> {
        let rest = self.rest();
        let key = u32::from_le_bytes(*rest.first_chunk()?);
        let slot = key.wrapping_mul(0x9e37_79b1) >> (32 - RECENT_SLOTS.ilog2());
        let slot = self.recent.get_mut(slot as usize)?;
        let source = core::mem::replace(slot, self.position as u32) as usize;
        let original = self.text.get(source..).filter(|_| source < self.position)?;

        // Most often the slot holds something else.
        if original.first_chunk() != Some(&key.to_le_bytes()) {
            return None;
        }
        let mut len = if self.context == ContextId::GENERAL {
            common_prefix_len(original, rest)
        } else {
            // Running past the value would skip the phrase that selects the next claim's context.
            let pairs = original.iter().zip(rest).inspect(|_| work::count(1));
            pairs.take_while(|&(a, b)| a == b && *a != b'"').count()
        };
        // A chance match of a few characters would spoil the UUID or word that follows.
        if let Some(excess) = (0..len.min(5)).find(|excess| !is_inside_word(rest, len - excess)) {
            len -= excess;
        }
        Some((source, len))
    }

    fn rest(&self) -> &'a [u8] {
        self.text.get(self.position..).unwrap_or_default()
    }

    fn piece(&self, step: Step, len: usize) -> Piece<'a> {
        let text = self.rest().get(..len).unwrap_or_default();
        Piece { step, context: self.context, text, start: self.position, source: 0 }
    }
}

const SHORTEST_COPY: usize = 5;
const RECENT_SLOTS: usize = 512;
