//! Finding, configuring and running Envoy.

pub mod binary;
pub mod filter;
mod options;
mod running;
mod sidecar;

pub use options::{Codec, Options, Place, Runtime};
pub use running::Envoy;
pub use sidecar::Sidecar;
