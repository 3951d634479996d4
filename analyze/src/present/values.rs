//! A plan as the chart's values, and as the filters' configuration that those come to.

use jwt_split_core::Config;
use serde_json::{Map, Value, json};

use crate::simulate::cpu::Runtime;
use crate::simulate::plan::{Plan, Setup};

pub(crate) type Keys = Map<String, Value>;

/// The keys that differ from their defaults. `None` if the plan needs no filter.
pub(super) fn plugin_config(plan: &Plan, by_hand: &Config) -> Option<Keys> {
    let mut config = plan.setup.form().configure(by_hand)?;
    config.exclude_destinations = plan.exclude_destinations.iter().cloned().collect();
    if plan.setup == Setup::Base {
        // Before routing nothing is learned, and nothing compressed without the operator's word.
        config.learn = Config::default().learn;
        config.covered_destinations.clone_from(&config.destinations);
        if config.headers == ["authorization"] {
            config.headers = Config::default().headers;
        }
    }
    let (mut keys, defaults) = (json!(config).as_object()?.clone(), json!(Config::default()));
    keys.retain(|key, value| defaults[key] != *value);
    Some(keys)
}

/// `None` if the plan needs no filter.
pub(super) fn of(plan: &Plan, by_hand: &Config) -> Option<Keys> {
    let config = plugin_config(plan, by_hand)?;
    let mut values = Keys::new();
    let preset = if plan.setup == Setup::Base { "plugins-only" } else { "recommended" };
    values.insert("preset".to_owned(), preset.into());
    if plan.runtime == Some(Runtime::Native) {
        values.insert("runtime".to_owned(), "native".into());
    }
    if !config.is_empty() {
        values.insert("config".to_owned(), config.into());
    }
    Some(values)
}

pub(super) fn yaml(values: &Keys) -> String {
    let words =
        values.iter().filter_map(|(key, value)| Some(format!("{key}: {}", value.as_str()?)));
    let mut lines = Vec::from_iter(words);
    if let Some(Value::Object(config)) = values.get("config") {
        lines.push("config:".to_owned());
        // JSON is YAML too, whatever is in its strings.
        lines.extend(config.iter().map(|(key, value)| format!("  {key}: {value}")));
    }
    lines.join("\n")
}
