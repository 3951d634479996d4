//! The types and callbacks of Envoy's dynamic-module ABI, version `v0.1.0`.

use std::{ffi::c_void, ptr, slice};

pub(crate) type Pointer = *mut c_void;

#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Buffer(*const u8, usize);

impl Buffer {
    pub(super) const NONE: Self = Self(ptr::null(), 0);

    pub(super) fn of(bytes: &(impl AsRef<[u8]> + ?Sized)) -> Self {
        Self(bytes.as_ref().as_ptr(), bytes.as_ref().len())
    }

    /// # Safety
    /// The bytes must stay as they are for `'a`.
    pub(crate) unsafe fn bytes<'a>(self) -> &'a [u8] {
        // SAFETY: the caller's promise.
        if self.0.is_null() { &[] } else { unsafe { slice::from_raw_parts(self.0, self.1) } }
    }
}

#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) enum Map {
    Request = 0,
    Response = 2,
}

#[repr(C)]
pub(crate) enum Attribute {
    ResponseCodeDetails = 16,
    DestinationAddress = 26,
    ConnectionId = 28,
    ConnectionUriSanLocalCertificate = 36,
    ConnectionUriSanPeerCertificate = 37,
    UpstreamAddress = 41,
    UpstreamUriSanLocalCertificate = 48,
    UpstreamUriSanPeerCertificate = 49,
}

#[repr(C)]
pub(super) enum LifeSpan {
    /// Through retries and redirects.
    Request = 1,
}

#[repr(C)]
pub(crate) enum Level {
    Info = 2,
    Warn = 3,
    Error = 4,
}

pub(super) type Define =
    unsafe extern "C" fn(Pointer, Buffer, *const Buffer, usize, *mut usize) -> u32;

/// Each callback under a short name, after its own without `envoy_dynamic_module_callback_`.
macro_rules! callbacks {
    ($($symbol:literal $name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        unsafe extern "C" {$(
            #[link_name = concat!("envoy_dynamic_module_callback_", $symbol)]
            pub(super) fn $name($(_: $parameter),*) $(-> $result)?;
        )*}
    };
}

callbacks! {
    "log" log(Level, Buffer);
    "http_filter_config_define_counter" define_counter(Pointer, Buffer, *const Buffer, usize, *mut usize) -> u32;
    "http_filter_config_define_gauge" define_gauge(Pointer, Buffer, *const Buffer, usize, *mut usize) -> u32;
    "http_filter_config_set_gauge" set_gauge(Pointer, usize, *const Buffer, usize, u64) -> u32;
    "http_filter_increment_counter" increment_counter(Pointer, usize, *const Buffer, usize, u64) -> u32;
    "http_filter_get_attribute_int" get_attribute_int(Pointer, Attribute, *mut u64) -> bool;
    "http_filter_get_attribute_string" get_attribute_string(Pointer, Attribute, *mut Buffer) -> bool;
    "http_filter_scheduler_new" scheduler_new(Pointer) -> Pointer;
    "http_filter_scheduler_commit" scheduler_commit(Pointer, u64);
    "http_filter_scheduler_delete" scheduler_delete(Pointer);
    "http_clear_route_cache" clear_route_cache(Pointer);
    "http_get_cluster_name" get_cluster_name(Pointer, *mut Buffer) -> bool;
    "http_get_upstream_connection_id" get_upstream_connection_id(Pointer) -> u64;
    "http_get_header" get_header(Pointer, Map, Buffer, *mut Buffer, usize, *mut usize) -> bool;
    "http_get_headers" get_headers(Pointer, Map, *mut [Buffer; 2]) -> bool;
    "http_get_headers_size" get_headers_size(Pointer, Map) -> usize;
    "http_add_header" add_header(Pointer, Map, Buffer, Buffer) -> bool;
    "http_set_header" set_header(Pointer, Map, Buffer, Buffer) -> bool;
    "http_get_filter_state_object" get_state(Pointer, Buffer) -> Pointer;
    "http_set_filter_state_object" set_state(Pointer, Buffer, Pointer, extern "C" fn(Pointer), LifeSpan) -> bool;
    "http_set_filter_state_bytes" set_state_bytes(Pointer, Buffer, Buffer) -> bool;
    "http_send_response" send_response(Pointer, u32, *const [Buffer; 2], usize, Buffer, Buffer);
}
