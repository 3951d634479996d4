//! Reads a file's JSON values or YAML documents.

use std::mem;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use serde_yaml_ng::Value as Yaml;

const MAX_OPEN_BRACKETS: usize = 1000;

/// Leaves out empty documents.
pub(crate) fn parse(file: &Path, text: &str) -> Result<Vec<Value>> {
    // YAML would forgive what the filters' JSON parser does not, such as a trailing comma.
    let is_json = is_json_by_name(file).unwrap_or_else(|| text.trim_start().starts_with('{'));
    let mut documents =
        if is_json { json(text).context("not JSON") } else { yaml(text).context("not YAML") }?;
    documents.retain(|document| !document.is_null());
    Ok(documents)
}

/// For text with no name, which need not be what a filter would accept.
pub(crate) fn parse_either(text: &str) -> Result<Vec<Value>> {
    json(text).or_else(|_| yaml(text))
}

/// `None` if the name says neither JSON nor YAML.
pub(crate) fn is_json_by_name(file: &Path) -> Option<bool> {
    match file.extension()?.to_ascii_lowercase().to_str()? {
        "json" => Some(true),
        "yaml" | "yml" => Some(false),
        _ => None,
    }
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
        let mut value = Yaml::deserialize(document)?;
        value.apply_merge()?;
        read_as_proxies_get_it(&mut value);
        Ok(serde_json::to_value(value)?)
    };
    serde_yaml_ng::Deserializer::from_str(text).map(document).collect()
}

fn read_as_proxies_get_it(value: &mut Yaml) {
    match value {
        // Envoy heeds one tag only, on a key whose value is there to hold anchors.
        Yaml::Mapping(mapping) => {
            let is_ignored = |key: &Yaml| matches!(key, Yaml::Tagged(key) if key.tag == "ignore");
            for (mut key, mut value) in mem::take(mapping) {
                if !is_ignored(&key) {
                    [&mut key, &mut value].into_iter().for_each(read_as_proxies_get_it);
                    mapping.insert(key, value);
                }
            }
        }
        Yaml::Tagged(tagged) => {
            *value = mem::take(&mut tagged.value);
            read_as_proxies_get_it(value);
        }
        Yaml::Sequence(items) => items.iter_mut().for_each(read_as_proxies_get_it),
        // Helm writes a million as 1e+06, which Kubernetes takes for a whole number.
        Yaml::Number(number) => {
            if let Some(float) = number.as_f64().filter(|&float| f64::from(float as u32) == float) {
                *number = (float as u32).into();
            }
        }
        _ => {}
    }
}
