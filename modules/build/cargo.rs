//! A second cargo, since a dependency cannot have a target or a profile of its own.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

pub(crate) fn workspace() -> Result<PathBuf> {
    // Not `env!`, since cargo reuses a compiled build script after its checkout has moved.
    let modules = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    Ok(modules.parent().context("this crate is not in a workspace")?.to_owned())
}

/// Builds a package's library, and returns the folder that holds it.
pub(crate) fn build(package: &str, target: &str, profile: &str) -> Result<PathBuf> {
    // The outer cargo holds the lock on its own folder. Unlike OUT_DIR, this one also serves clippy.
    let target_folder = scratch::path("jwt-split-modules");
    // Panic messages hold the paths of dependencies, which would otherwise differ between machines.
    let same_paths = format!("--remap-path-prefix={}=/cargo", home::cargo_home()?.display());
    let status = Command::new(env::var("CARGO")?)
        .current_dir(workspace()?)
        .args(["build", "--package", package, "--target", target, "--profile", profile])
        .arg("--target-dir")
        .arg(&target_folder)
        // These, and the outer flags (coverage, target-cpu), are meant for the outer build.
        .env_remove("CARGO_BUILD_BUILD_DIR")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env("CARGO_ENCODED_RUSTFLAGS", same_paths)
        .status()?;
    ensure!(status.success(), "{package} did not build; cargo's output says why");
    Ok(target_folder.join(target).join(profile))
}
