//! Both filters as an Envoy dynamic module: `filter_name` is `egress` or `ingress`.
//!
//! It runs in Envoy's own process. [`abi`] holds all that is unsafe, and calls into [`filter`].

#![deny(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unreachable,
    clippy::unwrap_used
)]

mod abi;
mod contain;
mod filter;
mod janitor;
mod plugin;
mod proxy;
mod stores;

/// Most of what a request allocates holds a token or its claims, so all is wiped when it is freed.
#[global_allocator]
static ALLOCATOR: zeroizing_alloc::ZeroAlloc<std::alloc::System> =
    zeroizing_alloc::ZeroAlloc(std::alloc::System);
