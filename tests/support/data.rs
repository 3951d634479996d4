//! The data set that the ignored tests read. It is not part of the repository.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

/// A file in the folder that `JWT_SPLIT_DATA` names.
pub fn path(name: &str) -> Result<PathBuf> {
    let folder =
        std::env::var_os("JWT_SPLIT_DATA").context("set JWT_SPLIT_DATA to the data folder")?;
    Ok(PathBuf::from(folder).join(name))
}

/// That file's text.
pub fn read(name: &str) -> Result<String> {
    let path = path(name)?;
    fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
}

/// The 200 tokens of one issuer.
pub fn issuer_tokens(issuer: &str) -> Result<Vec<String>> {
    Ok(read(&format!("issuers/{issuer}.txt"))?.lines().map(str::to_owned).collect())
}
