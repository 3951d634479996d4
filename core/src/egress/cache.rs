//! Remembers how tokens that repeat were packed, in at most 4 MiB.

use alloc::{vec, vec::Vec};

use super::{
    fingerprint, is_same,
    stock::{Packing, Stock},
};
use crate::{SplitError, wire::Name};

/// A token is stored only when it is seen again, so one-off tokens cost no copy and do not linger.
pub(super) struct Cache(Vec<Slot>);

#[derive(Clone, Default)]
struct Slot {
    hash: u64,
    /// Empty until the token returns.
    token: Vec<u8>,
    packed: Packed,
}

#[derive(Clone, Default)]
struct Packed {
    data: Vec<u8>,
    packing: Packing,
    name: Option<Name>,
}

impl Cache {
    pub(super) fn new() -> Self {
        Self(vec![Slot::default(); SLOTS])
    }

    /// Appends `<data>`. For a token that repeats it also gives a place for its name, which whoever
    /// first needs that fills in.
    pub(super) fn append_data(
        &mut self,
        token: &[u8],
        stock: Stock<'_>,
        out: &mut Vec<u8>,
    ) -> Result<(Packing, Option<&mut Option<Name>>), SplitError> {
        out.reserve(token.len());
        let Some(Packed { data, packing, name }) = self.get(token, stock)? else {
            return Ok((stock.append_data(token, out)?, None));
        };
        out.extend_from_slice(data);
        Ok((*packing, Some(name)))
    }

    fn get(&mut self, token: &[u8], stock: Stock<'_>) -> Result<Option<&mut Packed>, SplitError> {
        let hash = fingerprint(token, stock.hash());
        match self.0.get_mut(hash as usize % SLOTS).filter(|_| token.len() <= MAX_TOKEN_LEN) {
            Some(slot) if slot.hash == hash => {
                if !is_same(&slot.token, token) || !stock.agrees_with(&slot.packed.packing) {
                    let mut data = Vec::new();
                    let packing = Packing { is_new: false, ..stock.append_data(token, &mut data)? };
                    let packed = Packed { data, packing, name: None };
                    *slot = Slot { hash, token: token.to_vec(), packed };
                }
                Ok(Some(&mut slot.packed))
            }
            Some(slot) => {
                *slot = Slot { hash, ..Slot::default() };
                Ok(None)
            }
            None => Ok(None),
        }
    }
}

const SLOTS: usize = 256;
const MAX_TOKEN_LEN: usize = 8192;
