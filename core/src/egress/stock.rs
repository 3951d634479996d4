//! The dictionaries that a token may be packed with for one peer.

use alloc::{sync::Arc, vec::Vec};
use core::time::Duration;

use xxhash_rust::xxh64::xxh64;

use super::{peer::Peer, teaching::Pupil};
use crate::{
    Dictionary, SplitError,
    dictionary::{Held, Learned, Shelf},
    learn::Origin,
    packed::{self, frame::Decoded},
    wire::{Name, Support},
};

#[derive(Clone, Copy)]
pub(super) struct Stock<'a> {
    shelf: &'a Shelf,
    held: &'a Held,
    /// With the time, if this request takes part in learning.
    pupil: Option<(&'a Pupil, Duration)>,
}

/// How a token was packed.
#[derive(Clone, Copy, Default)]
pub(super) struct Packing {
    /// Known only with a pupil.
    pub(super) origin: Origin,
    pub(super) learned: Option<Name>,
    pub(super) frame_len: usize,
    /// It did not come from the cache.
    pub(super) is_new: bool,
}

impl<'a> Stock<'a> {
    pub(super) fn new(
        shelf: &'a Shelf,
        support: &'a Support,
        peer: Option<&'a mut Peer>,
        learning: Option<Duration>,
    ) -> Self {
        let pupil = peer.map(|peer| &*peer.pupil()).zip(learning);
        Self { shelf, held: &support.dictionaries, pupil }
    }

    /// Differs for other configured dictionaries.
    pub(super) fn hash(self) -> u64 {
        let with_id = |seed, dictionary: &Dictionary| xxh64(&dictionary.id().to_le_bytes(), seed);
        self.shelf.shared(self.held).fold(self.pupil.is_some().into(), with_id)
    }

    /// Whether a stock with the same hash would pack the token in the same way.
    pub(super) fn agrees_with(self, packing: &Packing) -> bool {
        self.promised(packing.origin).map(|learned| learned.name) == packing.learned
    }

    /// Appends `<data>`. A learned dictionary comes first, since it is taught only if it is better.
    pub(super) fn append_data(
        self,
        token: &[u8],
        out: &mut Vec<u8>,
    ) -> Result<Packing, SplitError> {
        let decoded = Decoded::parse(token)?;
        let origin = self.pupil.map(|_| Origin::of(decoded.text())).unwrap_or_default();
        let learned = self.promised(origin);
        let frame = match &learned {
            Some(learned) => decoded.to_learned_frame(learned),
            None => packed::best_frame(&decoded, self.shelf.shared(self.held))?,
        };
        packed::append_frame(&frame, token.len(), out)?;
        let learned = learned.map(|learned| learned.name);
        Ok(Packing { origin, learned, frame_len: frame.len(), is_new: true })
    }

    fn promised(self, origin: Origin) -> Option<Arc<Learned>> {
        self.pupil.and_then(|(pupil, now)| pupil.promised(origin, now))
    }
}
