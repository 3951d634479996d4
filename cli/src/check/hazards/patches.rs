//! Reads what an EnvoyFilter's patch does to routes and logs.

use serde_json::Value;

use super::hazard::{Hazard, Origin};
use super::{logs, routes};
use crate::check::value::{descendants, field, text};

/// `entry` is one of `configPatches`.
pub(super) fn hazards(label: &str, entry: &Value) -> Vec<Hazard> {
    let (value, origin) = (&entry["patch"]["value"], Origin::new(label));
    // A merged policy keeps Istio's conditions unless it has its own.
    let is_merged = entry["patch"]["operation"] == "MERGE";
    let default_conditions = if is_merged { "unavailable,cancelled" } else { "" };

    let mut hazards = logs::in_envoy(origin, value);
    for action in descendants(value).filter_map(|part| part.get("route")) {
        let mut destinations: Vec<_> = routes::clusters(action).map(Some).collect();
        if destinations.is_empty() {
            destinations.push(matched_host(&entry["match"]));
        }
        for origin in destinations.into_iter().map(|destination| Origin { destination, ..origin }) {
            let policy = field(action, "retry_policy");
            if !(is_merged && policy.is_null()) {
                hazards.extend(routes::unretried(origin, policy, default_conditions));
            }
            hazards.extend(routes::hashed(origin, action));
            hazards.extend(routes::redirects_internally(action).then(|| origin.redirected()));
        }
    }
    hazards
}

/// A sidecar's virtual hosts are named `host:port`. A gateway's are named for its own hosts.
fn matched_host(conditions: &Value) -> Option<&str> {
    let name = text(&field(conditions, "route_configuration")["vhost"]["name"]);
    let (host, _) = name.rsplit_once(':')?;
    (conditions["context"] == "SIDECAR_OUTBOUND").then_some(host)
}
