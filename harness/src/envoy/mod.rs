//! Finding, configuring and running Envoy.

pub mod binary;
pub mod filter;
mod running;
mod sidecar;
mod usage;

pub use running::Envoy;
pub use sidecar::{Codec, Options, Sidecar};
