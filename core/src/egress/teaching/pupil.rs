//! What the receiver at the end of one connection has been taught.

use alloc::{sync::Arc, vec::Vec};
use core::time::Duration;

use super::course::Course;
use crate::{
    dictionary::Learned,
    egress::reliance::Reliance,
    learn::{Origin, Topic},
};

pub(in crate::egress) struct Pupil {
    cluster: u64,
    courses: Vec<(Topic, Course)>,
    reliance: Reliance,
}

impl Pupil {
    pub(in crate::egress) fn new(cluster: u64) -> Self {
        Self { cluster, courses: Vec::new(), reliance: Reliance::default() }
    }

    /// The dictionary that it has promised to hold for such tokens.
    pub(in crate::egress) fn promised(
        &self,
        origin: Origin,
        now: Duration,
    ) -> Option<Arc<Learned>> {
        let topic = self.topic(origin);
        self.courses.iter().find(|(other, _)| *other == topic)?.1.promised(now)
    }

    /// The far end may be another by now.
    pub(in crate::egress) fn forget_receiver(&mut self) {
        self.courses.iter_mut().for_each(|(_, course)| course.forget_receiver());
    }

    pub(super) fn assume_taught(&mut self) {
        self.courses.iter_mut().for_each(|(_, course)| course.assume_taught());
    }

    pub(super) fn topic(&self, origin: Origin) -> Topic {
        origin.bound_for(self.cluster)
    }

    pub(super) fn course(&mut self, topic: Topic) -> Option<&mut Course> {
        self.courses.iter_mut().find(|(other, _)| *other == topic).map(|(_, course)| course)
    }

    /// The same, or a new one if there is room.
    pub(super) fn enrol(&mut self, topic: Topic) -> Option<&mut Course> {
        if self.course(topic).is_none() {
            if self.courses.len() == MAX_COURSES {
                self.courses.retain(|(_, course)| !course.is_over());
            }
            if self.courses.len() < MAX_COURSES {
                self.courses.push((topic, Course::default()));
            }
        }
        self.course(topic)
    }

    pub(super) fn reliance(&self) -> &Reliance {
        &self.reliance
    }

    /// Promises go with the epoch in which they were made.
    pub(super) fn reconsider(&mut self, change: impl FnOnce(&mut Reliance)) {
        let epoch = self.reliance.epoch();
        change(&mut self.reliance);
        if self.reliance.epoch() != epoch {
            self.forget_receiver();
        }
    }
}

const MAX_COURSES: usize = 32;
