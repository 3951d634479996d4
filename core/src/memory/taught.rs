//! The dictionaries that callers have taught a receiver.

use alloc::{boxed::Box, collections::BTreeMap, sync::Arc, vec::Vec};
use core::time::Duration;

use xxhash_rust::xxh64::xxh64;

use super::archive::Archive;
use crate::shared::{Shared, SharedData};
use crate::wire::{answer::Progress, name::Name, offer::Lesson};
use crate::{codec::decode::Decoder, dictionary::Learned, time::SteadyClock};

/// The dictionaries that callers have taught a receiver. None leaves before its time is up.
///
/// Keep it through every change of configuration, even one that switches `learn` off, or callers
/// will have to retry.
pub struct Taught {
    /// Those that this worker has open. The lines of all are in the archive.
    open: BTreeMap<Name, Open>,
    bytes: usize,
    /// Tells callers which memory a connection leads to.
    id: u32,
    clock: SteadyClock,
    shared: Shared,
    /// When to sweep the archives. `None` while this worker knows of no line there.
    archive_sweep: Option<Duration>,
}

struct Open {
    decoder: Arc<Decoder>,
    until: Duration,
}

pub(crate) enum Arrival {
    Ongoing(Progress),
    /// The whole line, which has yet to be checked.
    Whole(Vec<u8>),
}

impl Taught {
    /// The most memory that its open dictionaries take. Past it, callers go on with those they had.
    pub const MAX_BYTES: usize = 16 << 20;

    /// `seed` should differ from that of any other.
    pub fn new(seed: u64) -> Self {
        Self::with(Shared::private(), seed)
    }

    /// One that holds what any other with the same `shared` data was taught, whether that is another
    /// worker's or an earlier module's. They must all go by one clock.
    pub fn sharing(shared: impl SharedData + 'static, seed: u64) -> Self {
        Self::with(Shared(Box::new(shared)), seed)
    }

    /// Whether there is nothing left to [sweep](Self::sweep).
    pub fn is_idle(&self) -> bool {
        self.open.is_empty() && self.archive_sweep.is_none()
    }

    /// The memory that its open dictionaries take.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// How many it has open.
    pub fn dictionaries(&self) -> usize {
        self.open.len()
    }

    /// Drops what no caller has asked about for ten minutes. `reading` is as
    /// [`Host::now`](crate::host::Host::now) has it.
    pub fn sweep(&mut self, reading: Duration) {
        let now = self.clock.advance(reading);
        if self.archive_sweep.is_some_and(|due| now >= due) {
            let archives = [Archive::taught(&self.shared), Archive::arriving(&self.shared)];
            let has_lines = archives.map(|archive| archive.sweep(reading, HOLD)).contains(&true);
            self.archive_sweep = has_lines.then_some(now.saturating_add(SWEEP_ARCHIVE_EVERY));
        }
        self.open.retain(|_, open| {
            let is_over = now >= open.until;
            self.bytes -= if is_over { bytes_of(&open.decoder) } else { 0 };
            !is_over
        });
    }

    pub(crate) fn id(&self) -> u32 {
        self.id
    }

    pub(crate) fn get(&mut self, name: Name, now: impl Fn() -> Duration) -> Option<Arc<Decoder>> {
        let open = self.open.get(&name).map(|open| Arc::clone(&open.decoder));
        open.or_else(|| self.load(name, now))
    }

    pub(crate) fn receive(&mut self, lesson: Lesson, reading: Duration) -> Arrival {
        let Lesson { dictionary: name, piece } = lesson;
        if self.get(name, || reading).is_some() {
            return Arrival::Ongoing(self.renew(name, reading));
        }
        // Better said now than after all the pieces have travelled.
        let has_room = self.bytes + USUAL_LARGEST <= Self::MAX_BYTES
            && Archive::taught(&self.shared).has_room_for(Lesson::MAX_LINE_LEN);
        let arriving = Archive::arriving(&self.shared);
        let line = match &piece {
            _ if !has_room => None,
            Some(piece) => arriving.extend(name, piece, reading.saturating_add(HOLD)),
            None => Some(arriving.load(name).unwrap_or_default().0),
        };
        self.archive_sweep.get_or_insert(self.clock.advance(reading));
        match line {
            None => Arrival::Ongoing(Progress::Declined),
            Some(line) if piece.is_some_and(|piece| line.len() >= piece.line_len) => {
                arriving.remove(name);
                Arrival::Whole(line)
            }
            Some(line) => Arrival::Ongoing(Progress::Has(line.len())),
        }
    }

    pub(crate) fn hold(
        &mut self,
        name: Name,
        line: &[u8],
        decoder: Decoder,
        reading: Duration,
    ) -> Progress {
        let store =
            || Archive::taught(&self.shared).store(name, line, reading.saturating_add(HOLD));
        // Another worker may have made a promise meanwhile, which stands.
        if !self.open.contains_key(&name) {
            if !self.has_room_for(&decoder) || store().is_none() {
                return Progress::Declined;
            }
            self.insert(name, decoder.into(), HOLD, reading);
        }
        self.renew(name, reading)
    }

    /// Its id is the one that was first proposed, by any worker of any module.
    fn with(shared: Shared, seed: u64) -> Self {
        let proposed = xxh64(&seed.to_le_bytes(), 0) as u32;
        let id = shared.change_bytes("jwt_split.taught.id", |stored| {
            let id = stored.try_into().map_or(proposed, u32::from_le_bytes);
            Some((id.to_le_bytes().into(), id))
        });
        let (id, (open, clock)) = (id.unwrap_or(proposed), Default::default());
        Self { open, bytes: 0, id, clock, shared, archive_sweep: Some(Duration::ZERO) }
    }

    /// It has been promised, so it serves this request even if there is no room to keep it open.
    #[cold]
    fn load(&mut self, name: Name, now: impl FnOnce() -> Duration) -> Option<Arc<Decoder>> {
        let (line, until) = Archive::taught(&self.shared).load(name)?;
        let (decoder, reading) = (Arc::new(Learned::decoder(name, &line)?), now());
        if self.has_room_for(&decoder) {
            self.insert(
                name,
                Arc::clone(&decoder),
                until.saturating_sub(reading).min(HOLD),
                reading,
            );
        }
        Some(decoder)
    }

    fn renew(&mut self, name: Name, reading: Duration) -> Progress {
        let now = self.clock.advance(reading);
        if Archive::taught(&self.shared).renew(name, reading.saturating_add(HOLD)).is_none() {
            return Progress::Declined;
        }
        self.archive_sweep.get_or_insert(now);
        self.open.entry(name).and_modify(|open| open.until = now.saturating_add(HOLD));
        Progress::Holds(HOLD)
    }

    fn has_room_for(&self, decoder: &Decoder) -> bool {
        self.bytes + bytes_of(decoder) <= Self::MAX_BYTES
    }

    fn insert(&mut self, name: Name, decoder: Arc<Decoder>, time: Duration, reading: Duration) {
        self.bytes += bytes_of(&decoder);
        let until = self.clock.advance(reading).saturating_add(time);
        self.open.insert(name, Open { decoder, until });
    }
}

fn bytes_of(decoder: &Decoder) -> usize {
    size_of::<(Name, Open, Decoder)>() + decoder.heap_bytes()
}

const HOLD: Duration = Duration::from_secs(600);
const SWEEP_ARCHIVE_EVERY: Duration = Duration::from_secs(10);
/// Room for the longest line, and for nearly any dictionary that a caller learns.
const USUAL_LARGEST: usize = 256 << 10;
