//! What Envoy calls. [`envoy`](crate::envoy) lists the promises that the `SAFETY` comments rest on.

#![expect(unsafe_code, reason = "calls from Envoy")]

use std::ffi::c_char;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use crate::contain;
use crate::envoy::{Buffer, Call, Pointer, Stats};
use crate::filter::{Filter, Stream};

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
    let (stream, mut call) = unsafe { (stream.cast::<Stream<'_>>().as_mut()?, Call::new(envoy)) };
    guarded(|| hook(stream, &mut call))
}

#[unsafe(no_mangle)]
extern "C" fn envoy_dynamic_module_on_program_init() -> *const c_char {
    contain::keep_panics_quiet();
    c"v0.1.0".as_ptr()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn envoy_dynamic_module_on_http_filter_config_new(
    envoy: Pointer,
    name: Buffer,
    config: Buffer,
) -> Pointer {
    // SAFETY: the texts last until the hook returns, and the stats are closed with the configuration.
    let (name, config, stats) = unsafe { (name.bytes(), config.bytes(), Stats::new(envoy)) };
    match guarded(|| Filter::new(name, config, &stats)).flatten() {
        Some(filter) => Box::into_raw(Box::new(Configured(filter, stats))).cast(),
        None => {
            stats.close();
            ptr::null_mut()
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn envoy_dynamic_module_on_http_filter_config_destroy(configured: Pointer) {
    if !configured.is_null() {
        // SAFETY: it is the box from the hook above, and Envoy is done with it.
        let configured = unsafe { Box::<Configured>::from_raw(configured.cast()) };
        configured.1.close();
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
    let Some(Err(reply)) = result else { return CONTINUE };
    // SAFETY: the stream is no longer borrowed.
    unsafe { Call::new(envoy).reply(&reply) };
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
    unsafe { with_stream(envoy, stream, |stream, call| stream.undo(call)) };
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
