//! Taught dictionaries in memory that belongs to the proxy, so that they serve all its workers and
//! outlive the module.
//!
//! A key there can never be deleted, so lines go in numbered slots, and one index says what each
//! holds. Other plugins can write there too, so a line counts only if it has the hash of its name.

use alloc::{boxed::Box, format, string::String, vec::Vec};
use core::time::Duration;

use crate::wire::name::Name;

/// Values by key that all of a proxy's workers share, such as proxy-wasm's shared data.
pub trait SharedData: Send {
    /// The key's value, which is empty if it has none, and that value's version.
    fn get(&self, key: &str) -> (Vec<u8>, u32);

    /// Sets the key, unless it has changed since [`Self::get`] gave `version`. Tells whether it did.
    fn set(&self, key: &str, value: &[u8], version: u32) -> bool;
}

pub(super) struct Archive(pub(super) Box<dyn SharedData>);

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

impl Archive {
    /// The id that was first proposed, by any worker of any module.
    pub(super) fn id(&self, proposed: u32) -> u32 {
        let (stored, version) = self.0.get(ID);
        if stored.is_empty() {
            self.0.set(ID, &proposed.to_le_bytes(), version);
        }
        self.0.get(ID).0.try_into().map_or(proposed, u32::from_le_bytes)
    }

    /// What stands for the line, and when its time is up.
    pub(super) fn load(&self, name: Name) -> Option<(Vec<u8>, Duration)> {
        let index = read(&self.0.get(INDEX).0);
        let (slot, entry) = index.iter().enumerate().find(|(_, entry)| entry.is(name))?;
        Some((self.0.get(&slot_key(slot)).0, Duration::from_secs(entry.until)))
    }

    pub(super) fn has_room_for(&self, line_len: usize) -> bool {
        free_slot(&read(&self.0.get(INDEX).0), line_len).is_some()
    }

    /// `None` if there is no room.
    pub(super) fn store(&self, name: Name, line: &[u8], until: Duration) -> Option<()> {
        let slot = self.change_index(|index| {
            if !index.iter().any(|entry| entry.is(name)) {
                let new = Entry { name, line_len: line.len() as u32, until: 0 };
                let slot = free_slot(index, line.len())?;
                match index.get_mut(slot) {
                    Some(empty) => *empty = new,
                    None => index.push(new),
                }
            }
            prolong(index, name, until)
        })?;
        let key = slot_key(slot);
        (0..MAX_TRIES).any(|_| self.0.set(&key, line, self.0.get(&key).1)).then_some(())
    }

    /// `None` if it is not there.
    pub(super) fn renew(&self, name: Name, until: Duration) -> Option<()> {
        self.change_index(|index| prolong(index, name, until)).map(drop)
    }

    /// Empties the slots whose time is up. Tells whether any line is left.
    pub(super) fn sweep(&self, now: Duration, longest: Duration) -> bool {
        let swept = self.change_index(|index| {
            let mut emptied = Vec::new();
            for (slot, entry) in index.iter_mut().enumerate().filter(|(_, it)| it.line_len > 0) {
                // The clock may have been set back.
                entry.until = entry.until.min(whole_seconds(now.saturating_add(longest)));
                if entry.until <= now.as_secs() {
                    entry.line_len = 0;
                    // Read before the slot is free, so that its next line is not the one emptied.
                    emptied.push((slot, self.0.get(&slot_key(slot)).1));
                }
            }
            Some((emptied, index.iter().any(|entry| entry.line_len > 0)))
        });
        let Some((emptied, has_lines)) = swept else { return true };
        for (slot, version) in emptied {
            self.0.set(&slot_key(slot), &[], version);
        }
        has_lines
    }

    /// Starts again if another worker has changed it meanwhile.
    fn change_index<T>(&self, mut change: impl FnMut(&mut Index) -> Option<T>) -> Option<T> {
        for _ in 0..MAX_TRIES {
            let (before, version) = self.0.get(INDEX);
            let mut index = read(&before);
            let result = change(&mut index)?;
            let after = write(&index);
            if after == before || self.0.set(INDEX, &after, version) {
                return Some(result);
            }
        }
        None
    }
}

impl Entry {
    fn is(&self, name: Name) -> bool {
        self.line_len > 0 && self.name == name
    }
}

fn free_slot(index: &Index, line_len: usize) -> Option<usize> {
    let held: u64 = index.iter().map(|entry| u64::from(entry.line_len)).sum();
    let slot = index.iter().position(|entry| entry.line_len == 0).unwrap_or(index.len());
    (slot < MAX_SLOTS && held + line_len as u64 <= MAX_BYTES).then_some(slot)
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

fn slot_key(slot: usize) -> String {
    format!("jwt_split.taught.{slot}")
}

const ID: &str = "jwt_split.taught.id";
const INDEX: &str = "jwt_split.taught.index";
const MAX_SLOTS: usize = 1024;
const MAX_BYTES: u64 = 8 << 20;
/// A try fails only when another worker's succeeds.
const MAX_TRIES: usize = 16;
