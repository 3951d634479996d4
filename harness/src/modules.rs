//! The two Wasm modules, built from this checkout.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

/// The egress filter.
pub static EGRESS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/egress.wasm"));
/// The ingress filter.
pub static INGRESS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/ingress.wasm"));

/// Writes `egress.wasm` and `ingress.wasm`, creating the folder if need be.
pub fn write_to(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(folder.join("egress.wasm"), EGRESS))
        .and_then(|()| fs::write(folder.join("ingress.wasm"), INGRESS))
        .with_context(|| format!("cannot write the Wasm modules to {}", folder.display()))
}
