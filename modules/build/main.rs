//! Builds each module into `OUT_DIR`, for the library to embed.

mod cargo;
mod wasm;

use std::path::PathBuf;
use std::{env, fs};

use anyhow::Result;

/// What the modules are built from, relative to the workspace.
const SOURCES: &[&str] = &[
    "Cargo.lock",
    "Cargo.toml",
    "core",
    "filter-egress",
    "filter-host",
    "filter-ingress",
    "filter-native",
];

/// Each file and its package.
const WASM: &[(&str, &str)] =
    &[("egress.wasm", "jwt-split-egress"), ("ingress.wasm", "jwt-split-ingress")];

fn main() -> Result<()> {
    for source in SOURCES {
        println!("cargo::rerun-if-changed={}", cargo::workspace()?.join(source).display());
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for (file, package) in WASM {
        fs::write(out.join(file), wasm::build(package)?)?;
    }
    // For the platform that the command is built for.
    let folder = cargo::build("jwt-split-native", &env::var("TARGET")?, "native")?;
    let library = folder.join(format!("libjwt_split_native{}", env::consts::DLL_SUFFIX));
    fs::copy(library, out.join("libjwt_split.so"))?;
    Ok(())
}
