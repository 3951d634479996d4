//! Minting and verifying JWTs, with keys that exist only while the process runs.

mod issuer;
mod verifier;

pub use issuer::Issuer;
pub use verifier::Verifier;
