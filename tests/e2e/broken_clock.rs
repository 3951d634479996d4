//! A library for `LD_PRELOAD`, which makes the native module panic as it is shipped.
//!
//! While the file `broken-clock` is in the working folder, `clock_gettime` fails for that module.
//! Rust's `Instant::now` then panics.

#![expect(unsafe_code, reason = "it stands in for a function of the C library")]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::{mem, ptr};

type ClockGettime = unsafe extern "C" fn(c_int, *mut c_void) -> c_int;

/// # Safety
/// As for the C library's own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clock_gettime(clock: c_int, time: *mut c_void) -> c_int {
    const RTLD_NEXT: *mut c_void = usize::MAX as _;
    let (mut frames, mut caller) = ([ptr::null_mut(); 2], [ptr::null(); 4]);
    // SAFETY: each buffer is as large as its function is told or expects, and the symbol has this type.
    unsafe {
        let is_broken = access(c"broken-clock".as_ptr(), 0) == 0
            && backtrace(frames.as_mut_ptr(), 2) == 2
            && dladdr(frames[1], &raw mut caller) != 0
            && CStr::from_ptr(caller[0]).to_bytes().ends_with(b"libjwt_split.so");
        let real: ClockGettime = mem::transmute(dlsym(RTLD_NEXT, c"clock_gettime".as_ptr()));
        if is_broken { -1 } else { real(clock, time) }
    }
}

unsafe extern "C" {
    fn access(path: *const c_char, mode: c_int) -> c_int;
    fn backtrace(frames: *mut *mut c_void, count: c_int) -> c_int;
    /// The first of the four fields is the name of the library.
    fn dladdr(address: *mut c_void, info: *mut [*const c_char; 4]) -> c_int;
    fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
}
