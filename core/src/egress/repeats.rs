//! Remembers how the tokens that repeat were packed, in at most 4 MiB.

use alloc::{sync::Arc, vec, vec::Vec};
use core::cell::OnceCell;
use core::mem;

use crate::jws::{fingerprint, is_same};
use crate::{error::CompressError, learn::Origin, wire::name::Name};

/// A token is stored only when it is seen again, so one-off tokens cost no copy and do not linger.
pub(super) struct Repeats {
    /// By slot, a hash of the last token to come by, and [`IS_STORED`]. A one-off token reads no more.
    marks: [u32; SLOTS],
    slots: Vec<Repeat>,
}

#[derive(Clone, Default)]
pub(super) struct Repeat {
    token: Vec<u8>,
    pub(super) origin: Option<Origin>,
    /// It may go to many services, each with a dictionary of its own. The last used is last.
    packed: Vec<(Means, Packed)>,
}

/// What a token is packed with.
#[derive(Clone, PartialEq)]
pub(super) enum Means {
    Learned(Name),
    /// The best of these and the built-in one.
    Trained(Arc<[u32]>),
}

#[derive(Clone)]
pub(super) struct Packed {
    pub(super) data: Vec<u8>,
    pub(super) frame_len: usize,
    /// The token's name, which whoever first needs it fills in.
    pub(super) name: OnceCell<Name>,
}

impl Repeats {
    pub(super) fn new() -> Self {
        Self { marks: [0; SLOTS], slots: vec![Repeat::default(); SLOTS] }
    }

    /// `None` unless the token has come by lately.
    pub(super) fn get(&mut self, token: &[u8]) -> Option<&mut Repeat> {
        let hash = fingerprint(token, 0);
        let (position, new) = (hash as usize % SLOTS, (hash >> 32) as u32 & !IS_STORED);
        let mark = self.marks.get_mut(position).filter(|_| token.len() <= SLOT_BYTES / 2)?;
        let (slot, old) = (self.slots.get_mut(position)?, mem::replace(mark, new));
        if old & !IS_STORED != new {
            if old & IS_STORED != 0 {
                *slot = Repeat::default();
            }
            return None;
        }
        *mark |= IS_STORED;
        if !is_same(&slot.token, token) {
            *slot = Repeat { token: token.to_vec(), ..Repeat::default() };
        }
        Some(slot)
    }
}

impl Repeat {
    pub(super) fn packed_with(
        &mut self,
        means: Means,
        pack: impl FnOnce() -> Result<Packed, CompressError>,
    ) -> Result<&Packed, CompressError> {
        let known = self.packed.iter().position(|(other, _)| *other == means);
        let packed = known.map_or_else(pack, |position| Ok(self.packed.remove(position).1))?;
        let bytes = |packed: &Packed| packed.data.capacity() + 2 * size_of::<(Means, Packed)>();
        let mut held: usize = self.packed.iter().map(|(_, it)| bytes(it)).sum();
        while held > SLOT_BYTES.saturating_sub(self.token.len() + bytes(&packed)) {
            held -= bytes(&self.packed.remove(0).1);
        }
        self.packed.push((means, packed));
        self.packed.last().map(|(_, packed)| packed).ok_or(CompressError::NotSmaller)
    }
}

const SLOTS: usize = 256;
const SLOT_BYTES: usize = 16 << 10;
const IS_STORED: u32 = 1;
