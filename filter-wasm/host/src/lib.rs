//! Host calls and metrics shared by the two proxy-wasm filters.

#![deny(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unreachable,
    clippy::unwrap_used
)]

mod config;
pub mod headers;
mod metrics;

pub use crate::{config::load_config, metrics::Counters};
