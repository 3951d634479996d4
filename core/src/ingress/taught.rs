//! The dictionaries that callers have taught a receiver.

use alloc::{collections::BTreeMap, sync::Arc, vec::Vec};
use core::time::Duration;

use xxhash_rust::xxh64::xxh64;

use crate::{
    Dictionary,
    clock::SteadyClock,
    codec::codebook::Codebook,
    host::{Counter, IngressHost, Total},
    wire::{Lesson, Name, Piece, Progress},
};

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

enum Arrival {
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
        Self { entries: BTreeMap::new(), bytes: 0, id, clock: SteadyClock::default() }
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// How many whole dictionaries it holds.
    pub fn dictionaries(&self) -> usize {
        self.entries.values().filter(|entry| matches!(entry.state, State::Held(_))).count()
    }

    /// Drops what no caller has asked about for ten minutes. `now` is as
    /// [`Host::now`](crate::host::Host::now) has it.
    pub fn sweep(&mut self, now: Duration) {
        let now = self.clock.advance(now);
        self.entries.retain(|_, entry| {
            let is_over = now >= entry.until;
            self.bytes -= if is_over { entry.bytes } else { 0 };
            !is_over
        });
    }

    pub(super) fn id(&self) -> u32 {
        self.id
    }

    pub(super) fn get(&self, name: Name) -> Option<Arc<Codebook>> {
        match &self.entries.get(&name)?.state {
            State::Held(codebook) => Some(Arc::clone(codebook)),
            State::Arriving(_) => None,
        }
    }

    fn receive(&mut self, Lesson { dictionary: name, piece }: Lesson, now: Duration) -> Arrival {
        let until = self.clock.advance(now).saturating_add(HOLD);
        if !self.entries.contains_key(&name) {
            // Better said now than after all the pieces have travelled.
            if self.bytes + USUAL_LARGEST > Self::MAX_BYTES {
                return Arrival::Ongoing(Progress::Declined);
            }
            if let Some(Piece { offset: 0, line_len, .. }) = piece {
                self.insert(name, State::Arriving(Vec::with_capacity(line_len)), line_len);
            }
        }
        let Some(entry) = self.entries.get_mut(&name) else {
            return Arrival::Ongoing(Progress::Has(0));
        };
        entry.until = until;
        let State::Arriving(line) = &mut entry.state else {
            return Arrival::Ongoing(Progress::Holds(HOLD));
        };
        // Connections that teach the same line at once may repeat each other.
        let line_len = entry.bytes - ENTRY_BYTES;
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

    fn hold(&mut self, name: Name, codebook: Codebook) -> Progress {
        let bytes = codebook.heap_bytes();
        // Another worker may have made a promise meanwhile, which stands.
        if self.get(name).is_none() {
            self.remove(name);
            if self.bytes + bytes + ENTRY_BYTES > Self::MAX_BYTES {
                return Progress::Declined;
            }
            self.insert(name, State::Held(codebook.into()), bytes);
        }
        Progress::Holds(HOLD)
    }

    fn insert(&mut self, name: Name, state: State, bytes: usize) {
        let (bytes, until) = (bytes + ENTRY_BYTES, self.clock.now().saturating_add(HOLD));
        self.bytes += bytes;
        self.entries.insert(name, Entry { state, bytes, until });
    }

    fn remove(&mut self, name: Name) {
        self.bytes -= self.entries.remove(&name).map_or(0, |entry| entry.bytes);
    }
}

/// Tells how far the host's [`Taught`] now is with the lesson's dictionary.
pub(super) fn take(lesson: Lesson, host: &impl IngressHost) -> Option<Progress> {
    let name = lesson.dictionary;
    // It is let go of here, so that other workers need not wait while a line is opened.
    let arrival = host.taught()?.receive(lesson, host.now());
    let progress = match arrival {
        Arrival::Ongoing(progress) => progress,
        Arrival::Whole(line) => {
            let opened = (Name::of(&line) == name).then(|| Dictionary::open_to_unpack(&line));
            let held = opened.flatten().and_then(|it| Some(host.taught()?.hold(name, it)));
            if let Some(Progress::Holds(_)) = held {
                host.count(Counter::Total(Total::Taught), 1);
            }
            held.unwrap_or(Progress::Declined)
        }
    };
    if progress == Progress::Declined {
        host.count(Counter::Total(Total::Declined), 1);
    }
    Some(progress)
}

const HOLD: Duration = Duration::from_secs(600);
/// Room for the longest line, and for nearly any dictionary that a caller learns.
const USUAL_LARGEST: usize = 256 << 10;
/// Far more than an entry takes, which keeps their number low enough to sweep often.
const ENTRY_BYTES: usize = 4096;
