//! Finds the longest phrase that a text starts with.
//!
//! A hash of eight bytes picks a small crit-bit tree, single bits lead to the phrase that is most like
//! the text, and that one alone is compared with it.

use alloc::{vec, vec::Vec};
use core::hint::select_unpredictable;

use super::table::{Table, hash};
use super::{heap_bytes, prefetch, word::WORD, work};

pub(super) struct Trie {
    /// [`Branch`]es and [`Entry`]s, each tree's together. Nothing is at 0.
    cells: Vec<[u8; WORD]>,
    /// The roots for phrases of a word or more, by that word, each with its [`tag`].
    long: Table<u32>,
    /// Those for shorter phrases, by their first byte.
    short: Vec<Link>,
}

/// Twice the position of a cell, and 1 more if it is a [`Branch`].
type Link = u32;

/// The first bit in which the phrases below it differ, and a link for each value of that bit.
struct Branch {
    bit: u16,
    links: [Link; 2],
}

/// A phrase. If no other starts with it, it is a leaf and its text follows it.
struct Entry {
    len: u16,
    id: u16,
    /// The longest phrase that it starts with, or 0.
    shorter: Link,
}

type Phrase<'a> = (&'a [u8], u16);

impl Trie {
    /// Of equal phrases, the last is found. It has room for those of any dictionary, and leaves out
    /// what training proposes beyond that.
    pub(super) fn new<'a>(phrases: impl Iterator<Item = Phrase<'a>>) -> Self {
        let mut room = LINK_MASK as usize / 2;
        let fits = |(text, _): &Phrase<'_>| {
            room = room.saturating_sub(2 + text.len().div_ceil(WORD));
            room > 0
        };
        let usable = phrases.filter(|(text, _)| (1..=LONGEST).contains(&text.len()));
        let mut phrases = Vec::from_iter(usable.take_while(fits));
        phrases.sort_unstable_by_key(|&phrase| (phrase.0.len() < WORD, phrase));
        let (long, short) = phrases.split_at(phrases.partition_point(|it| it.0.len() >= WORD));

        let long = Vec::from_iter(long.chunk_by(|a, b| hash_of(a.0) == hash_of(b.0)));
        let table = Table::with_room_for(long.len());
        let mut trie = Self { cells: vec![[0; WORD]], long: table, short: vec![0; 256] };
        for group in long {
            let (hash, root) = (group.first().and_then(|it| hash_of(it.0)), trie.add_tree(group));
            hash.into_iter().for_each(|hash| trie.long.insert(hash, tag(hash) | root));
        }
        for group in short.chunk_by(|a, b| a.0.first() == b.0.first()) {
            let (byte, root) = (group.first().and_then(|it| it.0.first()), trie.add_tree(group));
            let slot = byte.and_then(|&byte| trie.short.get_mut(usize::from(byte)));
            slot.into_iter().for_each(|slot| *slot = root);
        }
        trie.cells.shrink_to_fit();
        trie
    }

    /// The phrase's id and length. The cells visited come off the `budget`.
    #[inline(always)]
    pub(super) fn longest(&self, text: &[u8], budget: &mut isize) -> Option<(u32, usize)> {
        if let found @ Some(_) = self.longest_long(text, budget) {
            return found;
        }
        let root = *self.short.get(usize::from(*text.first()?))?;
        self.search(Some(root).filter(|&root| root != 0)?, text, budget)
    }

    /// The same, of the phrases of a word or more.
    #[inline(always)]
    pub(super) fn longest_long(&self, text: &[u8], budget: &mut isize) -> Option<(u32, usize)> {
        let hash = hash_of(text)?;
        self.long.find(hash, |slot| {
            self.search(Some(slot ^ tag(hash)).filter(|&root| root <= LINK_MASK)?, text, budget)
        })
    }

    pub(super) fn prefetch(&self) {
        self.long.prefetch();
        prefetch(&self.cells, |cell| cell[0]);
        prefetch(&self.short, |&root| root);
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.cells) + self.long.heap_bytes() + heap_bytes(&self.short)
    }

    #[inline(always)]
    fn search(&self, root: Link, text: &[u8], budget: &mut isize) -> Option<(u32, usize)> {
        let Entry { len, id, .. } = Entry::from(self.find(root, text, budget));
        (len != 0).then_some((id.into(), len.into()))
    }

    #[inline(never)]
    fn find(&self, mut link: Link, text: &[u8], budget: &mut isize) -> [u8; WORD] {
        let mut cell = |link: Link| {
            work::count(1);
            *budget -= 1;
            self.cells.get(link as usize / 2).copied().unwrap_or_default()
        };
        while link % 2 == 1 {
            let Branch { bit, links: [clear, set] } = cell(link).into();
            link = select_unpredictable(is_set(text, bit), set, clear);
        }
        let mut found = cell(link);
        let words = self.cells.get(link as usize / 2 + 1..).unwrap_or_default();
        let leaf = words.get(..usize::from(Entry::from(found).len).div_ceil(WORD));
        let common = common_prefix_len(leaf.unwrap_or_default().as_flattened(), text);
        while usize::from(Entry::from(found).len) > common {
            found = cell(Entry::from(found).shorter);
        }
        *budget -= (common / WORD) as isize;
        found
    }

    /// The `phrases` are in order. No recursion, since they can nest thousands deep.
    fn add_tree(&mut self, phrases: &[Phrase<'_>]) -> Link {
        let (mut starts, mut leaves) = (Vec::<(&[u8], Link)>::new(), Vec::new());
        for (position, &(text, id)) in phrases.iter().enumerate() {
            while starts.pop_if(|(start, _)| !text.starts_with(start)).is_some() {}
            let shorter = starts.last().map_or(0, |&(_, link)| link);
            let link = self.push(Entry { len: text.len() as u16, id, shorter }.into());
            starts.push((text, link));
            if phrases.get(position + 1).is_none_or(|(next, _)| !next.starts_with(text)) {
                self.cells.extend(text.chunks(WORD).map(padded));
                leaves.push((text, link));
            }
        }

        // A tree has one branch fewer than leaves, so the place of each is known beforehand.
        let link_to = |leaves: &[(&[u8], Link)], place: usize| match leaves {
            &[(_, link)] => link,
            _ => place as Link * 2 + 1,
        };
        let (root, mut waiting) = (link_to(&leaves, self.cells.len()), vec![&leaves[..]]);
        while let Some(group) = waiting.pop() {
            let &[(first, _), .., (last, _)] = group else { continue };
            let byte = common_prefix_len(first, last);
            let difference = first.get(byte).zip(last.get(byte)).map_or(0, |(a, b)| a ^ b);
            let bit = (byte * 8) as u16 | difference.leading_zeros() as u16;
            let (clear, set) = group.split_at(group.partition_point(|it| !is_set(it.0, bit)));
            let place = self.cells.len();
            let links = [link_to(clear, place + 1), link_to(set, place + clear.len())];
            self.push(Branch { bit, links }.into());
            waiting.extend([set, clear]);
        }
        root
    }

    fn push(&mut self, cell: [u8; WORD]) -> Link {
        self.cells.push(cell);
        (self.cells.len() as Link - 1) * 2
    }
}

impl From<Branch> for [u8; WORD] {
    fn from(Branch { bit, links: [clear, set] }: Branch) -> Self {
        (u64::from(set) << 40 | u64::from(clear) << 16 | u64::from(bit)).to_le_bytes()
    }
}

impl From<[u8; WORD]> for Branch {
    #[inline(always)]
    fn from(cell: [u8; WORD]) -> Self {
        let cell = u64::from_le_bytes(cell);
        Self { bit: cell as u16, links: [(cell >> 16) as Link & LINK_MASK, (cell >> 40) as Link] }
    }
}

impl From<Entry> for [u8; WORD] {
    fn from(Entry { len, id, shorter }: Entry) -> Self {
        (u64::from(shorter) << 32 | u64::from(id) << 16 | u64::from(len)).to_le_bytes()
    }
}

impl From<[u8; WORD]> for Entry {
    #[inline(always)]
    fn from(cell: [u8; WORD]) -> Self {
        let cell = u64::from_le_bytes(cell);
        Self { len: cell as u16, id: (cell >> 16) as u16, shorter: (cell >> 32) as Link }
    }
}

/// Of its first word.
#[inline(always)]
fn hash_of(text: &[u8]) -> Option<u64> {
    Some(hash(u64::from_le_bytes(*text.first_chunk()?)))
}

/// Bits of a hash that fit above a link. They spare most searches of another word's tree.
#[inline(always)]
fn tag(hash: u64) -> u32 {
    (hash >> 16) as u32 & !LINK_MASK
}

/// Bits are counted from the highest of the first byte. Those past the end are clear.
#[inline(always)]
fn is_set(text: &[u8], bit: u16) -> bool {
    text.get(usize::from(bit / 8)).is_some_and(|byte| byte << (bit % 8) >= 0x80)
}

fn padded(bytes: &[u8]) -> [u8; WORD] {
    core::array::from_fn(|position| bytes.get(position).copied().unwrap_or_default())
}

#[inline(always)]
pub(super) fn common_prefix_len(a: &[u8], b: &[u8]) -> usize {
    let mut len = 0;
    for (&a, &b) in a.as_chunks().0.iter().zip(b.as_chunks().0) {
        work::count(1);
        match u64::from_le_bytes(a) ^ u64::from_le_bytes(b) {
            0 => len += WORD,
            difference => return len + difference.trailing_zeros() as usize / 8,
        }
    }
    while a.get(len).is_some_and(|byte| b.get(len) == Some(byte)) {
        len += 1;
    }
    len
}

const LINK_MASK: Link = (1 << 24) - 1;
/// As far as a branch can count bits.
const LONGEST: usize = 1 << 13;

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests {
    use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};

    use super::Trie;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(0),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn it_finds_what_trying_every_phrase_finds(
            phrases in vec(vec(select(&b"aaaaaaaab\0\xff"[..]), 1..28), 1..60),
            text in vec(select(&b"aaaaaaaab\0\xff"[..]), 0..40),
        ) {
            let trie = Trie::new(phrases.iter().map(|it| &it[..]).zip(0..));
            for text in (0..=text.len()).map(|start| &text[start..]) {
                let found = phrases.iter().zip(0..).filter(|(phrase, _)| text.starts_with(phrase));
                let longest = found.map(|(phrase, id)| (id, phrase.len())).max_by_key(|it| it.1);
                prop_assert_eq!(trie.longest(text, &mut 0), longest);
            }
        }
    }
}
