//! Writes a text as steps.

use super::{
    bits::{BitWriter, index_width},
    parse::{Piece, parse},
    run,
    step::{Kind, Step},
    text, uuid,
};
use crate::dictionary::{Choice, ContextId, Dictionary};

/// How well a dictionary's contexts predicted a text.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fit {
    steps: u32,
    unforeseen: u32,
}

impl Fit {
    pub(super) fn is_good(self) -> bool {
        self.unforeseen * 4 <= self.steps
    }
}

pub(crate) fn write_text(text: &[u8], dictionary: &Dictionary, bits: &mut BitWriter) -> Fit {
    let mut fit = Fit::default();
    parse(text, dictionary.phrases(), |piece| {
        fit.steps += 1;
        fit.unforeseen += u32::from(!write_piece(piece, dictionary, bits));
    });
    fit
}

/// Tells whether a trained context foresaw the piece.
#[inline(always)]
pub(super) fn write_piece(piece: Piece<'_>, dictionary: &Dictionary, bits: &mut BitWriter) -> bool {
    let Step { kind, argument } = piece.step;
    let foreseen = write_step(piece.step, piece.context, dictionary, bits);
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
fn write_step(step: Step, id: ContextId, dictionary: &Dictionary, bits: &mut BitWriter) -> bool {
    let context = dictionary.context(id);
    if step.kind.has_argument() && context.write(Choice::Exact(step), bits) {
        return true;
    }
    let has_kind = context.write(Choice::Open(step.kind), bits);
    if !has_kind {
        context.write(Choice::Open(Kind::Escape), bits);
        dictionary.context(ContextId::GENERAL).write(Choice::Open(step.kind), bits);
    }
    match step.kind {
        Kind::Escape | Kind::End | Kind::Text => {}
        Kind::Phrase => bits.put(step.argument, dictionary.phrases().id_width()),
        Kind::Time => bits.put_number(step.argument),
        Kind::Uuid => bits.put(step.argument, uuid::VARIETY_WIDTH),
        _ => bits.put_count(step.argument),
    }
    has_kind && id != ContextId::GENERAL && step.kind != Kind::Phrase
}
