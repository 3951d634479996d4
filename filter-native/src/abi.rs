//! Envoy's dynamic-module ABI, version `v0.1.0`, behind a safe interface.
//!
//! Envoy promises what the `SAFETY` comments rest on: a pointer that it passes to a hook is valid
//! until the hook returns, a stream's hooks run on one thread, and a configuration outlives its
//! streams.

#![expect(unsafe_code, reason = "the boundary with Envoy")]

use std::{
    ffi::{c_char, c_void},
    marker::PhantomData,
    panic::{AssertUnwindSafe, catch_unwind},
    ptr, slice,
    sync::{Arc, Mutex},
};

use jwt_split_core::{Edit, Header};

use crate::{
    contain::{Reply, lock},
    filter::{Filter, Stream},
};

type Pointer = *mut c_void;

#[repr(C)]
#[derive(Clone, Copy)]
struct Buffer(*const u8, usize);

impl Buffer {
    const NONE: Self = Self(ptr::null(), 0);

    fn of(bytes: &(impl AsRef<[u8]> + ?Sized)) -> Self {
        Self(bytes.as_ref().as_ptr(), bytes.as_ref().len())
    }

    /// # Safety
    /// The bytes must stay as they are for `'a`.
    unsafe fn bytes<'a>(self) -> &'a [u8] {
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
    ConnectionId = 28,
    UpstreamAddress = 41,
}

#[repr(C)]
pub(crate) enum LifeSpan {
    /// Through retries and redirects.
    Request = 1,
    Connection = 2,
}

#[repr(C)]
pub(crate) enum Level {
    Info = 2,
    Warn = 3,
    Error = 4,
}

pub(crate) fn log(level: Level, message: &str) {
    // SAFETY: the message is valid for reads.
    unsafe { callback::log(level, Buffer::of(message)) }
}

/// Envoy's side of one filter configuration, for as long as that exists.
#[derive(Clone)]
pub(crate) struct Stats(Arc<Mutex<Option<usize>>>);

impl Stats {
    /// Envoy takes definitions only while the filter is being configured.
    pub(crate) fn define_counter(&self, name: &str) -> Option<usize> {
        self.define(callback::define_counter, name)
    }

    pub(crate) fn define_gauge(&self, name: &str) -> Option<usize> {
        self.define(callback::define_gauge, name)
    }

    pub(crate) fn set_gauge(&self, id: usize, value: u64) {
        if let Some(envoy) = *lock(&self.0) {
            // SAFETY: the lock holds back the configuration's end, and any thread may set a gauge.
            unsafe { callback::set_gauge(envoy as Pointer, id, ptr::null(), 0, value) };
        }
    }

    pub(crate) fn exist(&self) -> bool {
        lock(&self.0).is_some()
    }

    fn define(&self, define: callback::Define, name: &str) -> Option<usize> {
        let (envoy, mut id) = (lock(&self.0), 0);
        // SAFETY: the configuration exists, and `id` is valid for writes.
        let failure =
            unsafe { define((*envoy)? as Pointer, Buffer::of(name), ptr::null(), 0, &raw mut id) };
        (failure == 0).then_some(id)
    }
}

/// Envoy's side of a stream, during one hook. Whatever can change what it lends takes `&mut self`.
pub(crate) struct Call<'hook> {
    envoy: Pointer,
    cluster: Option<Buffer>,
    hook: PhantomData<&'hook ()>,
}

impl Call<'_> {
    pub(crate) fn headers(&self, map: Map) -> Vec<Header<'_>> {
        // SAFETY: Envoy fills in as many pairs as it counted, and they are the map's own bytes.
        unsafe {
            let mut pairs = vec![[Buffer::NONE; 2]; callback::get_headers_size(self.envoy, map)];
            callback::get_headers(self.envoy, map, pairs.as_mut_ptr());
            pairs.into_iter().map(|[name, value]| (name.bytes(), value.bytes())).collect()
        }
    }

    pub(crate) fn header(&self, map: Map, name: &str) -> Option<&[u8]> {
        let name = Buffer::of(name);
        // SAFETY: the name is valid for reads, and the count may be null.
        self.lent(|out| unsafe {
            callback::get_header(self.envoy, map, name, out, 0, ptr::null_mut())
        })
    }

    pub(crate) fn apply(&mut self, map: Map, edits: &[Edit]) {
        edits.iter().for_each(|edit| self.set_header(map, &edit.name, edit.value.as_deref()));
    }

    fn set_header(&mut self, map: Map, name: &str, value: Option<&[u8]>) {
        let value = value.map_or(Buffer::NONE, Buffer::of);
        // SAFETY: both are valid for reads, and `&mut self` has ended every loan of the map.
        unsafe { callback::set_header(self.envoy, map, Buffer::of(name), value) };
    }

    /// Envoy may change the request's headers as it does so.
    pub(crate) fn choose_route(&mut self) {
        // SAFETY: `out` is valid for writes, and `&mut self` has ended every loan of the headers.
        let name = self.lent(|out| unsafe { callback::get_cluster_name(self.envoy, out) });
        self.cluster = name.map(Buffer::of);
    }

    /// As of [`Self::choose_route`].
    pub(crate) fn cluster(&self) -> Option<&[u8]> {
        // SAFETY: the stream holds the cluster until its route is cleared, which no method does.
        self.cluster.map(|name| unsafe { name.bytes() })
    }

    /// Has the `scheduled` hook called once the worker is free, if the stream is still there.
    pub(crate) fn schedule(&self) {
        // SAFETY: the stream exists, and the event does not need the scheduler that posted it.
        unsafe {
            let scheduler = callback::scheduler_new(self.envoy);
            callback::scheduler_commit(scheduler, 0);
            callback::scheduler_delete(scheduler);
        }
    }

    pub(crate) fn text(&self, attribute: Attribute) -> Option<&[u8]> {
        // SAFETY: `out` is valid for writes.
        self.lent(|out| unsafe { callback::get_attribute_string(self.envoy, attribute, out) })
    }

    pub(crate) fn number(&self, attribute: Attribute) -> Option<u64> {
        let mut number = 0;
        // SAFETY: `number` is valid for writes.
        unsafe { callback::get_attribute_int(self.envoy, attribute, &raw mut number) }
            .then_some(number)
    }

    pub(crate) fn upstream_connection(&self) -> Option<u64> {
        // SAFETY: the stream exists.
        Some(unsafe { callback::get_upstream_connection_id(self.envoy) }).filter(|&id| id != 0)
    }

    pub(crate) fn count(&self, id: usize, amount: u64) {
        // SAFETY: the stream exists, and Envoy checks the id.
        unsafe { callback::increment_counter(self.envoy, id, ptr::null(), 0, amount) };
    }

    /// Unlike [`Self::set_state`], in a form that access logs and CEL can read.
    pub(crate) fn set_readable_state(&self, key: &str, value: &str) {
        // SAFETY: both are valid for reads, and Envoy copies them.
        unsafe { callback::set_state_bytes(self.envoy, Buffer::of(key), Buffer::of(value)) };
    }

    /// Another build of this module may read them, so they are stored as a [`Buffer`], whose layout
    /// is fixed. Only the build that made one frees it.
    pub(crate) fn set_state(&self, key: &str, bytes: Vec<u8>, span: LifeSpan) {
        #[repr(C)]
        struct State(Buffer, Vec<u8>);

        extern "C" fn free(state: Pointer) {
            // SAFETY: Envoy calls it once, with the box made below.
            drop(unsafe { Box::<State>::from_raw(state.cast()) });
        }
        let state = Box::into_raw(Box::new(State(Buffer::of(&bytes), bytes))).cast();
        // SAFETY: Envoy owns the box from here on, even if it fails.
        unsafe { callback::set_state(self.envoy, Buffer::of(key), state, free, span) };
    }

    /// A copy, since [`Self::set_state`] frees what it replaces.
    pub(crate) fn state(&self, key: &str) -> Option<Vec<u8>> {
        // SAFETY: only `set_state` stores module objects under this module's keys.
        unsafe {
            let state =
                callback::get_state(self.envoy, Buffer::of(key)).cast::<Buffer>().as_ref()?;
            Some(state.bytes().to_vec())
        }
    }

    fn lent(&self, get: impl FnOnce(*mut Buffer) -> bool) -> Option<&[u8]> {
        let mut buffer = Buffer::NONE;
        // SAFETY: the bytes are the stream's, and only `&mut self` changes those.
        get(&raw mut buffer).then(|| unsafe { buffer.bytes() })
    }
}

/// What Envoy holds for a configuration.
struct Configured(Filter, Stats);

/// The last barrier: a panic that reached Envoy's frames would end the process.
fn guarded<T>(hook: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(hook)).ok()
}

/// # Safety
/// The pointers must be those that Envoy passed to a stream's hook.
unsafe fn with_stream<T>(
    envoy: Pointer,
    stream: Pointer,
    hook: impl FnOnce(&mut Stream<'_>, &mut Call<'_>) -> T,
) -> Option<T> {
    // SAFETY: the caller's promise. No callback made inside `hook` runs another hook.
    let stream = unsafe { stream.cast::<Stream<'_>>().as_mut() }?;
    guarded(|| hook(stream, &mut Call { envoy, cluster: None, hook: PhantomData }))
}

#[unsafe(no_mangle)]
extern "C" fn envoy_dynamic_module_on_program_init() -> *const c_char {
    crate::contain::keep_panics_quiet();
    c"v0.1.0".as_ptr()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn envoy_dynamic_module_on_http_filter_config_new(
    envoy: Pointer,
    name: Buffer,
    config: Buffer,
) -> Pointer {
    // SAFETY: both last until the hook returns.
    let (name, config) = unsafe { (name.bytes(), config.bytes()) };
    let stats = Stats(Arc::new(Mutex::new(Some(envoy as usize))));
    match guarded(|| Filter::new(name, config, &stats)).flatten() {
        Some(filter) => Box::into_raw(Box::new(Configured(filter, stats))).cast(),
        None => {
            lock(&stats.0).take();
            ptr::null_mut()
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn envoy_dynamic_module_on_http_filter_config_destroy(configured: Pointer) {
    if !configured.is_null() {
        // SAFETY: it is the box from the hook above, and Envoy is done with it.
        let configured = unsafe { Box::<Configured>::from_raw(configured.cast()) };
        lock(&configured.1.0).take();
        guarded(|| drop(configured));
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn envoy_dynamic_module_on_http_filter_new(
    configured: Pointer,
    _: Pointer,
) -> Pointer {
    // SAFETY: the configuration outlives the stream, and threads only read it.
    let Configured(filter, _) = unsafe { &*configured.cast() };
    guarded(|| Box::into_raw(Box::new(Stream::new(filter))).cast()).unwrap_or_default()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn envoy_dynamic_module_on_http_filter_request_headers(
    envoy: Pointer,
    stream: Pointer,
    _: bool,
) -> u32 {
    // SAFETY: they are this hook's.
    let result = unsafe { with_stream(envoy, stream, |stream, call| stream.on_request(call)) };
    let Some(Err(Reply { status, headers, body, code_details })) = result else { return CONTINUE };
    let pairs: Vec<_> =
        headers.iter().map(|(name, value)| [Buffer::of(name), Buffer::of(value)]).collect();
    let (body, details) = (Buffer::of(&body), Buffer::of(&code_details));
    // SAFETY: all are valid for reads. It may destroy the stream, which is no longer borrowed.
    unsafe {
        callback::send_response(envoy, status.into(), pairs.as_ptr(), pairs.len(), body, details)
    };
    STOP
}

#[unsafe(no_mangle)]
unsafe extern "C" fn envoy_dynamic_module_on_http_filter_response_headers(
    envoy: Pointer,
    stream: Pointer,
    _: bool,
) -> u32 {
    // SAFETY: they are this hook's.
    unsafe { with_stream(envoy, stream, |stream, call| stream.on_response(call)) };
    CONTINUE
}

#[unsafe(no_mangle)]
unsafe extern "C" fn envoy_dynamic_module_on_http_filter_scheduled(
    envoy: Pointer,
    stream: Pointer,
    _: u64,
) {
    // SAFETY: they are this hook's.
    unsafe { with_stream(envoy, stream, |stream, call| stream.on_scheduled(call)) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn envoy_dynamic_module_on_http_filter_stream_complete(
    envoy: Pointer,
    stream: Pointer,
) {
    // SAFETY: they are this hook's.
    unsafe { with_stream(envoy, stream, |stream, call| stream.on_complete(call)) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn envoy_dynamic_module_on_http_filter_destroy(stream: Pointer) {
    // SAFETY: it is the box from `on_http_filter_new`, and Envoy is done with it.
    guarded(|| drop(unsafe { Box::<Stream<'_>>::from_raw(stream.cast()) }));
}

/// Hooks that Envoy insists on. Each ignores its arguments and, if it has a result, says to go on.
macro_rules! unused_hooks {
    ($($name:literal)*) => {$(
        const _: () = {
            #[unsafe(export_name = concat!("envoy_dynamic_module_on_http_filter_", $name))]
            extern "C" fn hook() -> u32 {
                CONTINUE
            }
        };
    )*};
}

unused_hooks! {
    "request_body" "request_trailers" "response_body" "response_trailers" "local_reply"
    "http_callout_done" "http_stream_headers" "http_stream_data" "http_stream_trailers"
    "http_stream_complete" "http_stream_reset" "downstream_above_write_buffer_high_watermark"
    "downstream_below_write_buffer_low_watermark"
}

const CONTINUE: u32 = 0;
const STOP: u32 = 1;

mod callback {
    use super::{Attribute, Buffer, Level, LifeSpan, Map, Pointer};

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
        "http_get_cluster_name" get_cluster_name(Pointer, *mut Buffer) -> bool;
        "http_get_upstream_connection_id" get_upstream_connection_id(Pointer) -> u64;
        "http_get_header" get_header(Pointer, Map, Buffer, *mut Buffer, usize, *mut usize) -> bool;
        "http_get_headers" get_headers(Pointer, Map, *mut [Buffer; 2]) -> bool;
        "http_get_headers_size" get_headers_size(Pointer, Map) -> usize;
        "http_set_header" set_header(Pointer, Map, Buffer, Buffer) -> bool;
        "http_get_filter_state_object" get_state(Pointer, Buffer) -> Pointer;
        "http_set_filter_state_object" set_state(Pointer, Buffer, Pointer, extern "C" fn(Pointer), LifeSpan) -> bool;
        "http_set_filter_state_bytes" set_state_bytes(Pointer, Buffer, Buffer) -> bool;
        "http_send_response" send_response(Pointer, u32, *const [Buffer; 2], usize, Buffer, Buffer);
    }
}
