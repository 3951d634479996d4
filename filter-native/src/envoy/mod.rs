//! What Envoy offers a module, behind a safe interface.
//!
//! Envoy promises what the `SAFETY` comments rest on: a pointer that it passes to a hook is valid
//! until the hook returns, a stream's hooks run on one thread, and a configuration outlives its
//! streams.

#![expect(unsafe_code, reason = "calls into Envoy")]

mod abi;
mod call;
mod stats;

pub(crate) use self::abi::{Attribute, Buffer, Level, Map, Pointer};
pub(crate) use self::call::Call;
pub(crate) use self::stats::Stats;

pub(crate) fn log(level: Level, message: &str) {
    // SAFETY: the message is valid for reads.
    unsafe { abi::log(level, Buffer::of(message)) }
}
