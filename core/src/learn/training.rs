//! The slow work of learning, in small steps: training a dictionary and judging it, or opening one.

use alloc::{boxed::Box, string::String, vec::Vec};
use core::pin::Pin;

use super::board::{Edition, Line};
use super::{fit::is_worse, round::Round, specimen::Specimen, topic::TopicId};
use crate::dictionary::{Dictionary, Learned};
use crate::packed::frame;
use crate::train::pace::{self, pause};
use crate::train::{Sample, Trainer};
use crate::wire::{name::Name, offer::Lesson, span::Sizes};

/// Work that a [`Learner`](crate::Learner) hands out, so that requests need not wait for it.
pub struct Training(Pin<Box<dyn Future<Output = Trained>>>);

/// What a [`Training`] comes to.
pub struct Trained(pub(super) Outcome);

pub(super) enum Outcome {
    Judged(Judgement),
    Opened(TopicId, Option<Box<Learned>>),
}

pub(super) struct Judgement {
    pub(super) topic: TopicId,
    pub(super) is_rough: bool,
    /// A new dictionary, unless the one in use is about as good. Its line has no slot yet.
    pub(super) better: Option<(Line, String)>,
    /// How each of the two packs the samples.
    pub(super) usual: Vec<(Name, Sizes)>,
}

impl Training {
    pub(super) fn opening(topic: TopicId, name: Name, line: Option<Vec<u8>>) -> Self {
        let open = move || Learned::open(name, &line?).map(Box::new);
        Self(Box::pin(async move { Trained(Outcome::Opened(topic, open())) }))
    }

    pub(super) fn of_round(
        topic: TopicId,
        round: &Round,
        is_rough: bool,
        in_use: Option<(&Edition, Vec<u8>)>,
    ) -> Self {
        let trainer = Trainer::new().max_bytes(Lesson::MAX_LINE_LEN);
        let mut trainer = trainer.exclude_claims(&round.excluded_claims);
        trainer.hides_personal_claims = true;
        let specimens = round.specimens.clone();
        let is_contested = in_use.as_ref().is_some_and(|(edition, _)| !edition.is_rough);
        let in_use = in_use.map(|(edition, text)| (edition.line.name, text));
        Self(Box::pin(async move {
            let in_use = in_use.and_then(|(name, text)| Learned::open(name, &text));
            let (mut samples, rest) = read(specimens).await;
            let rival = in_use.as_ref().filter(|_| is_contested);
            let better = challenge(&trainer, &mut samples, &rest, rival).await;
            let mut usual = Vec::new();
            for learned in better.iter().map(|(learned, _)| learned).chain(&in_use) {
                usual.push((learned.name, sizes(&samples, &rest, learned).await));
            }
            let better = better.map(|(learned, text)| {
                let (name, open_bytes) = (learned.name, learned.bytes());
                (Line { name, slot: 0, len: text.len(), open_bytes }, text)
            });
            Trained(Outcome::Judged(Judgement { topic, is_rough, better, usual }))
        }))
    }

    /// Does a little of the work, seldom over a millisecond's. Drop it once it gives a result.
    pub fn step(&mut self) -> Option<Trained> {
        let trained = pace::step(self.0.as_mut())?;
        // A future must not be polled after its end.
        self.0 = Box::pin(core::future::pending());
        Some(trained)
    }

    /// Does all of the work, for a host that has a thread for it.
    pub fn finish(mut self) -> Trained {
        pace::finish(self.0.as_mut())
    }
}

/// The samples, and for each the length of its token and of its signature.
async fn read(specimens: Vec<Specimen>) -> (Vec<Sample>, Vec<Sizes>) {
    let (built_in, mut read) = (Dictionary::built_in(), (Vec::new(), Vec::new()));
    for specimen in specimens {
        pause().await;
        let rest = Sizes { whole: specimen.token_len, compressed: specimen.signature_len };
        read.extend(specimen.sample(&built_in).map(|sample| (sample, rest)));
    }
    read
}

async fn challenge(
    trainer: &Trainer,
    samples: &mut [Sample],
    rest: &[Sizes],
    rival: Option<&Learned>,
) -> Option<(Learned, String)> {
    // A dictionary flatters its own samples, so the two are compared on others.
    let studied = samples.len() - rival.map_or(0, |_| samples.len().div_ceil(8));
    let ((studied, unseen), rest) = (samples.split_at_mut_checked(studied)?, rest.get(studied..)?);
    let line = String::from(trainer.train_on(studied, &mut |_| {}).await?.line());
    pause().await;
    let learned = Learned::open(Name::of(line.as_bytes()), line.as_bytes())?;
    let Some(rival) = rival else { return Some((learned, line)) };
    let (old, new) = (sizes(unseen, rest, rival).await, sizes(unseen, rest, &learned).await);
    is_worse(old, new, WORTH_A_CHANGE).then_some((learned, line))
}

async fn sizes(samples: &[Sample], rest: &[Sizes], learned: &Learned) -> Sizes {
    let mut sizes = Sizes::default();
    for (sample, &rest) in samples.iter().zip(rest) {
        sizes += rest;
        sizes.compressed += frame::unsigned_len(&sample.text, learned);
        pause().await;
    }
    sizes
}

/// Per mille.
const WORTH_A_CHANGE: u64 = 10;
