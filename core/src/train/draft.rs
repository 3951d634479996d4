//! A set of phrases tried on the samples with the real parser.

use alloc::{
    collections::{BTreeMap, BTreeSet},
    vec,
    vec::Vec,
};

use super::{Sample, claims::last_claim, codes::code_lengths, tally::Tally};
use crate::{
    codec::{
        context::{Choice, ContextId},
        parse::{Piece, parse},
        phrases::{Phrase, Phrases},
        step::Kind,
    },
    dictionary::{
        built_in,
        contents::{Contents, MAX_CONTEXTS, MAX_PHRASE_LEN},
    },
};

pub(super) struct Draft<'a> {
    trained: Vec<Phrase>,
    phrases: Phrases,
    context_count: usize,
    min_subjects: usize,
    uses: Tally<u32>,
    /// A phrase and the text of the piece right after it.
    pairs: Tally<(u32, &'a [u8])>,
    /// The text of any piece.
    pieces: Tally<&'a [u8]>,
    /// Each step, as exactly as a context might code it.
    steps: Tally<(ContextId, Kind, Choice)>,
}

impl<'a> Draft<'a> {
    pub(super) fn new(
        texts: BTreeSet<Vec<u8>>,
        samples: &[&'a Sample],
        min_subjects: usize,
    ) -> Self {
        let mut contexts = BTreeMap::new();
        let mut context_of = |claim: &[u8]| {
            // Claims beyond the limit share the last context.
            let next = (contexts.len() + 2).min(MAX_CONTEXTS);
            *contexts.entry(claim.to_vec()).or_insert(ContextId(next as u16))
        };
        let trained: Vec<_> = texts
            .into_iter()
            .map(|text| Phrase { enters: last_claim(&text).map(&mut context_of), text })
            .collect();
        let context_count =
            if trained.is_empty() { 0 } else { (contexts.len() + 1).min(MAX_CONTEXTS) };

        let phrases = Phrases::new(built_in::phrases(), &trained);
        let (mut uses, mut pairs, mut pieces, mut steps) =
            (Tally::new(), Tally::new(), Tally::new(), Tally::new());
        for &Sample { subject, text, .. } in samples {
            let (mut previous, mut has_time) = (None, false);
            parse(text, &phrases, |Piece { step, context, text, .. }| {
                // Later times are lifetimes, but the first is the date of sampling.
                let is_date = step.kind == Kind::Time && !core::mem::replace(&mut has_time, true);
                let is_open = is_date || !step.kind.has_argument();
                let choice = if is_open { Choice::Open(step.kind) } else { Choice::Exact(step) };
                steps.add((context, step.kind, choice), *subject);
                pieces.add(text, *subject);
                if let Some(id) = previous.filter(|_| step.kind != Kind::Time && !text.is_empty()) {
                    pairs.add((id, text), *subject);
                }
                previous = (step.kind == Kind::Phrase).then_some(step.argument);
                previous.into_iter().for_each(|id| uses.add(id, *subject));
            });
        }
        Self { trained, phrases, context_count, min_subjects, uses, pairs, pieces, steps }
    }

    /// The trained phrases that enough subjects used, each with the bytes of text it covered.
    pub(super) fn used(&self) -> impl Iterator<Item = (Vec<u8>, usize)> {
        self.uses
            .iter()
            .filter(|&(&id, seen)| {
                self.phrases.is_trained(id) && seen.subjects >= self.min_subjects
            })
            .filter_map(|(&id, seen)| {
                self.phrases.text(id).map(|text| (text.to_vec(), text.len() * seen.times))
            })
    }

    /// The phrases that were used, but by too few subjects.
    pub(super) fn rarely_used(&self) -> BTreeSet<Vec<u8>> {
        let rare = self.uses.iter().filter(|(_, seen)| seen.subjects < self.min_subjects);
        rare.filter_map(|(&id, _)| self.phrases.text(id)).map(<[u8]>::to_vec).collect()
    }

    /// Each phrase joined to the text that always follows it: a step less, at no loss.
    pub(super) fn joined(&self) -> impl Iterator<Item = Vec<u8>> {
        self.pairs.iter().filter_map(|(&(id, next), pair)| {
            let phrase = self.phrases.text(id)?;
            let always_follows = pair.times == self.uses.seen(&id).times;
            // Joining each of a claim's many values to the next claim would only double them.
            let is_template =
                last_claim(phrase).is_some() || pair.times * 4 >= self.pieces.seen(&next).times * 3;
            // In long lists that is worth it, as it halves the steps.
            let is_in_long_list = matches!(next, b"\",\"" | b"\", \"")
                && pair.times * 4 >= self.uses.seen(&id).times * 3
                && !phrase.contains(&b'"');
            let is_allowed =
                pair.subjects >= self.min_subjects && phrase.len() + next.len() <= MAX_PHRASE_LEN;
            ((always_follows && is_template || is_in_long_list) && is_allowed)
                .then(|| [phrase, next].concat())
        })
    }

    pub(super) fn into_contents(self) -> Contents {
        let steps: Vec<_> = self.steps.iter().collect();
        let mut weights =
            vec![BTreeMap::from([(Choice::Open(Kind::Escape), 1)]); self.context_count];
        for group in steps.chunk_by(|(a, _), (b, _)| (a.0, a.1) == (b.0, b.1)) {
            let of_kind: usize = group.iter().map(|(_, seen)| seen.times).sum();
            for &(&(context, kind, choice), seen) in group {
                let Some(weights) = weights.get_mut(usize::from(context.0).wrapping_sub(1)) else {
                    continue;
                };
                let is_typical = kind == Kind::Phrase || seen.times * 8 >= of_kind;
                let choice = if is_typical && seen.subjects >= self.min_subjects {
                    choice
                } else {
                    Choice::Open(kind)
                };
                *weights.entry(choice).or_default() += seen.times;
            }
        }
        Contents { phrases: self.trained, contexts: weights.iter().map(code_lengths).collect() }
    }
}
