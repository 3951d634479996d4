//! Books the bytes of one connection to the destinations of its requests.

use std::collections::VecDeque;

use crate::{HopBytes, Summary};

#[derive(Default)]
pub(super) struct Ledger {
    /// The side that sends the requests.
    pub(super) client: Option<usize>,
    /// Each side's bytes whose request is not known yet.
    pub(super) unbooked: [u64; 2],
    /// Each change of destination, with the number of the request that made it.
    changes: VecDeque<(u32, String)>,
}

impl Ledger {
    pub(super) fn latest(&self) -> Option<&str> {
        self.changes.back().map(|(_, destination)| &**destination)
    }

    pub(super) fn open(&mut self, request: u32, destination: &str) {
        if self.changes.back().is_some_and(|&(latest, _)| latest >= request) {
            self.changes.clear();
        } else if self.changes.len() == MAX_CHANGES {
            self.changes.pop_front();
        }
        if self.latest() != Some(destination) {
            self.changes.push_back((request, destination.to_owned()));
        }
    }

    /// Books a side's bytes so far to `request`, or else to the latest, once there has been one.
    pub(super) fn book(&mut self, side: usize, request: Option<u32>, summary: &mut Summary) {
        let after = self.changes.partition_point(|change| request.is_none_or(|n| change.0 <= n));
        let Some((_, destination)) = self.changes.get(after.saturating_sub(1)) else { return };
        let bytes = std::mem::take(&mut self.unbooked[side]);
        let (sent, received) = if self.client == Some(side) { (bytes, 0) } else { (0, bytes) };
        summary.count(destination, HopBytes { sent, received });
    }

    /// Books the rest, and returns the bytes that belong to no request.
    pub(super) fn close(&mut self, summary: &mut Summary) -> u64 {
        (0..2).for_each(|side| self.book(side, None, summary));
        self.unbooked.iter().sum()
    }

    pub(super) fn memory(&self) -> usize {
        self.changes.len() * 320
    }
}

/// Above the 100 to 128 streams that most servers allow at once.
const MAX_CHANGES: usize = 256;
