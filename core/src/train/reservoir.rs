//! Keeps a random sample of tokens in bounded memory: the same one, in whatever order they came.

use alloc::collections::BTreeMap;

use xxhash_rust::xxh64::xxh64;

use super::sample::Sample;

/// Subjects and their samples are keyed by hashes, so dropping the last drops at random.
#[derive(Default)]
pub(super) struct Reservoir {
    subjects: BTreeMap<u64, Subject>,
    /// The sum of the subjects' weights.
    weight: usize,
    /// Neither this subject nor a later one has room, even if it would fill a gap.
    first_dropped: Option<u64>,
}

#[derive(Default)]
struct Subject {
    samples: BTreeMap<u64, Sample>,
    longest_seen: usize,
}

impl Reservoir {
    pub(super) fn add(&mut self, mut sample: Sample) {
        if self.first_dropped.is_some_and(|dropped| sample.subject >= dropped) {
            return;
        }
        let hash = xxh64(&sample.text, 0);
        sample.text.truncate(MAX_SAMPLE_LEN);
        sample.text.shrink_to_fit();

        let subject = self.subjects.entry(sample.subject).or_default();
        self.weight -= subject.weight();
        subject.longest_seen = subject.longest_seen.max(sample.text.len());
        subject.samples.insert(hash, sample);
        if subject.samples.len() > MAX_SAMPLES_OF_A_SUBJECT {
            subject.samples.pop_last();
        }
        self.weight += subject.weight();

        while self.weight > MAX_WEIGHT
            && let Some((key, dropped)) = self.subjects.pop_last()
        {
            self.weight -= dropped.weight();
            self.first_dropped = Some(key);
        }
    }

    pub(super) fn subjects(&self) -> usize {
        self.subjects.len()
    }

    /// Each subject's are in a row.
    pub(super) fn samples(&self) -> impl Iterator<Item = &Sample> {
        self.subjects.values().flat_map(|subject| subject.samples.values())
    }
}

impl Subject {
    /// At least its bytes. Unlike those it never falls, so a subject that was dropped would have
    /// been dropped in any order.
    fn weight(&self) -> usize {
        self.samples.len() * self.longest_seen
    }
}

const MAX_SAMPLES_OF_A_SUBJECT: usize = 16;
/// Leaves room for four subjects, whatever their tokens.
pub(super) const MAX_SAMPLE_LEN: usize = 64 << 10;
const MAX_WEIGHT: usize = 4 << 20;
