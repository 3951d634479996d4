//! Huffman code lengths for a context.

use alloc::collections::{BTreeMap, BinaryHeap};
use alloc::{vec, vec::Vec};
use core::cmp::Reverse;

use crate::codec::context::{Choice, LONGEST_CODE};

/// The choices by rising code length.
pub(super) fn code_lengths(weights: &BTreeMap<Choice, usize>) -> Vec<(u8, Choice)> {
    // Halving the weights evens them out until the deepest code fits.
    let lengths = (0..usize::BITS)
        .map(|halvings| depths(weights.values().map(|weight| (weight >> halvings).max(1))))
        .find(|lengths| lengths.iter().all(|&length| length <= LONGEST_CODE))
        .unwrap_or_default();
    let mut choices: Vec<_> =
        lengths.into_iter().map(|length| length.max(1)).zip(weights.keys().copied()).collect();
    choices.sort_unstable();
    choices
}

fn depths(weights: impl ExactSizeIterator<Item = usize>) -> Vec<u8> {
    let mut depths = vec![0u8; weights.len()];
    let mut trees: BinaryHeap<_> =
        weights.enumerate().map(|(leaf, weight)| Reverse((weight, vec![leaf]))).collect();
    while let (Some(Reverse((light, mut leaves))), Some(Reverse((heavy, more)))) =
        (trees.pop(), trees.pop())
    {
        leaves.extend(more);
        for &leaf in &leaves {
            depths.get_mut(leaf).into_iter().for_each(|depth| *depth = depth.saturating_add(1));
        }
        trees.push(Reverse((light + heavy, leaves)));
    }
    depths
}
