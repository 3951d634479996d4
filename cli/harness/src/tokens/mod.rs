//! Minting and verifying JWTs, with keys that exist only while the process runs.

mod issuer;
mod provider;
mod verifier;
pub mod workload;

pub use issuer::Issuer;
pub use provider::Provider;
pub use verifier::Verifier;
