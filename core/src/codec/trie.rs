//! Finds the longest phrase that a text starts with.
//!
//! Envoy runs between any two tokens, so a search finds little in the processor's cache and its
//! time goes on waiting for memory. Hence a hash of eight bytes skips the top of the tree, each node
//! holds its own text, and its children follow it.

use alloc::{vec, vec::Vec};
use core::hint::select_unpredictable;

use super::table::{Table, hash};
use super::word::{WORD, matches, word};
use super::{heap_bytes, work};

/// A forest of radix trees. Each node is, in little-endian numbers:
///
/// | Bytes | |
/// |---|---|
/// | 2 | The length of its text |
/// | 2 | The phrase that ends with it, or [`NO_PHRASE`] |
/// | 2 | How many children it has |
/// | | Its text |
/// | 1 each | The byte that leads to each child |
/// | 3 each | Where each child is |
pub(super) struct Trie {
    /// No node is at 0, and a [`WORD`] follows the last.
    nodes: Vec<u8>,
    /// The roots for phrases of a word or more, by that word. The bits above [`PLACE`] are of its hash.
    long: Table<u32>,
    /// Those for shorter phrases, by their first byte.
    short: Vec<u32>,
}

type Phrase<'a> = (&'a [u8], u16);

impl Trie {
    /// Of equal phrases, the last is found. It has room for those of any dictionary, and leaves out
    /// what training proposes beyond that. The first `unlikely` ones get the worse places.
    pub(super) fn new<'a>(texts: impl Iterator<Item = &'a [u8]>, unlikely: usize) -> Self {
        let mut room = PLACE as usize;
        let fits = |(text, _): &Phrase<'_>| {
            room = room.saturating_sub(text.len() + 2 * (HEADER + 1 + LINK));
            room > 0
        };
        let mut phrases = Vec::from_iter(texts.zip(0..NO_PHRASE).take_while(fits));
        phrases.retain(|(text, _)| !text.is_empty());
        phrases.sort_unstable();
        let (long, short): (Vec<Phrase<'_>>, Vec<_>) =
            phrases.iter().partition(|it| it.0.len() >= WORD);
        let long = Vec::from_iter(long.chunk_by(|a, b| word(a.0) == word(b.0)));
        let table = Table::with_room_for(long.len());
        let mut trie = Self { nodes: vec![0], long: table, short: vec![0; 256] };
        let is_likely =
            |group: &&&[Phrase<'_>]| group.iter().any(|it| usize::from(it.1) >= unlikely);
        for group in long.iter().filter(is_likely).chain(long.iter().filter(|it| !is_likely(it))) {
            let hash = hash(group.first().map_or(0, |(text, _)| word(text)));
            trie.long.insert(hash, hash_bits(hash) | trie.nodes.len() as u32);
            trie.add_tree(group);
        }
        for group in short.chunk_by(|a, b| a.0.first() == b.0.first()) {
            let byte = group.first().and_then(|(text, _)| text.first());
            let root = byte.and_then(|&byte| trie.short.get_mut(usize::from(byte)));
            root.into_iter().for_each(|root| *root = trie.nodes.len() as u32);
            trie.add_tree(group);
        }
        trie.nodes.extend([0; WORD]);
        trie.nodes.shrink_to_fit();
        trie
    }

    /// The phrase's id and length. The nodes visited and the words compared come off the `budget`.
    #[inline(always)]
    pub(super) fn longest(&self, text: &[u8], budget: &mut isize) -> Option<(u32, usize)> {
        if let found @ Some(_) = self.longest_long(text, budget) {
            return found;
        }
        let root = *self.short.get(usize::from(*text.first()?))?;
        self.descend(Some(root).filter(|&root| root != 0)?, text, budget)
    }

    /// The same, of the phrases of a word or more.
    #[inline(always)]
    pub(super) fn longest_long(&self, text: &[u8], budget: &mut isize) -> Option<(u32, usize)> {
        let start = u64::from_le_bytes(*text.first_chunk()?);
        let is_root = |root: u32| {
            let text = || self.nodes.get((root & PLACE) as usize + HEADER..);
            root & !PLACE == hash_bits(hash(start)) && text().map(word) == Some(start)
        };
        self.descend(self.long.find(hash(start), is_root)? & PLACE, text, budget)
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.nodes) + self.long.heap_bytes() + heap_bytes(&self.short)
    }

    #[inline(always)]
    fn descend(&self, mut place: u32, text: &[u8], budget: &mut isize) -> Option<(u32, usize)> {
        // The phrase is in the low half, and its length in the high one.
        let (mut rest, mut found) = (text, 0);
        while let Some((&[a, b, c, d, e, f], body)) =
            self.nodes.get(place as usize..).and_then(<[u8]>::split_first_chunk)
        {
            let [len, phrase, children] = [[a, b], [c, d], [e, f]].map(u16::from_le_bytes);
            let Some(after) = strip(rest, body, len.into(), budget) else { break };
            let this = ((text.len() - after.len()) as u32) << 16 | u32::from(phrase);
            found = select_unpredictable(phrase == NO_PHRASE, found, this);
            let links = body.get(len.into()..).unwrap_or_default();
            let Some((child, after)) = child(links, children.into(), after) else { break };
            (place, rest) = (child, after);
        }
        (found != 0).then_some((found & 0xffff, found as usize >> 16))
    }

    /// Depth first, without recursion: phrases can nest thousands deep.
    fn add_tree(&mut self, phrases: &[Phrase<'_>]) {
        let mut waiting = vec![(phrases, 0, None)];
        while let Some((group @ &[(first, _), ..], start, link)) = waiting.pop() {
            let place = (self.nodes.len() as u32).to_le_bytes();
            let link = self.nodes.iter_mut().skip(link.unwrap_or(usize::MAX)).take(LINK);
            link.zip(place).for_each(|(to, from)| *to = from);

            let depth = common_prefix_len(first, group.last().map_or(first, |(last, _)| last));
            let (ending, longer) = group.split_at(group.partition_point(|it| it.0.len() == depth));
            let branches = Vec::from_iter(longer.chunk_by(|a, b| a.0.get(depth) == b.0.get(depth)));
            let phrase = ending.last().map_or(NO_PHRASE, |&(_, id)| id);
            let header = [(depth - start) as u16, phrase, branches.len() as u16];
            self.nodes.extend(header.map(u16::to_le_bytes).as_flattened());
            self.nodes.extend(first.get(start..depth).unwrap_or_default());
            self.nodes.extend(branches.iter().filter_map(|it| it.first()?.0.get(depth)));
            for branch in branches {
                waiting.push((branch, depth + 1, Some(self.nodes.len())));
                self.nodes.extend([0; LINK]);
            }
        }
    }
}

/// What follows the first `len` bytes of `text`, if they are those of `node`.
#[inline(always)]
fn strip<'a>(text: &'a [u8], node: &[u8], len: usize, budget: &mut isize) -> Option<&'a [u8]> {
    let (after, mut done) = (text.get(len..)?, 0);
    loop {
        work::count(1);
        *budget -= 1;
        let difference = word(text.get(done..)?) ^ word(node.get(done..)?);
        if difference != 0 || done + WORD >= len {
            return (done + difference.trailing_zeros() as usize / 8 >= len).then_some(after);
        }
        done += WORD;
    }
}

/// The child that the first byte of `text` leads to, and the rest of the text.
#[inline(always)]
fn child<'a>(links: &[u8], count: usize, text: &'a [u8]) -> Option<(u32, &'a [u8])> {
    let ((&byte, after), mut done) = (text.split_first()?, 0);
    loop {
        let matches = matches(word(links.get(done..)?), byte);
        done += matches.trailing_zeros() as usize / 8;
        if done >= count {
            return None;
        } else if matches != 0 {
            return Some((word(links.get(count + done * LINK..)?) as u32 & PLACE, after));
        }
    }
}

fn hash_bits(hash: u64) -> u32 {
    (hash >> 16) as u32 & !PLACE
}

#[inline]
pub(super) fn common_prefix_len(a: &[u8], b: &[u8]) -> usize {
    let words = a.as_chunks::<WORD>().0.iter().zip(b.as_chunks::<WORD>().0);
    let len = WORD * words.inspect(|_| work::count(1)).take_while(|(a, b)| a == b).count();
    len + a.iter().zip(b).skip(len).take_while(|(a, b)| a == b).count()
}

const HEADER: usize = 6;
const LINK: usize = 3;
const PLACE: u32 = (1 << (8 * LINK)) - 1;
const NO_PHRASE: u16 = u16::MAX;
