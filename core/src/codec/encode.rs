//! Writes a text as steps.

use alloc::{vec, vec::Vec};

use super::bits::{BitWriter, index_width};
use super::context::{Choice, Code, ContextId, LONGEST_CODE};
use super::parse::{Piece, parse};
use super::step::{Kind, Step};
use super::table::{Table, hash};
use super::{codebook::Codebook, heap_bytes, phrases::Phrases, prefetch, run, text, uuid};

pub(crate) struct Encoder {
    pub(crate) phrases: Phrases,
    /// By phrase: the first context that has a code for it, above that code. Most have no other.
    usual: Vec<u32>,
    /// The [`key`] of each other exact choice, above its code. One that is left out is written as an
    /// open one.
    exact: Table<u64>,
    /// The codes of open choices, by context and kind.
    open: Vec<[Marked; Kind::ALL.len()]>,
}

/// A code after a 1 that marks its start. 0 is no code.
type Marked = u32;

/// How well an encoder's contexts predicted a text.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fit {
    steps: u32,
    unforeseen: u32,
}

impl Fit {
    pub(crate) fn is_good(self) -> bool {
        self.unforeseen * 4 <= self.steps
    }
}

impl Encoder {
    pub(crate) fn new(Codebook { phrases, built_in_count, contexts }: &Codebook) -> Self {
        let (mut usual, mut others) = (vec![0; phrases.len()], Vec::new());
        let mut open = Vec::with_capacity(contexts.len());
        for (context, id) in contexts.iter().zip((0..).map(ContextId)) {
            let mut by_kind = [0; Kind::ALL.len()];
            for &(Code { bits, length }, choice) in &context.0 {
                let code = (1 << LONGEST_CODE | Marked::from(bits)) >> (LONGEST_CODE - length);
                match choice {
                    Choice::Open(kind) => {
                        by_kind.get_mut(kind as usize).into_iter().for_each(|it| *it = code);
                    }
                    Choice::Exact(step) => match usual.get_mut(step.argument as usize) {
                        Some(slot @ 0) if step.kind == Kind::Phrase => {
                            *slot = u32::from(id.0) << MARKED_WIDTH | code;
                        }
                        _ => others.push((key(step, id), code)),
                    },
                }
            }
            open.push(by_kind);
        }
        let mut exact = Table::with_room_for(others.len());
        for (key, code) in others {
            exact.insert(hash(key), key << MARKED_WIDTH | u64::from(code));
        }
        Self { phrases: Phrases::new(phrases, *built_in_count), usual, exact, open }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let codes = heap_bytes(&self.usual) + self.exact.heap_bytes() + heap_bytes(&self.open);
        self.phrases.heap_bytes() + codes
    }

    pub(crate) fn prefetch(&self) {
        self.phrases.prefetch();
        self.exact.prefetch();
        prefetch(&self.usual, |&code| code);
        prefetch(self.open.as_flattened(), |&code| code);
    }

    pub(crate) fn write_text(&self, text: &[u8], bits: &mut BitWriter) -> Fit {
        let mut fit = Fit::default();
        parse(
            text,
            &self.phrases,
            #[inline(always)]
            |piece| {
                fit.steps += 1;
                fit.unforeseen += u32::from(!self.write_piece(piece, bits));
            },
        );
        fit
    }

    /// Tells whether a trained context foresaw the piece.
    #[inline(always)]
    pub(crate) fn write_piece(&self, piece: Piece<'_>, bits: &mut BitWriter) -> bool {
        let Step { kind, argument } = piece.step;
        let foreseen = kind.has_argument() && self.write_exact(piece.step, piece.context, bits)
            || self.write_open(piece.step, piece.context, bits);
        match kind {
            Kind::Escape | Kind::End | Kind::Phrase | Kind::Time => {}
            Kind::Text => text::write(piece.text, bits),
            Kind::Copy => bits.put(piece.source as u32, index_width(piece.start)),
            Kind::Uuid => uuid::write(argument, piece.text, bits),
            _ => run::write(kind, piece.text, bits),
        }
        foreseen
    }

    #[inline(always)]
    fn write_exact(&self, step: Step, context: ContextId, bits: &mut BitWriter) -> bool {
        if step.kind == Kind::Phrase
            && let Some(&usual) = self.usual.get(step.argument as usize)
            && usual >> MARKED_WIDTH == u32::from(context.0)
        {
            return put(usual % (1 << MARKED_WIDTH), bits);
        }
        let key = key(step, context);
        let found = self.exact.find(hash(key), |it| (it >> MARKED_WIDTH == key).then_some(it));
        put(found.unwrap_or(0) as Marked % (1 << MARKED_WIDTH), bits)
    }

    fn write_open(&self, step: Step, context: ContextId, bits: &mut BitWriter) -> bool {
        let mut write = |kind: Kind, ContextId(id)| {
            let code = self.open.get(usize::from(id)).and_then(|codes| codes.get(kind as usize));
            put(code.copied().unwrap_or(0), bits)
        };
        let has_kind = write(step.kind, context);
        if !has_kind {
            write(Kind::Escape, context);
            write(step.kind, ContextId::GENERAL);
        }
        match step.kind {
            Kind::Escape | Kind::End | Kind::Text => {}
            Kind::Phrase => bits.put(step.argument, index_width(self.phrases.count())),
            Kind::Time => bits.put_number(step.argument),
            Kind::Uuid => bits.put(step.argument, uuid::VARIETY_WIDTH),
            _ => bits.put_count(step.argument),
        }
        has_kind && context != ContextId::GENERAL && step.kind != Kind::Phrase
    }
}

/// Tells whether there was a code to write.
#[inline(always)]
fn put(code: Marked, bits: &mut BitWriter) -> bool {
    code.checked_ilog2().inspect(|&length| bits.put(code ^ 1 << length, length)).is_some()
}

/// Of 47 bits, since a context's id has 11.
#[inline(always)]
pub(crate) fn key(Step { kind, argument }: Step, context: ContextId) -> u64 {
    u64::from(context.0) << 36 | (kind as u64) << 32 | u64::from(argument)
}

const MARKED_WIDTH: u8 = LONGEST_CODE + 1;
