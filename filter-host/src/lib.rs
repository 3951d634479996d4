//! The callbacks, host calls and metrics that are shared by the two proxy-wasm filters.

mod calls;
mod filter;
mod headers;
mod metrics;
mod proxy;
mod shared;
mod timer;

pub use crate::filter::{Decision, Filter, register};
pub use crate::metrics::Gauge;
pub use crate::proxy::Proxy;
pub use crate::shared::Shared;
pub use crate::timer::{Pace, Timer};

/// A request makes a few dozen small allocations, which talc serves quicker than the default. Most
/// hold a token or its claims, so all are wiped when they are freed.
#[cfg(target_arch = "wasm32")]
#[global_allocator]
static ALLOCATOR: zeroizing_alloc::ZeroAlloc<talc::wasm::WasmDynamicTalc> =
    zeroizing_alloc::ZeroAlloc(talc::wasm::new_wasm_dynamic_allocator());
