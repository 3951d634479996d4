//! Reads steps back into a text.

use alloc::vec::Vec;

use super::bits::{BitReader, index_width};
use super::context::{Choice, Code, ContextId, LONGEST_CODE};
use super::step::{Kind, Step};
use super::{codebook::Codebook, heap_bytes, prefetch, run, text, time::Clock, uuid};
use crate::error::RestoreError::{self, Malformed, TooLarge};

/// The contexts share its tables, so that a token's steps touch few pages of memory.
pub(crate) struct Decoder {
    /// [`SHORT`] more bytes follow the last phrase.
    texts: Vec<u8>,
    /// Where the trained ones start.
    built_in_len: usize,
    phrases: Vec<Phrase>,
    built_in_count: usize,
    contexts: Vec<Context>,
    /// Each context's are in the order of their codes.
    entries: Vec<(Code, Meaning)>,
    /// For each context and each value of its next bits, its first entry whose code could follow.
    by_prefix: Vec<u16>,
}

#[derive(Clone, Copy)]
struct Phrase {
    start: u32,
    len: u16,
    enters: ContextId,
}

struct Context {
    first_entry: u32,
    first_prefix: u32,
    entry_count: u16,
    prefix_width: u8,
}

#[derive(Clone, Copy)]
enum Meaning {
    /// Most steps are this, so it saves looking the phrase up.
    Phrase(Phrase),
    Other(Choice),
}

impl Decoder {
    pub(crate) fn new(codebook: &Codebook) -> Self {
        let (mut texts, mut previous) = (Vec::new(), &[][..]);
        let phrases = Vec::from_iter(codebook.phrases.iter().map(|phrase| {
            // Many go on from the one before, and share its bytes.
            texts.extend(phrase.text.strip_prefix(previous).unwrap_or(&phrase.text));
            previous = &phrase.text;
            let (start, len) = ((texts.len() - previous.len()) as u32, previous.len() as u16);
            Phrase { start, len, enters: phrase.enters.unwrap_or(ContextId::SAME) }
        }));
        texts.extend([0; SHORT]);

        let (mut entries, mut by_prefix) = (Vec::new(), Vec::new());
        let contexts = Vec::from_iter(codebook.contexts.iter().map(|context| {
            let (first_entry, first_prefix) = (entries.len() as u32, by_prefix.len() as u32);
            let codes = &context.0;
            entries
                .extend(codes.iter().map(|&(code, choice)| (code, Meaning::of(choice, &phrases))));
            let prefix_width = (index_width(codes.len()) as u8 + 1).min(LONGEST_CODE);
            let windows = (0..=u16::MAX).step_by(1 << (LONGEST_CODE - prefix_width));
            by_prefix.extend(windows.map(|window| last_up_to(window, codes) as u16));
            Context { first_entry, first_prefix, entry_count: codes.len() as u16, prefix_width }
        }));
        texts.shrink_to_fit();
        entries.shrink_to_fit();
        by_prefix.shrink_to_fit();
        Self {
            texts,
            built_in_len: phrases.get(codebook.built_in_count).map_or(0, |it| it.start as usize),
            phrases,
            built_in_count: codebook.built_in_count,
            contexts,
            entries,
            by_prefix,
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let codes = heap_bytes(&self.entries) + heap_bytes(&self.by_prefix);
        heap_bytes(&self.texts) + heap_bytes(&self.phrases) + heap_bytes(&self.contexts) + codes
    }

    pub(crate) fn trained_phrases(&self) -> impl Iterator<Item = &[u8]> {
        self.phrases.iter().skip(self.built_in_count).filter_map(|&phrase| self.text(phrase))
    }

    pub(crate) fn prefetch(&self) {
        prefetch(&self.by_prefix, |&position| position);
        prefetch(&self.entries, |(code, _)| code.bits);
        prefetch(self.texts.get(self.built_in_len..).unwrap_or_default(), |&byte| byte);
    }

    /// Appends to the empty `text`. Work is linear in the input and in `max_len`.
    pub(crate) fn read_text(
        &self,
        bits: &mut BitReader<'_>,
        max_len: usize,
        text: &mut Vec<u8>,
    ) -> Result<(), RestoreError> {
        let mut context = ContextId::first(self.phrases.len() > self.built_in_count);
        let mut clock = Clock::START;
        loop {
            let meaning = match self.read_code(context, bits).ok_or(Malformed)? {
                Meaning::Other(Choice::Open(kind)) => {
                    self.read_open(kind, bits).ok_or(Malformed)?
                }
                exact => exact,
            };
            if bits.overran() {
                return Err(Malformed);
            }
            let room = max_len.checked_sub(text.len()).ok_or(TooLarge)?;
            let Step { kind, argument } = match meaning {
                Meaning::Phrase(phrase) => {
                    context = phrase.enters.or(context);
                    self.append(phrase, text).ok_or(Malformed)?;
                    continue;
                }
                Meaning::Other(Choice::Exact(step)) => step,
                Meaning::Other(Choice::Open(_)) => return Err(Malformed),
            };
            let len = argument as usize;
            match kind {
                Kind::End => return Ok(()),
                // The phrase is not in the dictionary.
                Kind::Escape | Kind::Phrase => return Err(Malformed),
                Kind::Text => text::read(bits, text),
                Kind::Time => clock.move_by(argument, text).ok_or(Malformed)?,
                Kind::Uuid => uuid::read(argument, bits, text),
                _ if len > room => return Err(TooLarge),
                Kind::Copy => copy(len, bits, text).ok_or(Malformed)?,
                _ => run::read(kind, len, bits, text).ok_or(Malformed)?,
            }
        }
    }

    #[inline(always)]
    fn read_code(&self, context: ContextId, bits: &mut BitReader<'_>) -> Option<Meaning> {
        let Context { first_entry, first_prefix, entry_count, prefix_width } =
            *self.contexts.get(usize::from(context.0))?;
        let window = (bits.peek() >> (64 - LONGEST_CODE)) as u16;
        let prefix = first_prefix as usize + usize::from(window >> (LONGEST_CODE - prefix_width));
        let entries = self.entries.get(first_entry as usize..)?;
        let matching = |position: usize| {
            let matches = |code: Code| (code.bits ^ window) >> (LONGEST_CODE - code.length) == 0;
            entries.get(position).filter(|&&(code, _)| matches(code))
        };
        // Only the rarest codes are longer than the prefix.
        let &(code, meaning) = matching((*self.by_prefix.get(prefix)?).into())
            .or_else(|| matching(last_up_to(window, entries.get(..entry_count.into())?)))?;
        bits.skip(code.length.into());
        Some(meaning)
    }

    /// Reads what follows the code of an open choice.
    #[inline(always)]
    fn read_open(&self, mut kind: Kind, bits: &mut BitReader<'_>) -> Option<Meaning> {
        if kind == Kind::Escape
            && let Meaning::Other(Choice::Open(general)) =
                self.read_code(ContextId::GENERAL, bits)?
        {
            kind = general;
        }
        let argument = match kind {
            Kind::Escape | Kind::End | Kind::Text => 0,
            Kind::Phrase => bits.take(index_width(self.phrases.len())),
            Kind::Time => bits.take_number(),
            Kind::Uuid => bits.take(uuid::VARIETY_WIDTH),
            _ => bits.take_count()?,
        };
        Some(Meaning::of(Choice::Exact(Step { kind, argument }), &self.phrases))
    }

    #[inline(always)]
    fn append(&self, phrase: Phrase, text: &mut Vec<u8>) -> Option<()> {
        if usize::from(phrase.len) <= SHORT {
            // Copying a fixed length and cutting back beats a copy of variable length.
            let end = text.len() + usize::from(phrase.len);
            text.extend_from_slice(
                self.texts.get(phrase.start as usize..)?.first_chunk::<SHORT>()?,
            );
            text.truncate(end);
        } else {
            text.extend_from_slice(self.text(phrase)?);
        }
        Some(())
    }

    #[inline]
    fn text(&self, Phrase { start, len, .. }: Phrase) -> Option<&[u8]> {
        self.texts.get(start as usize..)?.get(..len.into())
    }
}

impl Meaning {
    #[inline(always)]
    fn of(choice: Choice, phrases: &[Phrase]) -> Self {
        let phrase = match choice {
            Choice::Exact(Step { kind: Kind::Phrase, argument }) => phrases.get(argument as usize),
            _ => None,
        };
        phrase.copied().map_or(Self::Other(choice), Self::Phrase)
    }
}

/// The position of the last code that is not above `window`.
#[cold]
fn last_up_to<T>(window: u16, codes: &[(Code, T)]) -> usize {
    codes.partition_point(|(code, _)| code.bits <= window).saturating_sub(1)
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

const SHORT: usize = 48;
