//! The keys and values that a release's schema describes. `check` reads them with the filters' parser.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use crate::command::Command;
use crate::{Release, assert_nothing_lost, today};

#[test]
#[ignore = "needs the earlier releases"]
fn every_key_is_still_there_with_its_default() -> Result<()> {
    for release in Release::all()? {
        let defaults = |command| -> Result<BTreeSet<_>> {
            let keys = keys(&schema(command)?)?;
            Ok(keys.iter().map(|(key, about)| format!("{key}: {}", about["default"])).collect())
        };
        let (before, now) = (defaults(release.command())?, defaults(today::command())?);
        assert_nothing_lost(&release, &before, &now, "negotiate: true");
    }
    Ok(())
}

#[test]
#[ignore = "needs the earlier releases"]
fn every_default_choice_and_bound_is_still_accepted() -> Result<()> {
    for release in Release::all()? {
        let schema = schema(release.command())?;
        let mut configs = BTreeSet::new();
        for (key, about) in keys(&schema)? {
            let choices = (about["$ref"].as_str())
                .and_then(|name| schema.pointer(&name[1..])?["oneOf"].as_array());
            let choices = choices.into_iter().flatten().map(|choice| &choice["const"]);
            let others = ["default", "minimum", "maximum"].map(|name| about.get(name));
            for value in choices.chain(others.into_iter().flatten()) {
                configs.insert(json!({&key: value}).to_string());
            }
        }
        let mut accepted = BTreeSet::new();
        for config in &configs {
            if today::command().run(&["check"], config)?.status.success() {
                accepted.insert(config.clone());
            }
        }
        assert_nothing_lost(&release, &configs, &accepted, r#"{"index":"always"}"#);
    }
    Ok(())
}

fn schema(command: Command) -> Result<Value> {
    Ok(serde_json::from_str(&command.printed(&["check", "--schema"], "")?)?)
}

fn keys(schema: &Value) -> Result<Map<String, Value>> {
    schema["properties"].as_object().cloned().context("the schema has no keys")
}
