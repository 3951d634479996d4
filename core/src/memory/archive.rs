//! Dictionaries' lines in [shared](crate::shared) memory. Each has a numbered slot, and one index
//! says what the slots hold.

use alloc::{format, string::String, vec::Vec};
use core::{fmt::Display, time::Duration};

use crate::shared::Shared;
use crate::wire::{name::Name, offer::Piece};

pub(super) struct Archive<'a> {
    shared: &'a Shared,
    /// Its part of each key.
    kind: &'static str,
    max_bytes: u64,
}

/// One for each slot.
type Index = Vec<Entry>;

#[derive(Clone, Copy)]
struct Entry {
    name: Name,
    /// 0 if the slot is empty.
    line_len: u32,
    /// In whole seconds, so that many renewals make one write.
    until: u64,
}

impl<'a> Archive<'a> {
    /// Whole lines. One counts only if it has the hash of its name.
    pub(super) fn taught(shared: &'a Shared) -> Self {
        Self { shared, kind: "taught", max_bytes: 8 << 20 }
    }

    /// The starts of lines, whose pieces may come to any worker.
    pub(super) fn arriving(shared: &'a Shared) -> Self {
        Self { shared, kind: "arriving", max_bytes: 4 << 20 }
    }

    /// What stands for the line, and when its time is up.
    pub(super) fn load(&self, name: Name) -> Option<(Vec<u8>, Duration)> {
        let index = read(&self.shared.bytes(&self.key(INDEX)));
        let (slot, entry) = index.iter().enumerate().find(|(_, entry)| entry.is(name))?;
        Some((self.shared.bytes(&self.key(slot)), Duration::from_secs(entry.until)))
    }

    pub(super) fn has_room_for(&self, line_len: usize) -> bool {
        self.free_slot(&read(&self.shared.bytes(&self.key(INDEX))), line_len).is_some()
    }

    /// `None` if there is no room.
    pub(super) fn store(&self, name: Name, line: &[u8], until: Duration) -> Option<()> {
        let (slot, _) = self.reserve(name, line.len(), until)?;
        self.shared.set_bytes(&self.key(slot), line)
    }

    /// Gives all that there is of the line, or `None` if there is no room.
    pub(super) fn extend(&self, name: Name, piece: &Piece, until: Duration) -> Option<Vec<u8>> {
        let (slot, line_len) = self.reserve(name, piece.line_len, until)?;
        self.shared.change_bytes(&self.key(slot), |start| {
            // Callers that teach the same line at once may repeat each other.
            let new = start.len().checked_sub(piece.offset).and_then(|old| piece.text.get(old..));
            let line = [start, new.filter(|_| piece.line_len == line_len).unwrap_or_default()];
            Some((line.concat(), line.concat()))
        })
    }

    /// `None` if it is not there.
    pub(super) fn renew(&self, name: Name, until: Duration) -> Option<()> {
        self.change_index(|index| prolong(index, name, until)).map(drop)
    }

    pub(super) fn remove(&self, name: Name) {
        self.empty_if(|entry| entry.is(name));
    }

    /// Empties the slots whose time is up. Tells whether any line is left.
    pub(super) fn sweep(&self, now: Duration, longest: Duration) -> bool {
        self.empty_if(|entry| {
            // The clock may have been set back.
            entry.until = entry.until.min(whole_seconds(now.saturating_add(longest)));
            entry.until <= now.as_secs()
        })
    }

    /// Tells whether any line is left.
    fn empty_if(&self, is_over: impl Fn(&mut Entry) -> bool) -> bool {
        let swept = self.change_index(|index| {
            let mut emptied = Vec::new();
            for (slot, entry) in index.iter_mut().enumerate().filter(|(_, it)| it.line_len > 0) {
                if is_over(entry) {
                    entry.line_len = 0;
                    // Read before the slot is free, so that its next line is not the one emptied.
                    emptied.push((slot, self.shared.0.get(&self.key(slot)).1));
                }
            }
            Some((emptied, index.iter().any(|entry| entry.line_len > 0)))
        });
        let Some((emptied, has_lines)) = swept else { return true };
        for (slot, version) in emptied {
            self.shared.0.set(&self.key(slot), &[], version);
        }
        has_lines
    }

    /// The line's slot, and the length that was first given for it.
    fn reserve(&self, name: Name, line_len: usize, until: Duration) -> Option<(usize, usize)> {
        self.change_index(|index| {
            if !index.iter().any(|entry| entry.is(name)) {
                let new = Entry { name, line_len: line_len as u32, until: 0 };
                let slot = self.free_slot(index, line_len)?;
                match index.get_mut(slot) {
                    Some(empty) => *empty = new,
                    None => index.push(new),
                }
            }
            let slot = prolong(index, name, until)?;
            Some((slot, index.get(slot)?.line_len as usize))
        })
    }

    fn free_slot(&self, index: &Index, line_len: usize) -> Option<usize> {
        let held: u64 = index.iter().map(|entry| u64::from(entry.line_len)).sum();
        let slot = index.iter().position(|entry| entry.line_len == 0).unwrap_or(index.len());
        (slot < MAX_SLOTS && held + line_len as u64 <= self.max_bytes).then_some(slot)
    }

    fn change_index<T>(&self, mut change: impl FnMut(&mut Index) -> Option<T>) -> Option<T> {
        self.shared.change_bytes(&self.key(INDEX), |before| {
            let mut index = read(before);
            change(&mut index).map(|result| (write(&index), result))
        })
    }

    fn key(&self, last_part: impl Display) -> String {
        format!("jwt_split.{}.{last_part}", self.kind)
    }
}

impl Entry {
    fn is(&self, name: Name) -> bool {
        self.line_len > 0 && self.name == name
    }
}

/// Gives the line's slot.
fn prolong(index: &mut Index, name: Name, until: Duration) -> Option<usize> {
    let (slot, entry) = index.iter_mut().enumerate().find(|(_, entry)| entry.is(name))?;
    entry.until = entry.until.max(whole_seconds(until));
    Some(slot)
}

fn whole_seconds(time: Duration) -> u64 {
    time.as_secs().saturating_add(1)
}

/// Later releases read this layout, so a new one needs new keys.
fn write(index: &Index) -> Vec<u8> {
    let words = index.iter().flat_map(|&Entry { name, line_len, until }| {
        name.words().into_iter().chain([line_len, (until >> 32) as u32, until as u32])
    });
    words.flat_map(u32::to_be_bytes).collect()
}

fn read(index: &[u8]) -> Index {
    let entry = |words: &[[u8; 4]; 6]| {
        let [name @ .., line_len, high, low] = words.map(u32::from_be_bytes);
        let until = u64::from(high) << 32 | u64::from(low);
        Entry { name: Name::from_words(name), line_len, until }
    };
    index.as_chunks().0.as_chunks().0.iter().take(MAX_SLOTS).map(entry).collect()
}

const INDEX: &str = "index";
const MAX_SLOTS: usize = 1024;
