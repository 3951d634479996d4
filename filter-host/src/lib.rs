//! Host calls and metrics shared by the two proxy-wasm filters.

mod calls;
mod config;
mod headers;
mod metrics;
mod proxy;
mod reply;
mod timer;

pub use crate::config::load_config;
pub use crate::headers::{RequestHeaders, apply};
pub use crate::metrics::Gauge;
pub use crate::proxy::Proxy;
pub use crate::reply::reply;
pub use crate::timer::{Pace, Timer};

/// A request makes a few dozen small allocations, which talc serves quicker than the default. Most
/// hold a token or its claims, so all are wiped when they are freed.
#[cfg(target_arch = "wasm32")]
#[global_allocator]
static ALLOCATOR: zeroizing_alloc::ZeroAlloc<talc::wasm::WasmDynamicTalc> =
    zeroizing_alloc::ZeroAlloc(talc::wasm::new_wasm_dynamic_allocator());
