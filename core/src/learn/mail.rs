//! What learners send to the leader. A letter that is lost only delays a dictionary.

use alloc::{collections::VecDeque, string::String, vec::Vec};
use core::{iter, mem, time::Duration};

use serde::{Deserialize, Serialize};

use super::{leader::MAX_TOPICS, specimen::Specimen, topic::TopicId};
use crate::shared::Shared;

#[derive(Deserialize, Serialize)]
pub(super) enum Letter {
    Sample {
        topic: TopicId,
        excluded_claims: Vec<String>,
        specimen: Specimen,
        /// Tokens pack clearly worse than they did under the edition of this moment.
        slipped: Option<Duration>,
    },
    /// The sender has this topic's dictionary open.
    InUse(TopicId),
}

#[derive(Default)]
pub(super) struct Outbox {
    letters: VecDeque<Letter>,
    sample_bytes: usize,
}

impl Outbox {
    pub(super) fn add(&mut self, letter: Letter) {
        let has_room = self.sample_bytes < MAX_OUTBOX_BYTES || letter.sample_bytes() == 0;
        if has_room && self.letters.len() < 2 * MAX_TOPICS {
            self.sample_bytes += letter.sample_bytes();
            self.letters.push_back(letter);
        }
    }

    /// Adds to the inbox as many as it has room for.
    pub(super) fn send(&mut self, shared: &Shared) {
        if self.letters.is_empty() {
            return;
        }
        let sent = shared.change_bytes(INBOX, |inbox| {
            let (mut inbox, mut count) = (inbox.to_vec(), 0);
            while let Some(letter) =
                self.letters.get(count).filter(|_| inbox.len() < MAX_INBOX_BYTES)
            {
                (inbox, count) = (postcard::to_extend(letter, inbox).ok()?, count + 1);
            }
            Some((inbox, count))
        });
        let sent = self.letters.drain(..sent.unwrap_or(0));
        self.sample_bytes -= sent.map(|letter| letter.sample_bytes()).sum::<usize>();
    }

    /// For the leader, which need not send its own.
    pub(super) fn take(&mut self) -> VecDeque<Letter> {
        mem::take(self).letters
    }
}

impl Letter {
    fn sample_bytes(&self) -> usize {
        if let Self::Sample { specimen, .. } = self { specimen.bytes() } else { 0 }
    }
}

/// Empties the inbox.
pub(super) fn receive(shared: &Shared) -> Vec<Letter> {
    let inbox = shared.change_bytes(INBOX, |inbox| Some((Vec::new(), inbox.to_vec())));
    let mut rest = inbox.as_deref().unwrap_or_default();
    let next = || {
        let letter;
        (letter, rest) = postcard::take_from_bytes(rest).ok()?;
        Some(letter)
    };
    iter::from_fn(next).collect()
}

const INBOX: &str = "jwt_split.learning1.inbox";
/// Envoy copies a value at each use, and its allocator keeps spares of every size that it has seen.
const MAX_INBOX_BYTES: usize = 16 << 10;
const MAX_OUTBOX_BYTES: usize = 64 << 10;
