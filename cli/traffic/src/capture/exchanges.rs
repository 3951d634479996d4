//! Pairs responses with their requests, since a request may decide where its response ends.

use std::collections::VecDeque;

#[derive(Default)]
pub(super) struct Exchanges {
    /// The kinds of the latest requests, which have had no response. Oldest first.
    waiting: VecDeque<Kind>,
    asked: u32,
    /// Responses, after the first request, to requests that were not seen.
    pub(super) unasked: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Head,
    Connect,
    Upgrade,
    Other,
}

impl Exchanges {
    /// Adds a request, and returns its number.
    pub(super) fn ask(&mut self, kind: Kind) -> u32 {
        if self.waiting.len() == MAX_WAITING {
            self.waiting.pop_front();
        }
        self.waiting.push_back(kind);
        self.asked = self.asked.wrapping_add(1);
        self.asked
    }

    /// The number and kind of the request that a response is for.
    pub(super) fn answer(&mut self, is_interim: bool) -> Option<(u32, Kind)> {
        let number = self.asked.wrapping_sub(self.waiting.len() as u32).wrapping_add(1);
        let kind = self.waiting.front().copied();
        if !is_interim && self.waiting.pop_front().is_none() && self.asked > 0 {
            self.unasked += 1;
        }
        kind.map(|kind| (number, kind))
    }

    /// The kind of the latest request, unless it has been answered.
    pub(super) fn latest(&self) -> Option<Kind> {
        self.waiting.back().copied()
    }

    /// Some responses were missed. As few clients pipeline, the next is taken to be the latest's.
    pub(super) fn catch_up(&mut self) {
        self.waiting.drain(..self.waiting.len().saturating_sub(1));
    }

    pub(super) fn memory(&self) -> usize {
        self.waiting.capacity()
    }
}

/// A capture of one direction has no responses at all.
const MAX_WAITING: usize = 1024;
