//! Finds the phrases that are worth joining to the text after them.

use alloc::{vec, vec::Vec};

use hashbrown::HashMap;

use super::{claims::last_claim, tally::Seen};
use crate::codec::{parse::Piece, phrases::Phrase, phrases::Phrases, step::Kind};
use crate::dictionary::contents::MAX_PHRASE_LEN;

pub(super) struct Joins<'a> {
    phrases: &'a Phrases,
    /// By phrase.
    followers: Vec<Followers<'a>>,
    /// How often each text was a piece other than a phrase.
    other_pieces: HashMap<&'a [u8], usize>,
    previous_phrase: Option<u32>,
}

/// What came right after one phrase.
#[derive(Clone, Default)]
struct Followers<'a> {
    /// The first to do so, which is the only one that can always follow.
    first: Option<(&'a [u8], Seen)>,
    separators: [Seen; SEPARATORS.len()],
}

impl<'a> Joins<'a> {
    pub(super) fn new(phrases: &'a Phrases) -> Self {
        let followers = vec![Followers::default(); phrases.count()];
        Self { phrases, followers, other_pieces: HashMap::new(), previous_phrase: None }
    }

    /// Takes every piece of every sample, in order.
    pub(super) fn add(&mut self, Piece { step, text, .. }: Piece<'a>, subject: u64) {
        let previous = self.previous_phrase.filter(|_| step.kind != Kind::Time && !text.is_empty());
        if let Some(followers) = previous.and_then(|id| self.followers.get_mut(id as usize)) {
            let (first, seen) = followers.first.get_or_insert((text, Seen::default()));
            if *first == text {
                seen.add(subject);
            }
            for (separator, seen) in SEPARATORS.into_iter().zip(&mut followers.separators) {
                if separator == text {
                    seen.add(subject);
                }
            }
        }
        self.previous_phrase = (step.kind == Kind::Phrase).then_some(step.argument);
        if step.kind != Kind::Phrase {
            *self.other_pieces.entry(text).or_default() += 1;
        }
    }

    /// Takes the place of a piece that nothing may be joined to.
    pub(super) fn skip(&mut self) {
        self.previous_phrase = None;
    }

    /// Each phrase joined to the text that always follows it: a step less, at no loss.
    pub(super) fn joined(
        &self,
        all: &[Phrase],
        uses: &[Seen],
        min_subjects: usize,
    ) -> Vec<Vec<u8>> {
        let times_as_piece = |text: &[u8]| {
            let phrase = self.phrases.longest(text, &mut 0).filter(|&(_, len)| len == text.len());
            let as_phrase = phrase.and_then(|(id, _)| uses.get(id as usize));
            as_phrase.map_or(0, |seen| seen.times()) + self.other_pieces.get(text).unwrap_or(&0)
        };
        let mut joined = Vec::new();
        for ((followers, uses), Phrase { text: phrase, .. }) in
            self.followers.iter().zip(uses).zip(all)
        {
            // Joining each of a claim's many values to the next claim would only double them.
            let template = followers.first.filter(|&(next, pair)| {
                pair.times() == uses.times()
                    && (last_claim(phrase).is_some()
                        || pair.times() * 4 >= times_as_piece(next) * 3)
            });
            // In long lists that is worth it, as it halves the steps.
            let in_long_list =
                (SEPARATORS.into_iter().zip(followers.separators)).filter(|(_, pair)| {
                    pair.times() * 4 >= uses.times() * 3 && !phrase.contains(&b'"')
                });
            for (next, pair) in template.into_iter().chain(in_long_list) {
                if pair.subjects() >= min_subjects && phrase.len() + next.len() <= MAX_PHRASE_LEN {
                    joined.push([&phrase[..], next].concat());
                }
            }
        }
        joined
    }
}

const SEPARATORS: [&[u8]; 2] = [b"\",\"", b"\", \""];
