//! Proposes phrases. Proposing too many is harmless: those that go unused are dropped.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;

use super::claims::{Span, last_claim, spans};
use super::{pace::pause, sample::Sample, tally::Tally};
use crate::codec::{class::is_inside_word, time, uuid};
use crate::dictionary::{built_in, contents::MAX_PHRASE_LEN};

pub(super) async fn propose(samples: &[Sample], min_subjects: usize) -> BTreeSet<Vec<u8>> {
    let mut tally = Tally::new();
    // By issuer and claim, each in the order of their subjects.
    let mut values = BTreeMap::<_, Vec<_>>::new();
    for sample in samples {
        pause().await;
        for span in spans(sample) {
            match span {
                Span::Structure(text) => {
                    tally.add(text, sample.subject);
                    // A built-in phrase may end at the quote that opens a name.
                    let names =
                        memchr::memchr_iter(b'"', text).filter_map(|quote| text.get(quote + 1..));
                    let names =
                        names.filter(|rest| rest.first().is_some_and(u8::is_ascii_alphabetic));
                    names.take(MAX_END_CUTS).for_each(|rest| tally.add(rest, sample.subject));
                }
                // Today's times would be useless tomorrow.
                Span::Value { text, .. } if time::leading(text).is_some() => {}
                Span::Value { claim, text } => {
                    tally.add(text, sample.subject);
                    if text.len() != uuid::LEN || uuid::variety(text).is_none() {
                        let value = Value { text, subject: sample.subject };
                        values.entry((sample.issuer, claim)).or_default().push(value);
                    }
                }
            }
        }
    }

    let mut fragments = Fragments::new();
    for claim in values.values() {
        constant_stretches(claim, &mut fragments).await;
        // Known values too, since a built-in phrase may end inside one; but only until enough
        // subjects have been counted, or long lists would fill the memory.
        let mut counted = Tally::new();
        for value in claim {
            pause().await;
            if counted.seen(&value.text).subjects() < min_subjects {
                counted.add(value.text, value.subject);
                fragments.entry(value.subject).or_default().extend(words_and_ends(value.text));
            }
        }
    }
    let mut fragment_tally = Tally::new();
    for (subject, texts) in fragments {
        texts.into_iter().for_each(|text| fragment_tally.add(text, subject));
        pause().await;
    }

    let common = (tally.iter().chain(fragment_tally.iter()))
        .filter(|(text, seen)| {
            seen.subjects() >= min_subjects && (1..=MAX_PHRASE_LEN).contains(&text.len())
        })
        .map(|(text, _)| text.to_vec());
    // A built-in phrase that wins a match must be able to select a trained context too.
    let claim_starts =
        built_in::phrases().map(|phrase| phrase.text).filter(|text| last_claim(text).is_some());
    common.chain(claim_starts).collect()
}

struct Value<'a> {
    text: &'a [u8],
    subject: u64,
}

/// Parts of values, by subject.
type Fragments<'a> = BTreeMap<u64, Vec<&'a [u8]>>;

/// The value's starts and ends that split no word, and its words with the mark after them.
fn words_and_ends(value: &[u8]) -> Vec<&[u8]> {
    let cuts: Vec<_> = (0..=value.len()).filter(|&cut| !is_inside_word(value, cut)).collect();
    let starts = cuts.iter().take(MAX_END_CUTS).map(|&cut| 0..cut);
    let ends = cuts.iter().rev().take(MAX_END_CUTS).map(|&cut| cut..value.len());
    let words = (1..=2)
        .flat_map(|pieces| cuts.iter().zip(cuts.iter().skip(pieces)))
        .map(|(&start, &end)| start..end);
    let found = starts.chain(ends).chain(words).filter_map(|range| value.get(range));
    found.filter(|text| text.len() >= 3).collect()
}

/// Stretches that a quarter of a claim's values share, even in the middle of a word.
async fn constant_stretches<'a>(claim: &[Value<'a>], fragments: &mut Fragments<'a>) {
    let mut grams = Tally::new();
    for (value, number) in claim.iter().step_by(claim.len().div_ceil(GRAM_VALUES)).zip(0..) {
        value.text.windows(GRAM).for_each(|gram| grams.add(gram, number));
        pause().await;
    }
    let threshold = (claim.len().min(GRAM_VALUES) / 4).max(3);
    for value in claim {
        let shared: Vec<_> = value
            .text
            .windows(GRAM)
            .map(|gram| grams.seen(&gram).subjects() >= threshold)
            .collect();
        let mut start = 0;
        for stretch in shared.chunk_by(|a, b| a == b) {
            if let ([true, ..], Some(text)) =
                (stretch, value.text.get(start..start + stretch.len() + GRAM - 1))
            {
                fragments.entry(value.subject).or_default().push(text);
            }
            start += stretch.len();
        }
        pause().await;
    }
}

const GRAM: usize = 6;
/// Enough values of one claim to tell what a quarter of them share.
const GRAM_VALUES: usize = 256;
const MAX_END_CUTS: usize = 24;
