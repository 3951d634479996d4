//! Finds the longest phrase that a text starts with.

use alloc::{vec, vec::Vec};

use super::work;

/// A Patricia tree: the way down looks only at the bytes where phrases differ, and one comparison
/// at the bottom tells how much of that way was right.
#[derive(Default)]
pub(super) struct Trie {
    nodes: Vec<Node>,
    /// For each node, its child or [`ROOT`] for each byte from its lowest child's to its highest's.
    children: Vec<u16>,
    /// By a hash of [`SHORTCUT_LEN`] bytes, the first node that has them all. That skips the top of
    /// the tree, where most branches are. Of two that collide, one is left out.
    shortcuts: Vec<Shortcut>,
}

#[derive(Clone, Copy, Default)]
struct Shortcut {
    /// More of the hash; 0 for a free slot.
    tag: u16,
    node: u16,
}

#[derive(Clone, Copy, Default)]
struct Node {
    /// The node stands for the first `depth` bytes of this phrase.
    phrase: u16,
    depth: u16,
    /// Whether those bytes are all of the phrase.
    is_whole: bool,
    /// The nearest node above that is a whole phrase, or [`ROOT`].
    shorter: u16,
    lowest_byte: u8,
    span: u16,
    first_child: u32,
}

impl Trie {
    /// Of equal phrases, the one with the highest id is found. A dictionary's limits keep ids,
    /// lengths and the number of nodes within 16 bits.
    pub(super) fn new(mut phrases: Vec<(&[u8], u16)>) -> Self {
        phrases.sort_unstable();
        let shortcuts =
            vec![Shortcut::default(); (phrases.len() * 2).next_power_of_two().min(1 << 15)];
        let mut trie = Self { nodes: Vec::new(), children: Vec::new(), shortcuts };
        // An entry for each node, breadth first: the phrases below it, and its `shorter`.
        let mut queue = vec![(phrases.as_slice(), ROOT)];
        while let Some(&(group @ &[(first, _), ..], shorter)) = queue.get(trie.nodes.len()) {
            let this = trie.nodes.len() as u16;
            let (last, last_id) = group.last().copied().unwrap_or_default();
            let depth = if this == ROOT { 0 } else { common_prefix_len(first, last) };
            let (ending, longer) =
                group.split_at(group.partition_point(|(text, _)| text.len() == depth));
            let byte_of = |text: &[u8]| text.get(depth).copied().unwrap_or_default();
            let lowest_byte = longer.first().map_or(0, |(text, _)| byte_of(text));

            let first_child = trie.children.len();
            for branch in longer.chunk_by(|(a, _), (b, _)| byte_of(a) == byte_of(b)) {
                let byte = branch.first().map_or(lowest_byte, |(text, _)| byte_of(text));
                trie.children.resize(first_child + usize::from(byte - lowest_byte), ROOT);
                trie.children.push(queue.len() as u16);
                if depth < SHORTCUT_LEN {
                    trie.add_shortcut(branch, queue.len() as u16);
                }
                queue.push((branch, if ending.is_empty() { shorter } else { this }));
            }
            trie.nodes.push(Node {
                phrase: ending.last().map_or(last_id, |&(_, id)| id),
                depth: depth as u16,
                is_whole: !ending.is_empty(),
                shorter,
                lowest_byte,
                span: (trie.children.len() - first_child) as u16,
                first_child: first_child as u32,
            });
        }
        trie
    }

    /// The phrase's id and length. `text_of` may give more bytes after a phrase's own.
    /// The nodes visited and the words compared come off the `budget`.
    #[inline(always)]
    pub(super) fn longest<'a>(
        &self,
        text: &[u8],
        budget: &mut isize,
        text_of: impl Fn(u32) -> Option<&'a [u8]>,
    ) -> Option<(u32, usize)> {
        let mut shortcut = self.shortcut(text);
        loop {
            let mut node = match shortcut {
                Some(node) => node,
                None => self.child(self.nodes.first()?, text)?,
            };
            while let Some(child) = self.child(node, text) {
                node = child;
                *budget -= 1;
            }
            // A phrase that cannot fit is not worth comparing, however much of it matches.
            let fits = usize::from(node.depth) <= text.len();
            let compared = if fits { text } else { text.get(..SHORTCUT_LEN).unwrap_or(text) };
            let mut matched = common_prefix_len(text_of(node.phrase.into())?, compared);
            if shortcut.take().is_some() && matched < SHORTCUT_LEN {
                continue;
            }
            if !fits {
                node = self.whole_within(node, text.len())?;
                matched = common_prefix_len(text_of(node.phrase.into())?, text);
            }
            *budget -= (matched / 8) as isize;
            let node = self.whole_within(node, matched)?;
            return Some((node.phrase.into(), node.depth.into()));
        }
    }

    /// The lowest whole phrase from `node` up that has at most `len` bytes.
    #[inline(always)]
    fn whole_within<'a>(&'a self, mut node: &'a Node, len: usize) -> Option<&'a Node> {
        while !node.is_whole || usize::from(node.depth) > len {
            node = self.below_root(node.shorter)?;
        }
        Some(node)
    }

    /// Adds one to `node`, if the `phrases` below it share enough bytes.
    fn add_shortcut(&mut self, phrases: &[(&[u8], u16)], node: u16) {
        let [first, last] = [phrases.first(), phrases.last()].map(|phrase| phrase?.0.first_chunk());
        if let Some((slot, tag)) = first.filter(|_| first == last).map(|it| self.shortcut_slot(it))
            && let Some(slot) = self.shortcuts.get_mut(slot)
        {
            *slot = Shortcut { tag, node };
        }
    }

    /// Very likely the node for the start of `text`.
    #[inline(always)]
    fn shortcut(&self, text: &[u8]) -> Option<&Node> {
        let (slot, tag) = self.shortcut_slot(text.first_chunk()?);
        let shortcut = self.shortcuts.get(slot).filter(|shortcut| shortcut.tag == tag)?;
        self.nodes.get(usize::from(shortcut.node))
    }

    #[inline(always)]
    fn shortcut_slot(&self, start: &[u8; SHORTCUT_LEN]) -> (usize, u16) {
        let hash = u64::from_le_bytes(*start).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (((hash >> 48) as usize * self.shortcuts.len()) >> 16, (hash >> 32) as u16 | 1)
    }

    #[inline]
    fn child(&self, node: &Node, text: &[u8]) -> Option<&Node> {
        work::count(1);
        let offset = text.get(usize::from(node.depth))?.wrapping_sub(node.lowest_byte);
        if u16::from(offset) >= node.span {
            return None;
        }
        self.below_root(*self.children.get(node.first_child as usize + usize::from(offset))?)
    }

    #[inline]
    fn below_root(&self, node: u16) -> Option<&Node> {
        self.nodes.get(usize::from(node)).filter(|_| node != ROOT)
    }
}

#[inline]
pub(crate) fn common_prefix_len(a: &[u8], b: &[u8]) -> usize {
    let mut len = 0;
    for (&a, &b) in a.as_chunks().0.iter().zip(b.as_chunks().0) {
        work::count(1);
        let difference = u64::from_le_bytes(a) ^ u64::from_le_bytes(b);
        if difference != 0 {
            return len + difference.trailing_zeros() as usize / 8;
        }
        len += 8;
    }
    let (a, b) = (a.get(len..).unwrap_or_default(), b.get(len..).unwrap_or_default());
    len + a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

const SHORTCUT_LEN: usize = 8;
const ROOT: u16 = 0;
