//! Reads and edits header maps, as bytes: the SDK's string getters panic on invalid UTF-8.

use jwt_split_core::{Edit, Header};
use proxy_wasm::{hostcalls, types::MapType};

use crate::calls;

/// All request headers, as the host serialised them.
///
/// Only the whole list reveals a doubled header, and it takes one host call. The SDK's own getter
/// would then allocate twice for each header, and panic on a name that is not UTF-8.
pub(crate) struct RequestHeaders(Vec<u8>);

impl RequestHeaders {
    pub(crate) fn fetch() -> Self {
        Self(calls::header_pairs(MapType::HttpRequestHeaders))
    }

    /// Empty if the host's bytes make no sense, so that the request passes untouched.
    pub(crate) fn list(&self) -> Vec<Header<'_>> {
        self.parse().unwrap_or_default()
    }

    /// The ABI's layout: a count, each name's and value's length, then each text and a zero byte.
    fn parse(&self) -> Option<Vec<Header<'_>>> {
        let (&count, rest) = self.0.split_first_chunk()?;
        let (lengths, mut texts) =
            rest.split_at_checked((u32::from_le_bytes(count) as usize).checked_mul(8)?)?;
        let mut next_text = |length: [u8; 4]| {
            let (text, rest) = texts.split_at_checked(u32::from_le_bytes(length) as usize)?;
            texts = rest.get(1..)?;
            Some(text)
        };
        let pairs = lengths.as_chunks().0.as_chunks().0;
        let mut headers = Vec::with_capacity(pairs.len());
        for &[name, value] in pairs {
            headers.push((next_text(name)?, next_text(value)?));
        }
        Some(headers)
    }
}

pub(crate) fn apply(map: MapType, edits: &[Edit]) {
    for (Edit { name, value }, adds) in Edit::steps(edits) {
        let _ = match value.as_deref() {
            Some(value) if adds => hostcalls::add_map_value_bytes(map, name, value),
            value => hostcalls::set_map_value_bytes(map, name, value),
        };
    }
}

/// In the layout that [`RequestHeaders`] reads.
pub(crate) fn serialize(headers: &[(&str, String)]) -> Vec<u8> {
    let texts = headers.iter().flat_map(|(name, value)| [*name, value.as_str()]);
    let numbers = [headers.len()].into_iter().chain(texts.clone().map(str::len));
    let numbers = numbers.flat_map(|number| (number as u32).to_le_bytes());
    numbers.chain(texts.flat_map(|text| text.bytes().chain([0]))).collect()
}
