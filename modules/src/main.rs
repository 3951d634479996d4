//! Writes the modules to the folder given as the only argument.

use anyhow::{Context, Result};

fn main() -> Result<()> {
    let folder = std::env::args_os().nth(1).context("usage: write-modules FOLDER")?;
    jwt_split_modules::write_to(folder.as_ref())
}
