//! Reads and edits header maps, as bytes: the SDK's string getters panic on invalid UTF-8.

#![expect(unsafe_code, reason = "two host calls that the SDK lacks")]

use std::ptr;

use jwt_split_core::{Edit, Header};
use proxy_wasm::{hostcalls, types::MapType};

/// All request headers, as the host serialised them.
///
/// Only the whole list reveals a doubled header, and it takes one host call. The SDK's own getter
/// would then allocate twice for each header, and panic on a name that is not UTF-8.
pub struct RequestHeaders(Vec<u8>);

impl RequestHeaders {
    pub fn fetch() -> Self {
        let (mut data, mut len) = (ptr::null_mut(), 0);
        // SAFETY: both pointers are valid for writes.
        let status = unsafe {
            proxy_get_header_map_pairs(MapType::HttpRequestHeaders, &raw mut data, &raw mut len)
        };
        if status != 0 || data.is_null() {
            return Self(Vec::new());
        }
        // SAFETY: the host got exactly `len` bytes from the SDK's allocator, filled them, and
        // hands them over.
        Self(unsafe { Vec::from_raw_parts(data, len, len) })
    }

    /// Empty if the host's bytes make no sense, so that the request passes untouched.
    pub fn list(&self) -> Vec<Header<'_>> {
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

pub fn apply(map: MapType, edits: &[Edit]) {
    for edit in edits {
        let _ = hostcalls::set_map_value_bytes(map, &edit.name, edit.value.as_deref());
    }
}

/// The length of the response's header names and values.
pub fn response_header_bytes() -> usize {
    let mut bytes = 0;
    // SAFETY: the pointer is valid for writes. On failure the host leaves the 0.
    unsafe { proxy_get_header_map_size(MapType::HttpResponseHeaders, &raw mut bytes) };
    bytes
}

#[link(wasm_import_module = "env")]
unsafe extern "C" {
    fn proxy_get_header_map_pairs(map: MapType, data: *mut *mut u8, len: *mut usize) -> u32;
    fn proxy_get_header_map_size(map: MapType, bytes: *mut usize) -> u32;
}
