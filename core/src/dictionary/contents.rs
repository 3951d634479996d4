//! The stored form of a dictionary.

use alloc::vec::Vec;

use super::built_in;
use crate::codec::bits::{BitReader, BitWriter};
use crate::codec::codebook::Codebook;
use crate::codec::context::{Choice, Context, ContextId, MAX_CHOICES};
use crate::codec::step::{Kind, Step};
use crate::codec::{decode::Decoder, encode::Encoder, phrases::Phrase};

/// What a dictionary adds to the built-in one.
#[derive(Default)]
pub(crate) struct Contents {
    pub(crate) phrases: Vec<Phrase>,
    /// From [`ContextId::START`] on: each context's choices, by rising code length.
    pub(crate) contexts: Vec<Vec<(u8, Choice)>>,
}

pub(crate) const MAX_CONTEXTS: usize = 1024;
pub(crate) const MAX_PHRASES: usize = 16_384;
pub(crate) const MAX_PHRASE_LEN: usize = 8192;
pub(crate) const MAX_TEXT_LEN: usize = 512 * 1024;

impl Contents {
    /// The phrases are themselves packed, which halves a list of UUIDs.
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let mut bits = BitWriter::default();
        bits.put_count(self.contexts.len() as u32);
        for choices in &self.contexts {
            bits.put_count(choices.len() as u32);
            for &(length, choice) in choices {
                bits.put(u32::from(length - 1), 4);
                match choice {
                    Choice::Open(kind) => bits.put(kind as u32, 5),
                    Choice::Exact(Step { kind, argument }) => {
                        bits.put(EXACT | kind as u32, 5);
                        bits.put_number(argument);
                    }
                }
            }
        }
        bits.put_count(self.phrases.len() as u32);
        if !self.phrases.is_empty() {
            let built_in = Encoder::new(&built_in::codebook());
            let mut previous: &[u8] = &[];
            for phrase in &self.phrases {
                bits.put_count(phrase.enters.map_or(0, |id| id.0.into()));
                let addition = phrase.text.strip_prefix(previous);
                bits.put(addition.is_some().into(), 1);
                built_in.write_text(addition.unwrap_or(&phrase.text), &mut bits);
                previous = &phrase.text;
            }
        }
        bits.into_bytes()
    }

    /// `None` if a context has codes that no encoder could write with.
    pub(super) fn into_codebook(self) -> Option<Codebook> {
        let contexts = self.contexts.iter().map(|lengths| Context::new(lengths));
        Some(built_in::codebook_with(self.phrases, contexts.collect::<Option<_>>()?))
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let bits = &mut BitReader::new(bytes);
        let mut contents = Self::default();
        for _ in 0..count(bits, MAX_CONTEXTS)? {
            let choices = (0..count(bits, MAX_CHOICES)?).map(|_| read_choice(bits));
            contents.contexts.push(choices.collect::<Option<_>>()?);
        }

        let built_in = Decoder::new(&built_in::codebook());
        let mut room = MAX_TEXT_LEN;
        for _ in 0..count(bits, MAX_PHRASES)? {
            let enters = count(bits, contents.contexts.len())?;
            let extends_previous = bits.take(1) == 1;
            let previous = contents.phrases.last().filter(|_| extends_previous);
            let previous = previous.map_or(&[][..], |phrase| &phrase.text);
            let mut addition = Vec::new();
            built_in.read_text(bits, MAX_PHRASE_LEN - previous.len(), &mut addition).ok()?;
            let text = [previous, &addition].concat();
            room = room.checked_sub(text.len()).filter(|_| !text.is_empty())?;
            let enters = (enters > 0).then_some(ContextId(enters as u16));
            contents.phrases.push(Phrase { text, enters });
        }
        let is_whole = !bits.overran() && bits.remaining() < 8;
        (is_whole && contents.phrases.is_empty() == contents.contexts.is_empty())
            .then_some(contents)
    }
}

fn count(bits: &mut BitReader<'_>, max: usize) -> Option<usize> {
    Some(bits.take_count()? as usize).filter(|&count| count <= max)
}

fn read_choice(bits: &mut BitReader<'_>) -> Option<(u8, Choice)> {
    let length = bits.take(4) as u8 + 1;
    let tag = bits.take(5);
    let kind = *Kind::ALL.get((tag & !EXACT) as usize)?;
    let choice = match tag & EXACT {
        0 => Choice::Open(kind),
        _ if kind.has_argument() => Choice::Exact(Step { kind, argument: bits.take_number() }),
        _ => return None,
    };
    (!bits.overran()).then_some((length, choice))
}

const EXACT: u32 = 0b1_0000;
