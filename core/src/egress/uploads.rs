//! The dictionaries that go to the receiver at the end of one connection, one for each topic.

use alloc::{sync::Arc, vec::Vec};
use core::time::Duration;

use super::{reliance::Reliance, upload::Upload};
use crate::dictionary::Learned;
use crate::learn::{Origin, TopicId};

pub(super) struct Uploads {
    cluster: u64,
    uploads: Vec<(TopicId, Upload)>,
    pub(super) reliance: Reliance,
}

impl Uploads {
    pub(super) fn new(cluster: u64) -> Self {
        Self { cluster, uploads: Vec::new(), reliance: Reliance::default() }
    }

    pub(super) fn topic(&self, origin: Origin) -> TopicId {
        origin.bound_for(self.cluster)
    }

    /// The dictionary that the receiver has promised to hold for such tokens.
    pub(super) fn promised(&self, origin: Origin, now: Duration) -> Option<Arc<Learned>> {
        let topic = self.topic(origin);
        self.uploads.iter().find(|(other, _)| *other == topic)?.1.promised(now)
    }

    pub(super) fn get(&mut self, topic: TopicId) -> Option<&mut Upload> {
        self.uploads.iter_mut().find(|(other, _)| *other == topic).map(|(_, upload)| upload)
    }

    /// `None` if there is no room for another.
    pub(super) fn get_or_start(&mut self, topic: TopicId) -> Option<&mut Upload> {
        if self.get(topic).is_none() {
            if self.uploads.len() == MAX_UPLOADS {
                self.uploads.retain(|(_, upload)| !upload.is_over());
            }
            if self.uploads.len() < MAX_UPLOADS {
                self.uploads.push((topic, Upload::default()));
            }
        }
        self.get(topic)
    }

    pub(super) fn for_each(&mut self, change: fn(&mut Upload)) {
        self.uploads.iter_mut().for_each(|(_, upload)| change(upload));
    }

    /// Promises go with the epoch in which they were made.
    pub(super) fn reconsider(&mut self, change: impl FnOnce(&mut Reliance)) {
        let epoch = self.reliance.epoch;
        change(&mut self.reliance);
        if self.reliance.epoch != epoch {
            self.for_each(Upload::forget_receiver);
        }
    }
}

const MAX_UPLOADS: usize = 32;
