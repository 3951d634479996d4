//! The modules that Envoy loads, built from this checkout by `build/main.rs`.

#![warn(missing_docs)]

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

/// The egress filter.
pub static EGRESS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/egress.wasm"));
/// The ingress filter.
pub static INGRESS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/ingress.wasm"));
/// Both filters, as a dynamic module.
pub static NATIVE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libjwt_split.so"));

/// Every module, under its name in `dist/`.
pub static FILES: &[(&str, &[u8])] =
    &[("egress.wasm", EGRESS), ("ingress.wasm", INGRESS), ("libjwt_split.so", NATIVE)];

/// Writes [`FILES`], creating the folder if need be.
pub fn write_to(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)
        .and_then(|()| FILES.iter().try_for_each(|(name, code)| fs::write(folder.join(name), code)))
        .with_context(|| format!("cannot write the modules to {}", folder.display()))
}
