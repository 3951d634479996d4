//! Chooses the phrases of a dictionary, within its size limit.

use alloc::{
    collections::{BTreeMap, BTreeSet},
    vec::Vec,
};
use core::cmp::Reverse;

use super::{Sample, candidates::propose, draft::Draft};
use crate::{
    Dictionary,
    dictionary::contents::{MAX_PHRASES, MAX_TEXT_LEN},
};

pub(super) struct Selection<'a> {
    pub(super) samples: Vec<&'a Sample>,
    pub(super) min_subjects: usize,
    pub(super) max_bytes: usize,
}

impl<'a> Selection<'a> {
    /// `None` if not even an empty one fits.
    pub(super) fn dictionary(&self) -> Option<Dictionary> {
        let candidates = || propose(&self.samples, self.min_subjects);
        let (dictionary, left_out) = self.fit(self.rank(candidates()))?;
        if left_out.is_empty() {
            return Some(dictionary);
        }
        // Values with no room may share a start or a word, which now earns a place.
        let (dictionary, _) = self.fit(self.rank(&candidates() - &left_out))?;
        Some(dictionary)
    }

    /// Settles on the phrases worth keeping, most useful first.
    fn rank(&self, mut texts: BTreeSet<Vec<u8>>) -> Vec<Vec<u8>> {
        // Dropping a phrase hands its uses to shorter ones, so those get their turn before they go.
        for _ in 0..PRUNING_ROUNDS {
            let rarely_used = self.draft(texts.clone()).rarely_used();
            texts.retain(|text| !rarely_used.contains(text));
        }
        let mut current = self.draft(texts);
        // The pieces stay beside their joins, for the day that one of them changes.
        let pieces: BTreeMap<_, _> = current.used().collect();
        let with_pieces =
            |more: &mut dyn Iterator<Item = Vec<u8>>| pieces.keys().cloned().chain(more).collect();
        current = self.draft(with_pieces(&mut core::iter::empty()));
        for _ in 0..JOINING_ROUNDS {
            let texts =
                with_pieces(&mut current.used().map(|(text, _)| text).chain(current.joined()));
            current = self.draft(texts);
        }

        let mut worth = pieces.clone();
        worth.extend(current.used());
        let mut ranked: Vec<_> = worth.into_iter().collect();
        ranked.sort_by_key(|(text, covered)| Reverse(covered * 16 / (text.len() + 8)));
        ranked.into_iter().map(|(text, _)| text).collect()
    }

    /// The dictionary of as many of the first phrases as fit, and the phrases that do not.
    fn fit(&self, mut ranked: Vec<Vec<u8>>) -> Option<(Dictionary, BTreeSet<Vec<u8>>)> {
        let mut room = MAX_TEXT_LEN;
        let is_too_long =
            |text: &mut Vec<u8>| room.checked_sub(text.len()).map(|left| room = left).is_none();
        let mut left_out: BTreeSet<_> = ranked.extract_if(.., is_too_long).collect();
        let mut count = ranked.len().min(MAX_PHRASES);
        loop {
            left_out.extend(ranked.drain(count..));
            let contents = self.draft(ranked.iter().cloned().collect()).into_contents();
            let dictionary = Dictionary::from_contents(&contents);
            let len = dictionary.as_ref().map_or(usize::MAX, |dictionary| dictionary.line().len());
            match dictionary {
                Some(dictionary) if len <= self.max_bytes => return Some((dictionary, left_out)),
                _ if count == 0 => return None,
                _ => count = count * (self.max_bytes * 100 / len).clamp(50, 95) / 100,
            }
        }
    }

    fn draft(&self, texts: BTreeSet<Vec<u8>>) -> Draft<'a> {
        Draft::new(texts, &self.samples, self.min_subjects)
    }
}

const PRUNING_ROUNDS: usize = 3;
/// Each round can double a template's length.
const JOINING_ROUNDS: usize = 8;
