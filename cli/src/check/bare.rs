//! Tells a configuration of ours that nothing labels as such from any other document.

use jwt_split_core::Config;
use serde_json::{Value, json};

/// Whether it has one of the filters' keys, if only misspelt, or has no keys at all.
pub(super) fn is_configuration(document: &Value) -> bool {
    let defaults = json!(Config::default());
    let is_ours = |key: &String| {
        let mut ours = defaults.as_object().into_iter().flat_map(|object| object.keys());
        ours.any(|ours| is_alike(ours, key))
    };
    document.as_object().is_some_and(|object| object.is_empty() || object.keys().any(is_ours))
}

fn is_alike(ours: &str, key: &str) -> bool {
    let [ours, key] = [ours, key].map(|text| text.replace(['_', '-'], "").to_ascii_lowercase());
    // Three letters set `dictionary` apart from `dictionaries`, but also `node` from `index`.
    let slips = if ours.len() < 12 { 2 } else { 3 };
    ours.len().abs_diff(key.len()) <= slips && strsim::osa_distance(&ours, &key) <= slips
}
