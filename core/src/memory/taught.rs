//! The dictionaries that callers have taught a receiver.

use alloc::{boxed::Box, collections::BTreeMap, sync::Arc, vec::Vec};
use core::time::Duration;

use xxhash_rust::xxh64::xxh64;

use super::archive::{Archive, SharedData};
use crate::wire::offer::{Lesson, Piece};
use crate::wire::{answer::Progress, name::Name};
use crate::{codec::codebook::Codebook, dictionary::Learned, time::SteadyClock};

/// The dictionaries that callers have taught a receiver. None leaves before its time is up.
///
/// Keep it through every change of configuration, even one that switches `learn` off, or callers
/// will have to retry.
pub struct Taught {
    entries: BTreeMap<Name, Entry>,
    bytes: usize,
    /// Tells callers when they meet another than the one that promised.
    id: u32,
    clock: SteadyClock,
    /// Where the lines are kept, if `entries` are only this worker's and this module's.
    archive: Option<Archive>,
    /// When to sweep that. `None` while this worker knows of no line there.
    archive_sweep: Option<Duration>,
}

struct Entry {
    state: State,
    bytes: usize,
    until: Duration,
}

enum State {
    Arriving(Vec<u8>),
    Held(Arc<Codebook>),
}

pub(crate) enum Arrival {
    Ongoing(Progress),
    /// The whole line, which has yet to be checked.
    Whole(Vec<u8>),
}

impl Taught {
    /// The most memory that it takes. Past it, callers go on with the dictionaries they had.
    pub const MAX_BYTES: usize = 16 << 20;

    /// `seed` should differ from that of any other.
    pub fn new(seed: u64) -> Self {
        let id = xxh64(&seed.to_le_bytes(), 0) as u32 & 0xff_ffff;
        let (entries, clock) = (BTreeMap::new(), SteadyClock::default());
        Self { entries, bytes: 0, id, clock, archive: None, archive_sweep: None }
    }

    /// One that holds what any other with the same `shared` data was taught, whether that is another
    /// worker's or an earlier module's. They must all go by one clock.
    pub fn sharing(shared: impl SharedData + 'static, seed: u64) -> Self {
        let (own, archive) = (Self::new(seed), Archive(Box::new(shared)));
        let id = archive.id(own.id);
        Self { id, archive: Some(archive), archive_sweep: Some(Duration::ZERO), ..own }
    }

    /// Whether there is nothing left to [sweep](Self::sweep).
    pub fn is_idle(&self) -> bool {
        self.entries.is_empty() && self.archive_sweep.is_none()
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// How many whole dictionaries it holds.
    pub fn dictionaries(&self) -> usize {
        self.entries.values().filter(|entry| matches!(entry.state, State::Held(_))).count()
    }

    /// Drops what no caller has asked about for ten minutes. `reading` is as
    /// [`Host::now`](crate::host::Host::now) has it.
    pub fn sweep(&mut self, reading: Duration) {
        let now = self.clock.advance(reading);
        if let Some(archive) = &self.archive
            && self.archive_sweep.is_some_and(|due| now >= due)
        {
            let has_lines = archive.sweep(reading, HOLD);
            self.archive_sweep = has_lines.then_some(now.saturating_add(SWEEP_ARCHIVE_EVERY));
        }
        self.entries.retain(|_, entry| {
            let is_over = now >= entry.until;
            self.bytes -= if is_over { entry.bytes } else { 0 };
            !is_over
        });
    }

    pub(crate) fn id(&self) -> u32 {
        self.id
    }

    pub(crate) fn get(&mut self, name: Name, now: impl Fn() -> Duration) -> Option<Arc<Codebook>> {
        self.held(name).or_else(|| self.load(name, now))
    }

    fn held(&self, name: Name) -> Option<Arc<Codebook>> {
        match &self.entries.get(&name)?.state {
            State::Held(codebook) => Some(Arc::clone(codebook)),
            State::Arriving(_) => None,
        }
    }

    /// It has been promised, so it serves this request even if there is no room to go on holding it.
    #[cold]
    fn load(&mut self, name: Name, now: impl FnOnce() -> Duration) -> Option<Arc<Codebook>> {
        let (line, until) = self.archive.as_ref()?.load(name)?;
        let (codebook, reading) = (Arc::new(Learned::open(name, &line)?), now());
        self.remove(name);
        if self.has_room_for(&codebook) {
            self.clock.advance(reading);
            let time = until.saturating_sub(reading).min(HOLD);
            self.insert(name, State::Held(Arc::clone(&codebook)), codebook.heap_bytes(), time);
        }
        Some(codebook)
    }

    pub(crate) fn receive(&mut self, lesson: Lesson, reading: Duration) -> Arrival {
        let Lesson { dictionary: name, piece } = lesson;
        let until = self.clock.advance(reading).saturating_add(HOLD);
        if self.get(name, || reading).is_some() {
            return Arrival::Ongoing(self.renew(name, reading));
        }
        if !self.entries.contains_key(&name) {
            // Better said now than after all the pieces have travelled.
            let is_full = |archive: &Archive| !archive.has_room_for(Lesson::MAX_LINE_LEN);
            if self.bytes + USUAL_LARGEST > Self::MAX_BYTES || self.archive.iter().any(is_full) {
                return Arrival::Ongoing(Progress::Declined);
            }
            if let Some(Piece { offset: 0, line_len, .. }) = piece {
                self.insert(name, State::Arriving(Vec::with_capacity(line_len)), line_len, HOLD);
            }
        }
        let Some(Entry { state: State::Arriving(line), bytes, until: its_until }) =
            self.entries.get_mut(&name)
        else {
            return Arrival::Ongoing(Progress::Has(0));
        };
        *its_until = until;
        // Connections that teach the same line at once may repeat each other.
        let line_len = *bytes - ENTRY_BYTES;
        if let Some(piece) = piece.filter(|piece| piece.line_len == line_len) {
            let new = line.len().checked_sub(piece.offset).and_then(|old| piece.text.get(old..));
            line.extend_from_slice(new.unwrap_or_default());
        }
        if line.len() < line_len {
            return Arrival::Ongoing(Progress::Has(line.len()));
        }
        let line = core::mem::take(line);
        self.remove(name);
        Arrival::Whole(line)
    }

    pub(crate) fn hold(
        &mut self,
        name: Name,
        line: &[u8],
        codebook: Codebook,
        reading: Duration,
    ) -> Progress {
        // Another worker may have made a promise meanwhile, which stands.
        if self.held(name).is_none() {
            self.remove(name);
            let is_archived = |archive: &Archive| {
                archive.store(name, line, reading.saturating_add(HOLD)).is_some()
            };
            if !self.has_room_for(&codebook) || !self.archive.as_ref().is_none_or(is_archived) {
                return Progress::Declined;
            }
            let bytes = codebook.heap_bytes();
            self.insert(name, State::Held(codebook.into()), bytes, HOLD);
        }
        self.renew(name, reading)
    }

    fn renew(&mut self, name: Name, reading: Duration) -> Progress {
        let now = self.clock.advance(reading);
        if let Some(archive) = &self.archive {
            if archive.renew(name, reading.saturating_add(HOLD)).is_none() {
                return Progress::Declined;
            }
            self.archive_sweep.get_or_insert(now);
        }
        self.entries.entry(name).and_modify(|entry| entry.until = now.saturating_add(HOLD));
        Progress::Holds(HOLD)
    }

    fn has_room_for(&self, codebook: &Codebook) -> bool {
        self.bytes + codebook.heap_bytes() + ENTRY_BYTES <= Self::MAX_BYTES
    }

    fn insert(&mut self, name: Name, state: State, bytes: usize, time: Duration) {
        let (bytes, until) = (bytes + ENTRY_BYTES, self.clock.now().saturating_add(time));
        self.bytes += bytes;
        self.entries.insert(name, Entry { state, bytes, until });
    }

    fn remove(&mut self, name: Name) {
        self.bytes -= self.entries.remove(&name).map_or(0, |entry| entry.bytes);
    }
}

const HOLD: Duration = Duration::from_secs(600);
const SWEEP_ARCHIVE_EVERY: Duration = Duration::from_secs(10);
/// Room for the longest line, and for nearly any dictionary that a caller learns.
const USUAL_LARGEST: usize = 256 << 10;
/// Far more than an entry takes, which keeps their number low enough to sweep often.
const ENTRY_BYTES: usize = 4096;
