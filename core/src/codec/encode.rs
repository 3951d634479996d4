//! Writes a text as steps.

use super::bits::{BitWriter, index_width};
use super::codebook::Codebook;
use super::context::{Choice, ContextId};
use super::parse::{Piece, parse};
use super::step::{Kind, Step};
use super::{run, text, uuid};

/// How well a codebook's contexts predicted a text.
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

pub(crate) fn write_text(text: &[u8], codebook: &Codebook, bits: &mut BitWriter) -> Fit {
    let mut fit = Fit::default();
    parse(
        text,
        &codebook.phrases,
        #[inline(always)]
        |piece| {
            fit.steps += 1;
            fit.unforeseen += u32::from(!write_piece(piece, codebook, bits));
        },
    );
    fit
}

/// Tells whether a trained context foresaw the piece.
#[inline(always)]
pub(crate) fn write_piece(piece: Piece<'_>, codebook: &Codebook, bits: &mut BitWriter) -> bool {
    let Step { kind, argument } = piece.step;
    let foreseen = write_step(piece.step, piece.context, codebook, bits);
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
fn write_step(step: Step, id: ContextId, codebook: &Codebook, bits: &mut BitWriter) -> bool {
    let context = codebook.context(id);
    if step.kind.has_argument() && context.write(Choice::Exact(step), bits) {
        return true;
    }
    let has_kind = context.write(Choice::Open(step.kind), bits);
    if !has_kind {
        context.write(Choice::Open(Kind::Escape), bits);
        codebook.context(ContextId::GENERAL).write(Choice::Open(step.kind), bits);
    }
    match step.kind {
        Kind::Escape | Kind::End | Kind::Text => {}
        Kind::Phrase => bits.put(step.argument, codebook.phrases.id_width()),
        Kind::Time => bits.put_number(step.argument),
        Kind::Uuid => bits.put(step.argument, uuid::VARIETY_WIDTH),
        _ => bits.put_count(step.argument),
    }
    has_kind && id != ContextId::GENERAL && step.kind != Kind::Phrase
}
