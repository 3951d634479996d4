//! Both filters as an Envoy dynamic module: `filter_name` is `egress` or `ingress`.
//!
//! It runs in Envoy's own process. Envoy calls [`hooks`], which call [`filter`], which uses what
//! [`envoy`] offers. Only the first and the last are unsafe.

mod contain;
mod envoy;
mod filter;
mod hooks;
mod lock;
mod plugin;
mod proxy;
mod stores;
mod threads;

/// Most of what a request allocates holds a token or its claims, so all is wiped when it is freed.
#[global_allocator]
static ALLOCATOR: zeroizing_alloc::ZeroAlloc<std::alloc::System> =
    zeroizing_alloc::ZeroAlloc(std::alloc::System);
