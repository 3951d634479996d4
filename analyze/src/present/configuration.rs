//! The `pluginConfig` to paste.

use jwt_split_core::Config;
use serde_json::{Map, Value, json};

use crate::simulate::plan::Plan;

/// The keys that differ from their defaults. `None` if the plan is not worthwhile.
pub(super) fn keys(config: &Config, plan: &Plan) -> Option<Map<String, Value>> {
    let mut config = plan.advised().configure(config)?;
    match plan.patterns(true) {
        patterns if patterns.is_empty() => config.exclude_destinations = plan.patterns(false),
        patterns => config.destinations = patterns,
    }
    let (defaults, config) = (json!(Config::default()), json!(config));
    let changed = config.as_object()?.iter().filter(|&(key, value)| defaults[key] != *value);
    Some(changed.map(|(key, value)| (key.clone(), value.clone())).collect())
}

pub(super) fn yaml(keys: &Map<String, Value>) -> String {
    let empty = if keys.is_empty() { " {}" } else { "" };
    let mut lines = vec!["# For both filters".to_owned(), format!("pluginConfig:{empty}")];
    // JSON strings are YAML too, whatever is in them.
    for (key, value) in keys {
        match value {
            Value::Array(items) => {
                lines.push(format!("  {key}:"));
                lines.extend(items.iter().map(|item| format!("    - {item}")));
            }
            _ => lines.push(format!("  {key}: {value}")),
        }
    }
    lines.join("\n")
}
