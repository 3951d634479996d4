//! Remembers how tokens that repeat were packed, in at most 4 MiB.

use alloc::{vec, vec::Vec};

use xxhash_rust::xxh64::xxh64;

use crate::{Dictionary, SplitError, answer::Support, packed};

/// A token is stored only when it is seen again, so one-off tokens cost no copy and do not linger.
pub(super) struct Cache(Vec<Slot>);

#[derive(Clone, Default)]
struct Slot {
    hash: u64,
    /// Empty until the token returns.
    token: Vec<u8>,
    data: Vec<u8>,
}

impl Cache {
    pub(super) fn new() -> Self {
        Self(vec![Slot::default(); SLOTS])
    }

    /// [`packed::append_data`] with the `dictionaries` that the destination supports.
    pub(super) fn append_data(
        &mut self,
        token: &[u8],
        dictionaries: &[Dictionary],
        support: Support,
        out: &mut Vec<u8>,
    ) -> Result<(), SplitError> {
        let pack =
            |out: &mut Vec<u8>| packed::append_data(token, support.usable(dictionaries), out);
        // The end of a token is its signature, which tells it from others.
        let end = token.last_chunk::<24>().map_or(token, |end| end);
        let hash = xxh64(end, support.dictionary_set().into());
        match self.0.get_mut(hash as usize % SLOTS).filter(|_| token.len() <= MAX_TOKEN_LEN) {
            Some(slot) if slot.hash == hash => {
                // Compared in full, and without telling by its speed where they differ.
                let difference =
                    slot.token.iter().zip(token).fold(0, |difference, (a, b)| difference | (a ^ b));
                if difference != 0 || slot.token.len() != token.len() {
                    let mut data = Vec::new();
                    pack(&mut data)?;
                    *slot = Slot { hash, token: token.to_vec(), data };
                }
                out.extend_from_slice(&slot.data);
                Ok(())
            }
            Some(slot) => {
                *slot = Slot { hash, ..Slot::default() };
                pack(out)
            }
            None => pack(out),
        }
    }
}

const SLOTS: usize = 256;
const MAX_TOKEN_LEN: usize = 8192;
