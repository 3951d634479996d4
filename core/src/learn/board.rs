//! What the leader tells all learners: each topic's dictionary, and whether it takes samples.

use alloc::{collections::BTreeMap, format, string::String, vec::Vec};
use core::time::Duration;

use serde::{Deserialize, Serialize};

use super::topic::TopicId;
use crate::shared::Shared;
use crate::wire::{name::Name, span::Sizes};

#[derive(Default, Deserialize, Serialize)]
pub(super) struct Board {
    pub(super) notices: BTreeMap<TopicId, Notice>,
    /// It takes no samples of a topic that has no notice.
    pub(super) is_full: bool,
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub(super) struct Notice {
    pub(super) edition: Option<Edition>,
    pub(super) takes_samples: bool,
}

/// A topic's dictionary, as the last training left it.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub(super) struct Edition {
    pub(super) line: Line,
    pub(super) judged: Duration,
    /// Its round was not over.
    pub(super) is_rough: bool,
    /// How it packed the samples, and how the one before it did.
    pub(super) usual: Vec<(Name, Sizes)>,
}

/// Where a dictionary's line is kept.
#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize)]
pub(super) struct Line {
    pub(super) name: Name,
    pub(super) slot: u16,
    pub(super) len: usize,
    /// The memory that it takes when it is open.
    pub(super) open_bytes: usize,
}

impl Board {
    pub(super) fn read(shared: &Shared) -> Self {
        shared.read(KEY).unwrap_or_default()
    }

    pub(super) fn post(&self, shared: &Shared) {
        shared.set_bytes(KEY, &postcard::to_allocvec(self).unwrap_or_default());
    }

    /// Takes it down, with all its lines.
    pub(super) fn clear(shared: &Shared) {
        let editions = Self::read(shared).notices.into_values().filter_map(|notice| notice.edition);
        editions.for_each(|edition| edition.line.erase(shared));
        shared.set_bytes(KEY, &[]);
    }
}

impl Edition {
    /// Whether a topic with this `edition` needs a round, however its tokens pack. A slow or slight
    /// change never shows in that, so each is reviewed in time.
    pub(super) fn is_in_doubt(edition: Option<&Self>, now: Duration) -> bool {
        edition.is_none_or(|it| it.is_rough || now.saturating_sub(it.judged) > REVIEW)
    }
}

impl Line {
    /// `None` if the slot has since gone to another, whose text is not for the same service.
    pub(super) fn load(self, shared: &Shared) -> Option<Vec<u8>> {
        Some(shared.bytes(&self.key()).strip_prefix(&self.name.text())?.into())
    }

    pub(super) fn store(self, text: &str, shared: &Shared) {
        shared.set_bytes(&self.key(), &[&self.name.text(), text.as_bytes()].concat());
    }

    pub(super) fn erase(self, shared: &Shared) {
        shared.set_bytes(&self.key(), &[]);
    }

    fn key(self) -> String {
        format!("jwt_split.learning1.line.{}", self.slot)
    }
}

const KEY: &str = "jwt_split.learning1.board";
const REVIEW: Duration = Duration::from_secs(600);
