//! Reads a file's JSON values or YAML documents.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

const MAX_OPEN_BRACKETS: usize = 1000;

/// Leaves out empty documents.
pub(super) fn parse(file: &Path, text: &str) -> Result<Vec<Value>> {
    let extension = file.extension().unwrap_or_default().to_ascii_lowercase();
    // YAML would forgive what the filters' JSON parser does not, such as a trailing comma.
    let is_json = match extension.to_str() {
        Some("json") => true,
        Some("yaml" | "yml") => false,
        _ => text.trim_start().starts_with('{'),
    };
    let mut documents =
        if is_json { json(text).context("not JSON") } else { yaml(text).context("not YAML") }?;
    documents.retain(|document| !document.is_null());
    Ok(documents)
}

fn json(text: &str) -> Result<Vec<Value>> {
    Ok(serde_json::Deserializer::from_str(text).into_iter().collect::<Result<_, _>>()?)
}

fn yaml(text: &str) -> Result<Vec<Value>> {
    // The parser's time grows with the square of the depth, and it checks its own limit too late.
    let mut depth = 0usize;
    for byte in text.bytes() {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        ensure!(
            depth <= MAX_OPEN_BRACKETS,
            "more than {MAX_OPEN_BRACKETS} brackets are open at once"
        );
    }
    let document = |document| {
        let mut value = serde_yaml_ng::Value::deserialize(document)?;
        value.apply_merge()?;
        Ok(serde_json::to_value(value)?)
    };
    serde_yaml_ng::Deserializer::from_str(text).map(document).collect()
}
