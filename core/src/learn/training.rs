//! Trains one dictionary in small steps, and judges it against the one in use.

use alloc::{boxed::Box, sync::Arc, vec::Vec};
use core::pin::Pin;

use super::{fit::is_worse, round::Specimen, topic::TopicId};
use crate::train::pace::{self, pause};
use crate::wire::{name::Name, span::Sizes};
use crate::{dictionary::Learned, packed::frame, train::Trainer};

/// Work that a [`Learner`](crate::Learner) hands out, so that requests need not wait for it.
pub struct Training(Pin<Box<dyn Future<Output = Trained>>>);

/// What a [`Training`] comes to.
pub struct Trained {
    pub(super) topic: TopicId,
    /// `None` unless it is clearly better than the latest.
    pub(super) learned: Option<Learned>,
    /// How that one, and each that is in use, packs the samples.
    pub(super) sizes: Vec<(Name, Sizes)>,
}

impl Training {
    /// The latest of those `in_use` is the first.
    pub(super) fn new(
        topic: TopicId,
        trainer: Trainer,
        specimens: Vec<Specimen>,
        in_use: Vec<Arc<Learned>>,
    ) -> Self {
        Self(Box::pin(async move {
            let learned = challenge(&trainer, &specimens, in_use.first().map(|it| &**it)).await;
            let mut all_sizes = Vec::new();
            for one in learned.iter().chain(in_use.iter().map(|it| &**it)) {
                all_sizes.push((one.name, sizes(&specimens, one).await));
            }
            Trained { topic, learned, sizes: all_sizes }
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

async fn challenge(
    trainer: &Trainer,
    specimens: &[Specimen],
    in_use: Option<&Learned>,
) -> Option<Learned> {
    // A dictionary flatters its own samples, so the two are compared on others.
    let kept_back = in_use.map_or(0, |_| specimens.len().div_ceil(8));
    let (studied, unseen) = specimens.split_at_checked(specimens.len() - kept_back)?;
    let mut samples: Vec<_> = studied.iter().map(|specimen| specimen.sample.clone()).collect();
    let dictionary = trainer.train_on(&mut samples, &mut |_| {}).await?;
    let learned = Learned { name: dictionary.name(), dictionary };
    let Some(in_use) = in_use else { return Some(learned) };
    let (old, new) = (sizes(unseen, in_use).await, sizes(unseen, &learned).await);
    is_worse(old, new, WORTH_A_CHANGE).then_some(learned)
}

async fn sizes(specimens: &[Specimen], learned: &Learned) -> Sizes {
    let mut sizes = Sizes::default();
    for Specimen { sample, token_len, signature_len, .. } in specimens {
        let packed = frame::unsigned_len(&sample.text, learned) + signature_len;
        sizes += Sizes { whole: *token_len, compressed: packed };
        pause().await;
    }
    sizes
}

/// Per mille.
const WORTH_A_CHANGE: u64 = 10;
