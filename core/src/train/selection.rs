//! Chooses the phrases of a dictionary, within its size limit.

use alloc::{collections::BTreeSet, vec::Vec};
use core::cmp::Reverse;

use super::{candidates::propose, draft::Draft, pace::pause, sample::Sample};
use crate::dictionary::Dictionary;
use crate::dictionary::contents::{MAX_PHRASES, MAX_TEXT_LEN};

pub(super) struct Selection<'a> {
    pub(super) samples: &'a [Sample],
    pub(super) min_subjects: usize,
    pub(super) max_bytes: usize,
    /// Takes the share that is done.
    pub(super) report: &'a mut dyn FnMut(f64),
    /// Over the samples so far. Each takes about as long as any other.
    pub(super) passes: usize,
}

impl<'a> Selection<'a> {
    /// `None` if not even an empty one fits.
    pub(super) async fn dictionary(mut self) -> Option<Dictionary> {
        let candidates = propose(self.samples, self.min_subjects).await;
        self.advance(PROPOSING_PASSES);
        let ranked = self.rank(candidates.clone()).await;
        let (dictionary, left_out) = self.fit(ranked).await?;
        if left_out.is_empty() {
            return Some(dictionary);
        }
        // Values with no room may share a start or a word, which now earns a place.
        let ranked = self.rank(&candidates - &left_out).await;
        Some(self.fit(ranked).await?.0)
    }

    /// Settles on the phrases worth keeping, most useful first.
    async fn rank(&mut self, mut texts: BTreeSet<Vec<u8>>) -> Vec<Vec<u8>> {
        // Dropping a phrase hands its uses to shorter ones, so those get their turn before they go.
        for rounds_left in (0..PRUNING_ROUNDS).rev() {
            let draft = self.draft(&texts);
            if draft.rarely_used().await.filter(|&text| texts.remove(text)).count() == 0 {
                self.advance(rounds_left);
                break;
            }
        }
        // The pieces stay beside their joins, for the day that one of them changes.
        let (pieces, _) = self.draft(&texts).trial().await;
        let mut worth = pieces.clone();
        texts = pieces.keys().cloned().collect();
        for rounds_left in (0..=JOINING_ROUNDS).rev() {
            let (used, joined) = self.draft(&texts).trial().await;
            let next = pieces.keys().chain(used.keys()).cloned().chain(joined).collect();
            if next == texts || rounds_left == 0 {
                worth.extend(used);
                self.advance(rounds_left);
                break;
            }
            texts = next;
        }

        let mut ranked: Vec<_> = worth.into_iter().collect();
        ranked.sort_by_key(|(text, covered)| Reverse(covered * 16 / (text.len() + 8)));
        ranked.into_iter().map(|(text, _)| text).collect()
    }

    /// The dictionary of as many of the first phrases as fit, and the phrases that do not.
    async fn fit(&mut self, mut ranked: Vec<Vec<u8>>) -> Option<(Dictionary, BTreeSet<Vec<u8>>)> {
        let mut room = MAX_TEXT_LEN;
        let is_too_long =
            |text: &mut Vec<u8>| room.checked_sub(text.len()).map(|left| room = left).is_none();
        let mut left_out: BTreeSet<_> = ranked.extract_if(.., is_too_long).collect();
        let mut count = ranked.len().min(MAX_PHRASES);
        loop {
            left_out.extend(ranked.drain(count..));
            let contents = self.draft(&ranked.iter().cloned().collect()).into_contents().await;
            pause().await;
            let dictionary = Dictionary::from_contents(contents);
            let len = dictionary.as_ref().map_or(usize::MAX, |dictionary| dictionary.line().len());
            match dictionary {
                Some(dictionary) if len <= self.max_bytes => return Some((dictionary, left_out)),
                _ if count == 0 => return None,
                _ => count = count * (self.max_bytes * 100 / len).clamp(50, 95) / 100,
            }
        }
    }

    fn draft(&mut self, texts: &BTreeSet<Vec<u8>>) -> Draft<'a> {
        self.advance(1);
        Draft::new(texts, self.samples, self.min_subjects)
    }

    /// For passes that were made, or that turned out to be needless.
    fn advance(&mut self, passes: usize) {
        self.passes += passes;
        (self.report)(self.passes as f64 / EXPECTED_PASSES.max(self.passes + 1) as f64);
    }
}

/// For samples with more phrases than fit, which are the slow ones.
const EXPECTED_PASSES: usize =
    PROPOSING_PASSES + 2 * (PRUNING_ROUNDS + 2 + JOINING_ROUNDS + USUAL_FITTING_ROUNDS);
/// Proposing takes about as long as this many.
const PROPOSING_PASSES: usize = 10;
const USUAL_FITTING_ROUNDS: usize = 3;
const PRUNING_ROUNDS: usize = 3;
/// Each round can double a template's length.
const JOINING_ROUNDS: usize = 8;
