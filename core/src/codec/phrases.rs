//! The phrases of a dictionary, as the parser searches them: the built-in ones, then its own.

use alloc::vec::Vec;

use super::{context::ContextId, heap_bytes, prefetch, table::hash, trie::Trie, word::WORD, work};

#[derive(Clone)]
pub(crate) struct Phrase {
    pub(crate) text: Vec<u8>,
    /// The context for the steps after it; `None` leaves the context as it is.
    pub(crate) enters: Option<ContextId>,
}

pub(crate) struct Phrases {
    trie: Trie,
    /// By phrase.
    enters: Vec<ContextId>,
    built_in_count: u32,
    /// A Bloom filter over the starts of long trained phrases.
    long_starts: [u64; LONG_START_WORDS],
}

impl Phrases {
    pub(crate) fn new(all: &[Phrase], built_in_count: usize) -> Self {
        let mut long_starts = [0; LONG_START_WORDS];
        for start in all.iter().skip(built_in_count).filter_map(|it| it.text.first_chunk()) {
            let (word, bit) = long_start_slot(start);
            long_starts.get_mut(word).into_iter().for_each(|word| *word |= bit);
        }
        Self {
            trie: Trie::new(all.iter().map(|phrase| &phrase.text[..]).zip(0..=u16::MAX)),
            enters: all.iter().map(|phrase| phrase.enters.unwrap_or(ContextId::SAME)).collect(),
            built_in_count: built_in_count as u32,
            long_starts,
        }
    }

    pub(super) fn prefetch(&self) {
        self.trie.prefetch();
        prefetch(&self.enters, |context| context.0);
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.trie.heap_bytes() + heap_bytes(&self.enters)
    }

    pub(crate) fn count(&self) -> usize {
        self.enters.len()
    }

    pub(crate) fn is_trained(&self, id: u32) -> bool {
        id >= self.built_in_count
    }

    pub(super) fn first_context(&self) -> ContextId {
        ContextId::first(self.count() > self.built_in_count as usize)
    }

    #[inline]
    pub(super) fn context_after(&self, id: u32, current: ContextId) -> ContextId {
        self.enters.get(id as usize).map_or(current, |enters| enters.or(current))
    }

    /// The id and length of the longest phrase that `text` starts with. What the search took
    /// comes off the `budget`.
    #[inline(always)]
    pub(crate) fn longest(&self, text: &[u8], budget: &mut isize) -> Option<(u32, usize)> {
        self.trie.longest(text, budget)
    }

    /// Shortens a run of `len` bytes to end where a long trained phrase starts inside it.
    ///
    /// Some issuers put constants in the middle of values that otherwise look random.
    pub(super) fn before_long_phrase(&self, text: &[u8], len: usize, budget: &mut isize) -> usize {
        let run = text.get(1..len).unwrap_or_default();
        for (window, start) in run.windows(WORD).zip(1..) {
            work::count(1);
            let Some((word, bit)) = window.first_chunk().map(long_start_slot) else { break };
            if self.long_starts.get(word).is_some_and(|word| word & bit != 0) {
                if self.trie.longest_long(text.get(start..).unwrap_or_default(), budget).is_some() {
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

#[inline]
fn long_start_slot(start: &[u8; WORD]) -> (usize, u64) {
    let hash = (hash(u64::from_le_bytes(*start)) >> 48) as usize;
    (hash / 64 % LONG_START_WORDS, 1 << (hash % 64))
}

const LONG_START_WORDS: usize = 128;
