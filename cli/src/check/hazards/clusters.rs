//! Reads Envoy's clusters.

use serde_json::Value;

use super::hazard::{Hazard, Origin};
use super::retries::{self, ENOUGH_ROOM, ENVOY_ROOM};
use crate::check::value::{descendants, field, list, number, text};

pub(super) fn hazards(label: &str, cluster: &Value) -> Vec<Hazard> {
    let origin = Origin::new(label).to(text(&cluster["name"]));
    cramped(origin, cluster).into_iter().chain(tunnelled(origin, cluster)).collect()
}

fn cramped(origin: Origin<'_>, cluster: &Value) -> Option<Hazard> {
    // Envoy takes the first entry of each priority.
    let mut thresholds = list(&field(cluster, "circuit_breakers")["thresholds"]).iter();
    let limits = thresholds.find(|one| one["priority"] != "HIGH").unwrap_or(&Value::Null);
    let (room, key) = match field(limits, "retry_budget") {
        Value::Null => (number(field(limits, "max_retries")).unwrap_or(ENVOY_ROOM), "max_retries"),
        budget => (retries::floor(budget), "retry_budget.min_retry_concurrency"),
    };
    (room < ENOUGH_ROOM).then(|| {
        origin.unretried(
            format!("cluster {} may allow only {room} retries at once", origin.destination_name()),
            format!("set `{key}` in its `circuit_breakers` to at least {ENOUGH_ROOM}"),
        )
    })
}

fn tunnelled(origin: Origin<'_>, cluster: &Value) -> Option<Hazard> {
    let endpoint = descendants(field(cluster, "load_assignment")).find_map(|address| {
        [("envoy_internal_address", "an internal listener"), ("pipe", "a Unix socket")]
            .into_iter()
            .find_map(|(key, endpoint)| field(address, key).is_object().then_some(endpoint))
    })?;
    Some(origin.tunnelled(format!("cluster {} leads to {endpoint}", origin.destination_name())))
}
