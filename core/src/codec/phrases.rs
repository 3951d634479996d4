//! The phrases of a dictionary: the built-in ones, then its own.

use alloc::vec::Vec;

use super::{bits::index_width, context::ContextId, heap_bytes, trie::Trie, work};

#[derive(Clone)]
pub(crate) struct Phrase {
    pub(crate) text: Vec<u8>,
    /// The context for the steps after it; `None` leaves the context as it is.
    pub(crate) enters: Option<ContextId>,
}

pub(crate) struct Phrases {
    /// Each is filled to a whole number of words, which are quicker to compare than bytes.
    /// [`SHORT`] more bytes follow the last.
    texts: Vec<u8>,
    entries: Vec<Entry>,
    built_in_count: u32,
    trie: Trie,
    /// A Bloom filter over the starts of long trained phrases.
    long_starts: [u64; LONG_START_WORDS],
}

struct Entry {
    start: u32,
    end: u32,
    enters: Option<ContextId>,
}

impl Phrases {
    /// Enough to decode with, in less than half the time and memory that an encoder needs.
    pub(crate) fn new(built_in: impl Iterator<Item = Phrase>, trained: &[Phrase]) -> Self {
        let (mut texts, mut entries) = (Vec::new(), Vec::new());
        for Phrase { text, enters } in built_in.chain(trained.iter().cloned()) {
            let start = texts.len() as u32;
            texts.extend(text);
            entries.push(Entry { start, end: texts.len() as u32, enters });
            texts.resize(texts.len().next_multiple_of(WORD), 0);
        }

        texts.extend([0; SHORT]);
        texts.shrink_to_fit();
        entries.shrink_to_fit();
        let built_in_count = (entries.len() - trained.len()) as u32;
        let (trie, long_starts) = (Trie::default(), [0; LONG_START_WORDS]);
        Self { texts, entries, built_in_count, trie, long_starts }
    }

    pub(crate) fn make_searchable(&mut self) {
        let mut long_starts = [0; LONG_START_WORDS];
        for start in self.trained().filter_map(<[u8]>::first_chunk) {
            let (word, bit) = long_start_slot(start);
            long_starts.get_mut(word).into_iter().for_each(|word| *word |= bit);
        }
        let texts = self.entries.iter().filter_map(|entry| entry.text(&self.texts));
        (self.trie, self.long_starts) = (Trie::new(texts.zip(0..).collect()), long_starts);
    }

    /// Of one that is not searchable.
    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.texts) + heap_bytes(&self.entries)
    }

    #[inline]
    pub(crate) fn text(&self, id: u32) -> Option<&[u8]> {
        self.entries.get(id as usize)?.text(&self.texts)
    }

    /// Appends a phrase to `text`.
    #[inline(always)]
    pub(super) fn append(&self, id: u32, text: &mut Vec<u8>) -> Option<()> {
        let entry = self.entries.get(id as usize)?;
        let len = (entry.end - entry.start) as usize;
        if len <= SHORT {
            // Copying a fixed length and cutting back beats a copy of variable length.
            let end = text.len() + len;
            text.extend_from_slice(self.texts.get(entry.start as usize..)?.first_chunk::<SHORT>()?);
            text.truncate(end);
        } else {
            text.extend_from_slice(entry.text(&self.texts)?);
        }
        Some(())
    }

    pub(crate) fn trained(&self) -> impl Iterator<Item = &[u8]> {
        (self.built_in_count..).map_while(|id| self.text(id))
    }

    pub(crate) fn count(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn is_trained(&self, id: u32) -> bool {
        id >= self.built_in_count
    }

    pub(crate) fn id_width(&self) -> u32 {
        index_width(self.entries.len())
    }

    pub(crate) fn first_context(&self) -> ContextId {
        if self.trained().next().is_some() { ContextId::START } else { ContextId::GENERAL }
    }

    #[inline]
    pub(crate) fn context_after(&self, id: u32, current: ContextId) -> ContextId {
        self.entries.get(id as usize).and_then(|entry| entry.enters).unwrap_or(current)
    }

    /// The id and length of the longest phrase that `text` starts with. What the search took
    /// comes off the `budget`.
    #[inline(always)]
    pub(crate) fn longest(&self, text: &[u8], budget: &mut isize) -> Option<(u32, usize)> {
        self.trie
            .longest(text, budget, |id| self.entries.get(id as usize)?.padded_text(&self.texts))
    }

    /// Shortens a run of `len` bytes to end where a long trained phrase starts inside it.
    ///
    /// Some issuers put constants in the middle of values that otherwise look random.
    pub(super) fn before_long_phrase(&self, text: &[u8], len: usize, budget: &mut isize) -> usize {
        let run = text.get(1..len).unwrap_or_default();
        for (window, start) in run.windows(LONG).zip(1..) {
            work::count(1);
            let Some((word, bit)) = window.first_chunk().map(long_start_slot) else { break };
            if self.long_starts.get(word).is_some_and(|word| word & bit != 0) {
                let phrase = self.longest(text.get(start..).unwrap_or_default(), budget);
                if phrase.is_some_and(|(_, len)| len >= LONG) {
                    return start;
                }
                if *budget < 0 {
                    break;
                }
            }
        }
        len
    }
}

impl Entry {
    #[inline]
    fn text<'a>(&self, texts: &'a [u8]) -> Option<&'a [u8]> {
        texts.get(self.start as usize..self.end as usize)
    }

    #[inline]
    fn padded_text<'a>(&self, texts: &'a [u8]) -> Option<&'a [u8]> {
        texts.get(self.start as usize..(self.end as usize).next_multiple_of(WORD))
    }
}

#[inline]
fn long_start_slot(start: &[u8; LONG]) -> (usize, u64) {
    let hash = (u64::from_le_bytes(*start).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as usize;
    (hash / 64 % LONG_START_WORDS, 1 << (hash % 64))
}

const WORD: usize = size_of::<u64>();
const SHORT: usize = 48;
const LONG: usize = 8;
const LONG_START_WORDS: usize = 128;
