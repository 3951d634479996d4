//! The dashboard's queries, as Grafana would send them.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result};
use serde_json::Value;

use super::file;
use crate::tools::{items, text};

pub(crate) struct Dashboard {
    pub(super) json: Value,
    variables: BTreeMap<String, String>,
}

impl Dashboard {
    /// For the namespaces that match, with rates over `window`, and with `frontend` on trial.
    pub(crate) fn of(namespaces: &str, window: &str) -> Result<Self> {
        let json: Value = serde_json::from_str(&fs::read_to_string(file("dashboard.json"))?)?;
        let defaults = items(&json["templating"]["list"]).iter();
        let defaults = defaults.map(|one| (text(&one["name"]).into(), text(&one["query"]).into()));
        let mut dashboard = Self { variables: defaults.collect(), json };
        dashboard
            .variables
            .extend(["__range", "__rate_interval"].map(|name| (name.into(), window.into())));
        dashboard.set("namespace", namespaces)?;
        dashboard.set("trial_pods", "frontend-.*")?;
        Ok(dashboard)
    }

    pub(super) fn set(&mut self, variable: &str, value: &str) -> Result<()> {
        let current = self.variables.get_mut(variable);
        value.clone_into(current.with_context(|| format!("there is no variable {variable}"))?);
        Ok(())
    }

    /// The panels of the trial, which are folded into their row.
    pub(super) fn trial(&self) -> impl Iterator<Item = &Value> {
        items(&self.json["panels"]).iter().flat_map(|row| items(&row["panels"]))
    }

    /// One line of a panel.
    pub(crate) fn query(&self, title: &str, legend: &str) -> Result<String> {
        let panels = items(&self.json["panels"]).iter().chain(self.trial());
        let titled = panels.filter(|panel| panel["title"] == title);
        let mut targets = titled.flat_map(|panel| items(&panel["targets"]));
        let target = targets.find(|target| target["legendFormat"] == legend);
        Ok(self.as_sent(target.with_context(|| format!("{title} has no line {legend}"))?))
    }

    /// The bytes a request that were `sent` to one cluster, or `received` from it.
    pub(crate) fn bytes(&self, direction: &str, cluster: &str) -> Result<String> {
        let title = format!("Bytes {direction} a request, by destination");
        let query = self.query(&title, "{{cluster_name}}")?;
        Ok(format!(
            r#"({query}) and label_replace(vector(0), "cluster_name", "{cluster}", "", "")"#
        ))
    }

    pub(super) fn as_sent(&self, target: &Value) -> String {
        let fill = |query: String, (name, value): (&String, &String)| {
            query.replace(&format!("${name}"), value)
        };
        self.variables.iter().fold(text(&target["expr"]).into(), fill)
    }
}
