//! Marks the text that learning must leave out, since anyone with an account supplies its samples.
//!
//! If any three subjects could share a text, two accounts could test a guess at a third user's claim:
//! the right one would make their own tokens smaller. So text is counted within one claim, and a
//! claim that differs for most subjects is personal. Of that, only what a crowd shares is learned.

use alloc::vec::Vec;
use core::ops::Range;

use hashbrown::HashMap;
use xxhash_rust::xxh64::xxh64;

use super::{claims::words, pace::pause, sample::Sample, sample::Secrecy, tally::Tally};
use crate::codec::uuid;

/// Each sample must be of another subject.
pub(super) async fn hide(samples: &mut [Sample], min_subjects: usize) {
    let mut claims = HashMap::<_, Vec<_>>::new();
    for (number, sample) in samples.iter().enumerate() {
        for (claim, place) in places(&sample.text) {
            claims.entry(claim).or_default().push(Value { sample: number, place });
        }
        pause().await;
    }
    for values in claims.values() {
        for Value { sample, place } in unshared(values, samples, min_subjects).await {
            if let Some(sample) = samples.get_mut(sample) {
                sample.hide(place, Secrecy::Personal);
            }
        }
    }
}

/// How many of `subjects` must share a personal text: most of them, up to a limit.
pub(super) fn crowd(subjects: usize, min_subjects: usize) -> usize {
    most(subjects, min_subjects).min(LARGEST_CROWD)
}

/// Over half of `subjects`, and more than two accounts and the user they ask about.
fn most(subjects: usize, min_subjects: usize) -> usize {
    (subjects / 2).max(min_subjects) + 1
}

struct Value {
    sample: usize,
    place: Range<usize>,
}

/// The parts of one claim's values that too few subjects share.
async fn unshared(values: &[Value], samples: &[Sample], min_subjects: usize) -> Vec<Value> {
    let text = |value: &Value, margin: usize| {
        let text = samples.get(value.sample).map_or(&[][..], |sample| &sample.text);
        let end = text.len().min(value.place.end + margin);
        text.get(value.place.start.saturating_sub(margin)..end).unwrap_or_default()
    };
    let by_sample = || values.chunk_by(|a, b| a.sample == b.sample);

    let mut whole = Tally::new();
    for own in by_sample() {
        own.iter().for_each(|value| whole.add(text(value, 0), value.sample as u64));
        pause().await;
    }
    let sharers = |value| whole.seen(&text(value, 0)).subjects();
    let have_company = by_sample().filter(|own| own.iter().any(|it| sharers(it) >= min_subjects));
    // A claim that few subjects have is judged as if more had it.
    let holders = by_sample().count().max(samples.len().min(FEWEST_HOLDERS));
    let needed = match have_company.count() >= most(holders, min_subjects) {
        true => min_subjects,
        false => crowd(samples.len(), min_subjects),
    };

    let rare = Vec::from_iter(values.iter().filter(|value| sharers(value) < needed));
    let grams_of = |value| {
        let is_uuid = text(value, 0).len() == uuid::LEN && uuid::variety(text(value, 0)).is_some();
        text(value, MARGIN).windows(GRAM).filter(move |_| !is_uuid)
    };
    let mut grams = Tally::new();
    for own in by_sample().filter(|_| !rare.is_empty()) {
        for value in own {
            grams_of(value).for_each(|gram| grams.add_within(MAX_GRAMS, gram, value.sample as u64));
        }
        pause().await;
    }

    let mut unshared = Vec::new();
    for value @ Value { sample, place } in rare {
        let mut start = place.start;
        let is_shared = |(_, gram): &(_, _)| grams.seen(gram).subjects() >= needed;
        for (at, _) in (place.start.saturating_sub(MARGIN)..).zip(grams_of(value)).filter(is_shared)
        {
            unshared.extend((start < at).then_some(Value { sample: *sample, place: start..at }));
            start = at + GRAM;
        }
        unshared.push(Value { sample: *sample, place: start.min(place.end)..place.end });
    }
    unshared
}

/// Each value, by the hash of its claim: the outermost and the innermost name that lead to it. Those
/// between are often keys, as in `resource_access.<client>.roles`. Names count as values too.
fn places(text: &[u8]) -> impl Iterator<Item = (u64, Range<usize>)> {
    let (mut parents, mut claim) = (Vec::new(), 0);
    words(text).filter_map(move |word| {
        match word.first {
            b'{' => parents.push(claim),
            b'}' => claim = parents.pop().unwrap_or(0),
            _ if word.is_name => {
                let outermost = parents.get(1).copied().unwrap_or(0);
                claim = xxh64(word.of(text), outermost);
                return Some((outermost ^ parents.len() as u64, word.place));
            }
            _ => {}
        }
        (!word.place.is_empty()).then_some((claim, word.place))
    })
}

const FEWEST_HOLDERS: usize = 12;
/// Most of the subjects of a topic's first dictionary. Asking more of later ones would stop no one.
const LARGEST_CROWD: usize = 13;
const GRAM: usize = 6;
/// A gram may reach this far beyond a value, so that a short start or end can be shared too.
const MARGIN: usize = 3;
const MAX_GRAMS: usize = 16 << 10;
