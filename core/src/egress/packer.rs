//! Packs tokens with what the receiver holds, and remembers those that repeat, in at most 4 MiB.

use alloc::{borrow::Cow, sync::Arc, vec, vec::Vec};
use core::cell::OnceCell;

use xxhash_rust::xxh64::xxh64;

use crate::dictionary::{Dictionary, Learned};
use crate::jws::{fingerprint, is_same};
use crate::packed::{self, frame::Decoded};
use crate::{error::CompressError, learn::Origin, wire::name::Name};

pub(super) struct Packer {
    trained: Vec<Dictionary>,
    built_in: Dictionary,
    /// A token is stored only when it is seen again, so one-off tokens cost no copy and do not linger.
    cache: Vec<Slot>,
}

#[derive(Clone, Default)]
struct Slot {
    hash: u64,
    /// Empty until the token returns.
    token: Vec<u8>,
    packed: Packed,
    packing: Packing,
}

#[derive(Clone, Default)]
pub(super) struct Packed {
    pub(super) data: Vec<u8>,
    /// The token's name, which whoever first needs it fills in.
    pub(super) name: OnceCell<Name>,
}

/// How a token was packed.
#[derive(Clone, Copy, Default)]
pub(super) struct Packing {
    /// Known only if the request takes part in learning.
    pub(super) origin: Origin,
    pub(super) learned: Option<Name>,
    pub(super) frame_len: usize,
    /// It did not come from the cache.
    pub(super) is_new: bool,
}

impl Packer {
    pub(super) fn new(trained: Vec<Dictionary>) -> Self {
        Self { trained, built_in: Dictionary::built_in(), cache: vec![Slot::default(); SLOTS] }
    }

    /// The receiver holds the trained dictionaries with these `ids`. If the request takes part in
    /// learning, `promised` gives the learned one that it holds for such tokens.
    pub(super) fn pack(
        &mut self,
        token: &[u8],
        ids: &[u32],
        promised: Option<impl Fn(Origin) -> Option<Arc<Learned>>>,
    ) -> Result<(Cow<'_, Packed>, Packing), CompressError> {
        let learned = |origin| promised.as_ref()?(origin);
        let pack = || {
            let decoded = Decoded::parse(token)?;
            let origin = promised.as_ref().map(|_| Origin::of(decoded.text())).unwrap_or_default();
            let shared = || Vec::from_iter(self.trained.iter().filter(|it| ids.contains(&it.id())));
            // A learned dictionary comes first, since it is taught only if it is better.
            let (frame, learned) = match learned(origin) {
                Some(learned) => (decoded.to_learned_frame(&learned), Some(learned.name)),
                None => (packed::best_frame(&decoded, &self.built_in, &shared()), None),
            };
            let data = packed::data_of(&frame, token.len())?;
            let packing = Packing { origin, learned, frame_len: frame.len(), is_new: true };
            Ok((Packed { data, name: OnceCell::new() }, packing))
        };

        let with_id = |seed, id: &u32| xxh64(&id.to_le_bytes(), seed);
        let held = ids.iter().chain(&[self.built_in.id()]).fold(promised.is_some().into(), with_id);
        let hash = fingerprint(token, held);
        match self.cache.get_mut(hash as usize % SLOTS).filter(|_| token.len() <= MAX_TOKEN_LEN) {
            Some(slot) if slot.hash == hash => {
                if !is_same(&slot.token, token)
                    || learned(slot.packing.origin).map(|it| it.name) != slot.packing.learned
                {
                    let (packed, packing) = pack()?;
                    *slot = Slot { hash, token: token.to_vec(), packed, packing };
                }
                Ok((Cow::Borrowed(&slot.packed), Packing { is_new: false, ..slot.packing }))
            }
            slot => {
                slot.into_iter().for_each(|slot| *slot = Slot { hash, ..Slot::default() });
                pack().map(|(packed, packing)| (Cow::Owned(packed), packing))
            }
        }
    }
}

const SLOTS: usize = 256;
const MAX_TOKEN_LEN: usize = 8192;
