//! Reads steps back into a text.

use alloc::vec::Vec;

use super::bits::{BitReader, index_width};
use super::codebook::Codebook;
use super::context::{Choice, ContextId};
use super::step::{Kind, Step};
use super::time::Clock;
use super::{run, text, uuid};
use crate::error::RestoreError;

/// Appends to the empty `text`. Work is linear in the input and in `max_len`.
pub(crate) fn read_text(
    bits: &mut BitReader<'_>,
    codebook: &Codebook,
    max_len: usize,
    text: &mut Vec<u8>,
) -> Result<(), RestoreError> {
    let phrases = &codebook.phrases;
    let mut context = phrases.first_context();
    let mut clock = Clock::new();
    loop {
        let Step { kind, argument } =
            read_step(bits, context, codebook).ok_or(RestoreError::Malformed)?;
        if bits.overran() {
            return Err(RestoreError::Malformed);
        }
        let room = max_len.checked_sub(text.len()).ok_or(RestoreError::TooLarge)?;
        let len = argument as usize;
        match kind {
            Kind::End => return Ok(()),
            Kind::Escape => None,
            Kind::Text => {
                text::read(bits, text);
                Some(())
            }
            Kind::Phrase => {
                context = phrases.context_after(argument, context);
                phrases.append(argument, text)
            }
            Kind::Time => clock.move_by(argument, text),
            Kind::Uuid => {
                uuid::read(argument, bits, text);
                Some(())
            }
            _ if len > room => return Err(RestoreError::TooLarge),
            Kind::Copy => copy(bits.take(index_width(text.len())) as usize, len, text),
            _ => run::read(kind, len, bits, text),
        }
        .ok_or(RestoreError::Malformed)?;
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
fn copy(source: usize, mut len: usize, text: &mut Vec<u8>) -> Option<()> {
    if source >= text.len() {
        return None;
    }
    while len > 0 {
        let available = len.min(text.len() - source);
        text.extend_from_within(source..source + available);
        len -= available;
    }
    Some(())
}
