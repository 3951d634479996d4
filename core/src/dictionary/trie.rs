//! Finds the longest phrase that a text starts with.

use alloc::{vec, vec::Vec};

/// A radix tree in flat arrays, with the children of a node side by side.
pub(super) struct Trie {
    nodes: Vec<Node>,
    /// The first byte of each node's label, apart from `nodes` so that a scan reads little memory.
    initials: Vec<u8>,
    labels: Vec<u8>,
    /// The root's child for each byte, or 0.
    first_level: [u16; 256],
}

#[derive(Clone, Default)]
struct Node {
    label: (u32, u32),
    children: (u32, u32),
    phrase: Option<u32>,
}

impl Trie {
    /// Of equal phrases, the one with the highest id is found.
    pub(super) fn new(mut phrases: Vec<(&[u8], u32)>) -> Self {
        phrases.sort_unstable();
        let mut trie = Self {
            nodes: Vec::new(),
            initials: vec![0],
            labels: Vec::new(),
            first_level: [0; 256],
        };
        // One entry a node, in breadth-first order: its phrases, and the bytes above its label.
        let mut queue = vec![(phrases.as_slice(), 0)];
        while let Some(&(group, depth)) = queue.get(trie.nodes.len()) {
            let label = match (group.first(), group.last()) {
                (Some((first, _)), Some((last, _))) if !trie.nodes.is_empty() => {
                    first.get(depth..common_prefix_len(first, last)).unwrap_or_default()
                }
                _ => &[],
            };
            let depth = depth + label.len();
            let mut node = Node::default();
            node.label.0 = trie.labels.len() as u32;
            trie.labels.extend_from_slice(label);
            node.label.1 = trie.labels.len() as u32;
            node.children.0 = queue.len() as u32;
            for branch in group.chunk_by(|(a, _), (b, _)| a.get(depth) == b.get(depth)) {
                let Some(&(text, id)) = branch.last() else { continue };
                match text.get(depth) {
                    Some(&initial) => {
                        trie.initials.push(initial);
                        queue.push((branch, depth));
                    }
                    None => node.phrase = Some(id),
                }
            }
            node.children.1 = queue.len() as u32;
            trie.nodes.push(node);
        }

        let root_children = trie.nodes.first().map_or(0, |root| root.children.1 as usize);
        for (node, &initial) in trie.initials.iter().enumerate().take(root_children).skip(1) {
            if let Some(slot) = trie.first_level.get_mut(usize::from(initial)) {
                *slot = node as u16;
            }
        }
        trie
    }

    /// The phrase's id and length.
    #[inline]
    pub(super) fn longest(&self, text: &[u8]) -> Option<(u32, usize)> {
        let first = usize::from(*self.first_level.get(usize::from(*text.first()?))?);
        let mut next = Some(first).filter(|&node| node > 0);
        let (mut rest, mut longest) = (text, None);
        while let Some(node) = next.and_then(|node| self.nodes.get(node)) {
            let label = self.labels.get(node.label.0 as usize..node.label.1 as usize)?;
            if common_prefix_len(label, rest) < label.len() {
                break;
            }
            rest = rest.get(label.len()..)?;
            if let Some(id) = node.phrase {
                longest = Some((id, text.len() - rest.len()));
            }
            let initials = self.initials.get(node.children.0 as usize..node.children.1 as usize)?;
            let child =
                rest.first().and_then(|byte| initials.iter().position(|initial| initial == byte));
            next = child.map(|child| node.children.0 as usize + child);
        }
        longest
    }
}

#[inline]
pub(crate) fn common_prefix_len(a: &[u8], b: &[u8]) -> usize {
    let mut len = 0;
    for (&a, &b) in a.as_chunks().0.iter().zip(b.as_chunks().0) {
        let difference = u64::from_le_bytes(a) ^ u64::from_le_bytes(b);
        if difference != 0 {
            return len + difference.trailing_zeros() as usize / 8;
        }
        len += 8;
    }
    let (a, b) = (a.get(len..).unwrap_or_default(), b.get(len..).unwrap_or_default());
    len + a.iter().zip(b).take_while(|(a, b)| a == b).count()
}
