//! The host calls that the SDK lacks, or wraps with a panic or needless copies.

#![expect(unsafe_code, reason = "calls out of the VM")]

use std::ptr;

use proxy_wasm::types::{MapType, Status};

/// A path is its parts, each but the last followed by a zero byte. `Err` if the property is there
/// but cannot be read.
pub(crate) fn property(path: &str) -> Result<Option<Vec<u8>>, ()> {
    // SAFETY: the path is valid for reads, and `receive` gives pointers valid for writes.
    match receive(|data, len| unsafe { proxy_get_property(path.as_ptr(), path.len(), data, len) }) {
        Ok(value) => Ok(Some(value)),
        Err(status) if status == Status::NotFound as u32 => Ok(None),
        Err(_) => Err(()),
    }
}

pub(crate) fn set_property(path: &str, value: &[u8]) {
    // SAFETY: both are valid for reads.
    unsafe { proxy_set_property(path.as_ptr(), path.len(), value.as_ptr(), value.len()) };
}

/// All headers of a map, as the host serialises them.
pub(crate) fn header_pairs(map: MapType) -> Vec<u8> {
    // SAFETY: `receive` gives pointers valid for writes.
    receive(|data, len| unsafe { proxy_get_header_map_pairs(map, data, len) }).unwrap_or_default()
}

/// The length of a map's names and values.
pub(crate) fn header_bytes(map: MapType) -> usize {
    let mut bytes = 0;
    // SAFETY: the pointer is valid for writes. On failure the host leaves the 0.
    unsafe { proxy_get_header_map_size(map, &raw mut bytes) };
    bytes
}

/// `headers` are serialised. The SDK's own call has no place for `details`.
pub(crate) fn send_local_response(status: u16, details: &str, body: &str, headers: &[u8]) {
    const GRPC_STATUS_TO_MATCH: i32 = -1;
    // SAFETY: all three are valid for reads.
    unsafe {
        proxy_send_local_response(
            status.into(),
            details.as_ptr(),
            details.len(),
            body.as_ptr(),
            body.len(),
            headers.as_ptr(),
            headers.len(),
            GRPC_STATUS_TO_MATCH,
        )
    };
}

/// Takes over the bytes that `call` has the host allocate, or gives the host's status.
fn receive(call: impl FnOnce(*mut *mut u8, *mut usize) -> u32) -> Result<Vec<u8>, u32> {
    let (mut data, mut len) = (ptr::null_mut(), 0);
    match call(&raw mut data, &raw mut len) {
        0 if data.is_null() => Ok(Vec::new()),
        // SAFETY: the host got exactly `len` bytes from the SDK's allocator, filled them, and
        // hands them over.
        0 => Ok(unsafe { Vec::from_raw_parts(data, len, len) }),
        status => Err(status),
    }
}

#[link(wasm_import_module = "env")]
unsafe extern "C" {
    fn proxy_get_header_map_pairs(map: MapType, data: *mut *mut u8, len: *mut usize) -> u32;
    fn proxy_get_header_map_size(map: MapType, bytes: *mut usize) -> u32;
    fn proxy_get_property(
        path: *const u8,
        path_len: usize,
        data: *mut *mut u8,
        len: *mut usize,
    ) -> u32;
    fn proxy_send_local_response(
        status: u32,
        details: *const u8,
        details_len: usize,
        body: *const u8,
        body_len: usize,
        headers: *const u8,
        headers_len: usize,
        grpc_status: i32,
    ) -> u32;
    fn proxy_set_property(path: *const u8, path_len: usize, data: *const u8, len: usize) -> u32;
}
