//! The dictionaries that a filter holds, and sets of them as a peer names them.

use alloc::{sync::Arc, vec::Vec};

use super::Dictionary;

/// Nothing refers to a dictionary by its position here, so the shelf can change.
#[derive(Clone)]
pub(crate) struct Shelf {
    trained: Vec<Dictionary>,
    built_in: Dictionary,
}

impl Shelf {
    pub(crate) fn new<'a>(trained: impl IntoIterator<Item = &'a Dictionary>) -> Self {
        Self { trained: trained.into_iter().cloned().collect(), built_in: Dictionary::built_in() }
    }

    /// Tells whether it was missing, and had room.
    pub(crate) fn add(&mut self, dictionary: &Dictionary) -> bool {
        let is_added = self.trained.len() < MAX_TRAINED && !self.trained.contains(dictionary);
        self.trained.extend(is_added.then(|| dictionary.clone()));
        is_added
    }

    pub(crate) fn trained(&self) -> &[Dictionary] {
        &self.trained
    }

    pub(crate) fn get(&self, id: u32) -> Option<&Dictionary> {
        self.trained.iter().chain([&self.built_in]).find(|dictionary| dictionary.id() == id)
    }

    /// Those that a peer holds too. The last is the built-in one, which every filter has.
    pub(crate) fn shared<'a>(
        &'a self,
        held: &'a Held,
    ) -> impl Iterator<Item = &'a Dictionary> + Clone {
        self.trained.iter().filter(|dictionary| held.has(dictionary)).chain([&self.built_in])
    }
}

/// The trained dictionaries that a peer holds.
#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) enum Held {
    /// Taken on trust.
    All,
    /// By their ids, in order.
    Only(Arc<[u32]>),
}

impl Held {
    pub(crate) fn only(ids: impl Iterator<Item = u32>) -> Self {
        let mut ids: Vec<_> = ids.take(MAX_TRAINED).collect();
        ids.sort_unstable();
        Self::Only(ids.into())
    }

    pub(crate) fn has(&self, dictionary: &Dictionary) -> bool {
        match self {
            Self::All => true,
            Self::Only(ids) => ids.binary_search(&dictionary.id()).is_ok(),
        }
    }

    pub(crate) fn narrow_to(&mut self, other: &Self) {
        match (&*self, other) {
            (Self::All, _) => *self = other.clone(),
            (Self::Only(ours), Self::Only(theirs)) if ours != theirs => {
                *self = Self::only(ours.iter().copied().filter(|id| theirs.contains(id)));
            }
            _ => {}
        }
    }
}

/// Two full configurations.
const MAX_TRAINED: usize = 128;
