//! What the end-to-end tests share, beyond the harness.

#![warn(missing_docs)]

pub mod access_log;
pub mod data;
pub mod duplex;
pub mod echoed;
pub mod envoys;
pub mod fixtures;
pub mod istio;
pub mod learning;
pub mod load;
pub mod long_tail;
pub mod memory;
pub mod mesh;
pub mod nginx;
pub mod peer_metadata;
pub mod pod;
pub mod provider;
pub mod release;
pub mod slot;
pub mod soak;
pub mod stats;
pub mod tls;
pub mod witness;
