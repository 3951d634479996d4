//! How far each course has come. All learners keep that together, and each has copies to go by.
//!
//! Nothing here can make a token decode with another dictionary than the one that packed it. A
//! frame names its dictionary by hash, so whatever is wrong in these tables costs a miss at most.

use alloc::{format, string::String, vec::Vec};
use core::mem;

use hashlink::LruCache;

use super::{topic::Course, upload::Upload};
use crate::shared::Shared;

pub(super) struct Uploads(LruCache<Course, Known>);

/// One learner's copy.
#[derive(Default)]
pub(super) struct Known {
    pub(super) upload: Upload,
    /// The calls that are not yet counted in it.
    pub(super) calls_unheard: u32,
}

impl Uploads {
    pub(super) fn new() -> Self {
        Self(LruCache::new(FEWEST_COPIES))
    }

    pub(super) fn bytes(&self) -> usize {
        self.0.len() * COPY_BYTES
    }

    /// A copy that is dropped is read again when it is next needed.
    pub(super) fn keep_within(&mut self, bytes: usize) {
        self.0.set_capacity((bytes / COPY_BYTES).max(FEWEST_COPIES));
    }

    pub(super) fn get(&mut self, course: Course) -> Option<&mut Known> {
        if !self.0.contains_key(&course) {
            self.0.insert(course, Known::default());
        }
        self.0.get_mut(&course)
    }

    /// Two courses may have one slot. A learner then goes on with its copy.
    pub(super) fn change<R>(
        &mut self,
        course: Course,
        shared: &Shared,
        mut change: impl FnMut(&mut Upload) -> R,
    ) -> Option<R> {
        let known = self.get(course)?;
        let (own, calls) = (known.upload, mem::take(&mut known.calls_unheard));
        let result;
        (known.upload, result) =
            shared.change(&key(course), |slot: &mut Option<(Course, Upload)>| {
                let mut upload = upload_in(*slot, course).unwrap_or(own);
                upload.calls = upload.calls.saturating_add(calls);
                let result = change(&mut upload);
                *slot = Some((course, upload));
                (upload, result)
            })?;
        Some(result)
    }

    /// Forgets all that the pupil of this course has promised.
    pub(super) fn forget(&mut self, Course { pupil, .. }: Course, shared: &Shared) {
        let promised =
            self.0.iter().filter(|(it, known)| it.pupil == pupil && known.upload.promise.is_some());
        for course in Vec::from_iter(promised.map(|(&course, _)| course)) {
            self.change(course, shared, |upload| upload.promise = None);
        }
    }
}

impl Known {
    /// Reads what the other learners have done. Gives the upload with all calls counted.
    pub(super) fn refresh(&mut self, course: Course, shared: &Shared) -> Upload {
        self.upload = upload_in(shared.read(&key(course)).flatten(), course).unwrap_or(self.upload);
        let mut upload = self.upload;
        upload.calls = upload.calls.saturating_add(self.calls_unheard);
        upload
    }
}

fn upload_in(slot: Option<(Course, Upload)>, course: Course) -> Option<Upload> {
    slot.filter(|&(of, _)| of == course).map(|(_, upload)| upload)
}

fn key(Course { topic, pupil }: Course) -> String {
    format!("jwt_split.learning1.upload.{}", ((topic.0 ^ pupil) >> 32) % SLOTS)
}

const FEWEST_COPIES: usize = 64;
/// With its links and its slot.
const COPY_BYTES: usize = size_of::<(Course, Known)>() + 48;
const SLOTS: u64 = 4096;
