//! Sends each token of a request once, wherever its copies are.

use alloc::vec::Vec;

use super::{
    is_same,
    references::Use,
    rewrite::{Packer, Rewrite, Rewritten},
    stock::{Packing, Stock},
};
use crate::{
    Edit, EgressOutcome,
    wire::{
        self, Embedded, Name,
        listing::{self, MARKER_LEN, Swap},
    },
};

/// A token's part of the list.
struct Entry {
    name: Name,
    packing: Option<Packing>,
    store_use: Option<Use>,
}

impl Rewrite<'_> {
    pub(super) fn listed<'t>(mut self, places: &[Embedded<'t>]) -> Rewritten<'t> {
        let mut all = Rewritten::nothing(EgressOutcome::NotSmaller);
        let mut room = self.support.max_token_len.min(self.config.max_token_bytes as usize);
        // A proxy that limits each header's length must pass the list if it passes the others.
        let longest = self.headers.iter().fold(SAFE_LEN, |most, (_, value)| most.max(value.len()));
        let look_alikes: Vec<_> = listing::markers(self.headers).map(|(.., name)| name).collect();

        let mut list = listing::START.to_vec();
        for token in distinct(places).take(listing::MAX_TOKENS) {
            let copies = places.iter().filter(|place| is_same(place.token, token)).count();
            let (whole, start) = (copies * token.len(), list.len());
            let entry = match whole <= room {
                true => self.append_entry(token, &mut list),
                false => Err(EgressOutcome::TooLarge),
            };
            let split = copies * MARKER_LEN + list.len() - start;
            let pays = split + wire::PACKED.len() < whole && list.len() <= longest;
            match entry {
                Ok(entry) if pays && !look_alikes.contains(&entry.name) => {
                    room -= whole;
                    (all.bytes.whole, all.bytes.split) =
                        (all.bytes.whole + whole, all.bytes.split + split);
                    all.listed.push((entry.name, token));
                    all.packings.extend(self.learning.and(entry.packing).map(|it| (token, it)));
                    all.store_uses.extend(entry.store_use);
                }
                other => {
                    all.outcome = other.err().unwrap_or(all.outcome);
                    list.truncate(start);
                }
            }
        }
        if all.listed.is_empty() {
            return all;
        }

        let references = all.store_uses.iter().filter(|it| matches!(it, Use::Refer { .. })).count();
        let are_all_kept = references == all.listed.len();
        all.outcome = if are_all_kept { EgressOutcome::Reference } else { EgressOutcome::Indexed };
        // First, so that a VM that dies halfway leaves no marker without its token.
        all.edits.push(Edit::set(wire::PACKED, list));
        all.edits.extend(marking(self.headers, places, &all.listed));
        all
    }

    fn append_entry(&mut self, token: &[u8], list: &mut Vec<u8>) -> Result<Entry, EgressOutcome> {
        let store_use = self.plan_store_use(token);
        list.push(b' ');
        match store_use {
            Some(Use::Refer { name, .. }) => {
                list.push(listing::KEPT);
                list.extend(name.text());
                return Ok(Entry { name, packing: None, store_use });
            }
            Some(Use::Supply(_)) => list.push(listing::TO_KEEP),
            None => {}
        }
        let Packer { shelf, cache, .. } = &mut *self.packer;
        let stock = Stock::new(shelf, self.support, self.peer.as_deref_mut(), self.learning);
        let (packing, name) = cache.append_data(token, stock, list)?;
        let work_out = || store_use.map_or_else(|| Name::of(token), Use::name);
        let name = *name.unwrap_or(&mut None).get_or_insert_with(work_out);
        Ok(Entry { name, packing: Some(packing), store_use })
    }
}

/// The edits that put markers in the places of the listed tokens.
fn marking(
    headers: &[wire::Header<'_>],
    places: &[Embedded<'_>],
    listed: &[(Name, &[u8])],
) -> Vec<Edit> {
    let markers: Vec<_> =
        listed.iter().map(|&(name, token)| (listing::marker(name), token)).collect();
    let swap = |&Embedded { header, start, token }: &Embedded<'_>| {
        let (marker, _) = markers.iter().find(|(_, listed)| is_same(listed, token))?;
        Some(Swap { header, range: start..start + token.len(), text: marker })
    };
    listing::edits(headers, &Vec::from_iter(places.iter().filter_map(swap)))
}

fn distinct<'t>(places: &[Embedded<'t>]) -> impl Iterator<Item = &'t [u8]> {
    places.iter().enumerate().filter_map(|(position, place)| {
        let mut earlier = places.iter().take(position);
        (!earlier.any(|other| is_same(other.token, place.token))).then_some(place.token)
    })
}

/// Half of what nginx and Apache allow a header.
const SAFE_LEN: usize = 4000;
