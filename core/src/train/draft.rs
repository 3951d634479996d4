//! A set of phrases tried on the samples with the real parser.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::{vec, vec::Vec};

use super::sample::{Sample, Secrecy};
use super::tally::{Seen, Tally};
use super::{claims::last_claim, codes::code_lengths, joins::Joins, pace::pause, personal};
use crate::codec::context::{Choice, ContextId};
use crate::codec::parse::{Piece, parse};
use crate::codec::{codebook::Codebook, phrases::Phrase, phrases::Phrases, step::Kind};
use crate::dictionary::{built_in, contents::Contents, contents::MAX_CONTEXTS};

pub(super) struct Draft<'a> {
    /// The built-in phrases, then its own.
    all: Vec<Phrase>,
    phrases: Phrases,
    context_count: usize,
    samples: &'a [Sample],
    min_subjects: usize,
}

impl<'a> Draft<'a> {
    pub(super) fn new(
        texts: &BTreeSet<Vec<u8>>,
        samples: &'a [Sample],
        min_subjects: usize,
    ) -> Self {
        let mut contexts = BTreeMap::new();
        let mut context_of = |claim: &[u8]| {
            // Claims beyond the limit share the last context.
            let next = (contexts.len() + 2).min(MAX_CONTEXTS);
            *contexts.entry(claim.to_vec()).or_insert(ContextId(next as u16))
        };
        let phrase =
            |text: Vec<u8>| Phrase { enters: last_claim(&text).map(&mut context_of), text };
        let trained = Vec::from_iter(texts.iter().cloned().map(phrase));
        let context_count =
            if trained.is_empty() { 0 } else { (contexts.len() + 1).min(MAX_CONTEXTS) };

        let Codebook { phrases: all, built_in_count, .. } =
            built_in::codebook_with(trained, Vec::new());
        Self {
            phrases: Phrases::new(&all, built_in_count),
            all,
            context_count,
            samples,
            min_subjects,
        }
    }

    /// The phrases that were used, but by too few subjects.
    pub(super) async fn rarely_used(&self) -> impl Iterator<Item = &[u8]> {
        let uses = self.parse_samples(|_, _| {}).await.into_iter().zip(&self.all);
        let rare = uses.filter(|(seen, _)| (1..self.min_subjects).contains(&seen.subjects()));
        rare.map(|(_, phrase)| &phrase.text[..])
    }

    /// The trained phrases that enough subjects used, each with the bytes of text it covered, and
    /// longer phrases to try next.
    pub(super) async fn trial(&self) -> (BTreeMap<Vec<u8>, usize>, Vec<Vec<u8>>) {
        let mut joins = Joins::new(&self.phrases);
        let take = |piece, sample: &Sample| match sample.hides(piece) {
            true => joins.skip(),
            false => joins.add(piece, sample.subject),
        };
        let uses = self.parse_samples(take).await;
        let used = (uses.iter().zip(&self.all).zip(0..))
            .filter(|&((seen, _), id)| {
                self.phrases.is_trained(id) && seen.subjects() >= self.min_subjects
            })
            .map(|((seen, Phrase { text, .. }), _)| (text.clone(), text.len() * seen.times()));
        (used.collect(), joins.joined(&self.all, &uses, self.min_subjects))
    }

    pub(super) async fn into_contents(self) -> Contents {
        // Each step, as exactly as a context might code it.
        let (mut steps, mut has_time) = (Tally::new(), false);
        self.parse_samples(|piece @ Piece { step, context, .. }, sample| {
            // Later times are lifetimes, but the first is the date of sampling.
            let is_date = step.kind == Kind::Time && !core::mem::replace(&mut has_time, true);
            has_time &= step.kind != Kind::End;
            let secrecy = sample.secrecy_of(piece);
            let is_personal = secrecy == Secrecy::Personal;
            let is_secret =
                secrecy == Secrecy::Excluded || is_personal && step.kind == Kind::Phrase;
            let is_open = is_date || is_secret || !step.kind.has_argument();
            let choice = if is_open { Choice::Open(step.kind) } else { Choice::Exact(step) };
            steps.add((context, step.kind, choice, is_personal), sample.subject);
        })
        .await;
        let mut steps: Vec<_> = steps.iter().collect();
        steps.sort_unstable_by_key(|&(&step, _)| step);

        let subjects = self.samples.chunk_by(|a, b| a.subject == b.subject).count();
        let crowd = personal::crowd(subjects, self.min_subjects);
        let mut weights =
            vec![BTreeMap::from([(Choice::Open(Kind::Escape), 1)]); self.context_count];
        for group in steps.chunk_by(|(a, _), (b, _)| (a.0, a.1) == (b.0, b.1)) {
            let of_kind: usize = group.iter().map(|(_, seen)| seen.times()).sum();
            for &(&(context, kind, choice, is_personal), seen) in group {
                let Some(weights) = weights.get_mut(usize::from(context.0).wrapping_sub(1)) else {
                    continue;
                };
                let is_typical = kind == Kind::Phrase || seen.times() * 8 >= of_kind;
                // Personal text may have a length that a crowd shares.
                let needed = if is_personal { crowd } else { self.min_subjects };
                let is_exact = is_typical && seen.subjects() >= needed;
                let choice = if is_exact { choice } else { Choice::Open(kind) };
                *weights.entry(choice).or_default() += seen.times();
            }
        }
        let own = self.all.into_iter().zip(0..).filter(|&(_, id)| self.phrases.is_trained(id));
        let phrases = own.map(|(phrase, _)| phrase).collect();
        Contents { phrases, contexts: weights.iter().map(code_lengths).collect() }
    }

    /// Calls `each` with every piece and its sample, and gives the uses of each phrase.
    async fn parse_samples(&self, mut each: impl FnMut(Piece<'a>, &Sample)) -> Vec<Seen> {
        let mut uses = vec![Seen::default(); self.phrases.count()];
        for sample in self.samples {
            pause().await;
            parse(&sample.text, &self.phrases, |piece| {
                if piece.step.kind == Kind::Phrase
                    && !sample.hides(piece)
                    && let Some(seen) = uses.get_mut(piece.step.argument as usize)
                {
                    seen.add(sample.subject);
                }
                each(piece, sample);
            });
        }
        uses
    }
}
