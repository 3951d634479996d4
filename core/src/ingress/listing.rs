//! Puts the tokens that a request lists back in all their places.

use alloc::vec::Vec;

use super::rejoin::{Resolve, Source, Work};
use crate::{
    Edit, JoinError,
    jws::Segments,
    wire::{self, Name, listing},
};

impl<F: Resolve> Work<'_, F> {
    pub(super) fn listed(&mut self, list: &[u8]) -> Result<Vec<Edit>, JoinError> {
        self.rejoined.has_marker = true;
        if !self.rejoined.may_list {
            return Err(JoinError::UnknownVersion);
        }
        self.side_header(wire::PACKED)?;
        self.rejoined.source = Some(Source::Store);

        let (mut tokens, mut room) = (Vec::new(), self.reach.max_token_len);
        for entry in list.split(|&byte| byte == b' ') {
            if tokens.len() == listing::MAX_TOKENS {
                return Err(JoinError::Malformed);
            }
            let (name, token) = self.entry(entry, room)?;
            room = room.checked_sub(token.len()).ok_or(JoinError::TooLarge)?;
            tokens.push((name, token, entry.first() == Some(&listing::TO_KEEP)));
        }

        let named: Vec<_> = tokens.iter().map(|(name, token, _)| (*name, &token[..])).collect();
        let swaps = listing::restoring(self.headers, &named, self.reach.max_token_len)?;
        self.rejoined.bytes.whole += swaps.iter().map(|swap| swap.text.len()).sum::<usize>();
        self.rejoined.bytes.split += swaps.len() * listing::MARKER_LEN;
        let edits = listing::edits(self.headers, &swaps);
        let to_keep = tokens.into_iter().filter(|&(.., is_to_keep)| is_to_keep);
        self.rejoined.listed_to_keep = to_keep.map(|(name, token, _)| (name, token)).collect();
        Ok(edits)
    }

    fn entry(&mut self, entry: &[u8], max_len: usize) -> Result<(Name, Vec<u8>), JoinError> {
        let mut token = Vec::new();
        if let [listing::KEPT, name @ ..] = entry {
            let name = Name::parse(name).ok_or(JoinError::Characters)?;
            self.append_kept(name, &mut token)?;
            return Ok((name, token));
        }
        self.rejoined.source = Some(Source::Packed);
        self.unpack(entry.strip_prefix(&[listing::TO_KEEP]).unwrap_or(entry), max_len, &mut token)?;
        // A client must not be able to spell other things than a token with this.
        Segments::parse(&token).map_err(|_| JoinError::Malformed)?;
        Ok((Name::of(&token), token))
    }
}
