//! Reads steps back into a text.

use alloc::vec::Vec;

use super::bits::{BitReader, index_width};
use super::codebook::Codebook;
use super::context::{Choice, ContextId};
use super::step::{Kind, Step};
use super::time::Clock;
use super::{run, text, uuid};
use crate::error::RestoreError::{self, Malformed, TooLarge};

/// Appends to the empty `text`. Work is linear in the input and in `max_len`.
pub(crate) fn read_text(
    bits: &mut BitReader<'_>,
    codebook: &Codebook,
    max_len: usize,
    text: &mut Vec<u8>,
) -> Result<(), RestoreError> {
    let phrases = &codebook.phrases;
    let mut context = phrases.first_context();
    let mut clock = Clock::START;
    loop {
        let Step { kind, argument } = read_step(bits, context, codebook).ok_or(Malformed)?;
        if bits.overran() {
            return Err(Malformed);
        }
        let room = max_len.checked_sub(text.len()).ok_or(TooLarge)?;
        let len = argument as usize;
        match kind {
            Kind::End => return Ok(()),
            Kind::Escape => return Err(Malformed),
            Kind::Text => text::read(bits, text),
            Kind::Phrase => {
                context = phrases.context_after(argument, context);
                phrases.append(argument, text).ok_or(Malformed)?;
            }
            Kind::Time => clock.move_by(argument, text).ok_or(Malformed)?,
            Kind::Uuid => uuid::read(argument, bits, text),
            _ if len > room => return Err(TooLarge),
            Kind::Copy => copy(len, bits, text).ok_or(Malformed)?,
            _ => run::read(kind, len, bits, text).ok_or(Malformed)?,
        }
    }
}

#[inline]
fn read_step(bits: &mut BitReader<'_>, context: ContextId, codebook: &Codebook) -> Option<Step> {
    let mut choice = codebook.context(context).read(bits)?;
    if choice == Choice::Open(Kind::Escape) {
        choice = codebook.context(ContextId::GENERAL).read(bits)?;
    }
    let kind = match choice {
        Choice::Exact(step) => return Some(step),
        Choice::Open(kind) => kind,
    };
    let argument = match kind {
        Kind::Escape | Kind::End | Kind::Text => 0,
        Kind::Phrase => bits.take(codebook.phrases.id_width()),
        Kind::Time => bits.take_number(),
        Kind::Uuid => bits.take(uuid::VARIETY_WIDTH),
        _ => bits.take_count()?,
    };
    Some(Step { kind, argument })
}

/// A copy may run into the text that it is writing, which repeats a pattern.
fn copy(mut len: usize, bits: &mut BitReader<'_>, text: &mut Vec<u8>) -> Option<()> {
    let source = Some(bits.take(index_width(text.len())) as usize).filter(|&it| it < text.len())?;
    while len > 0 {
        let available = len.min(text.len() - source);
        text.extend_from_within(source..source + available);
        len -= available;
    }
    Some(())
}
