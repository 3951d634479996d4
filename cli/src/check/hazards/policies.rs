//! Reads the traffic policies of Istio and the Gateway API.

use serde_json::Value;

use super::hazard::{Hazard, Origin};
use super::hosts::{qualified, service};
use super::logs;
use super::retries::{self, ENOUGH_ROOM};
use crate::check::reach::target_refs;
use crate::check::value::{field, list, number, text};

pub(super) fn virtual_service(label: &str, resource: &Value) -> Vec<Hazard> {
    let mut hazards = Vec::new();
    for route in list(&resource["spec"]["http"]) {
        for target in list(&route["route"]) {
            let host = qualified(text(&target["destination"]["host"]), resource);
            let origin = Origin::new(label).to(&host);
            hazards.extend(unretried(origin, "retries", &route["retries"]));
        }
    }
    hazards
}

/// Istio gives a rule that retries at all both conditions.
pub(super) fn http_route(label: &str, resource: &Value) -> Vec<Hazard> {
    let rules = list(&resource["spec"]["rules"]).iter();
    let unretried = rules.filter(|rule| number(&rule["retry"]["attempts"]) == Some(0));
    let hazard = |backend: &Value| {
        let host = service(backend, resource);
        Origin::new(label)
            .to(&host)
            .unretried(format!("`retry.attempts` is 0 for {host}"), "set it to 2")
    };
    unretried.flat_map(|rule| list(&rule["backendRefs"])).map(hazard).collect()
}

/// Istio makes a retry budget of `retryConstraint`.
pub(super) fn backend_traffic_policy(label: &str, resource: &Value) -> Vec<Hazard> {
    let constraint = &resource["spec"]["retryConstraint"];
    let room = number(&constraint["minRetryRate"]["count"]).unwrap_or(GATEWAY_API_FLOOR);
    let hazard = |target: &Value| {
        let host = service(target, resource);
        let origin = Origin::new(label).to(&host);
        cramped(origin, &host, "retryConstraint", "retryConstraint.minRetryRate.count", room)
    };
    target_refs(&resource["spec"]).filter(|_| constraint.is_object()).filter_map(hazard).collect()
}

pub(super) fn destination_rule(label: &str, resource: &Value) -> Vec<Hazard> {
    let spec = &resource["spec"];
    let host = qualified(text(&spec["host"]), resource);
    let origin = Origin::new(label).to(&host);
    let subsets = list(&spec["subsets"]).iter();
    let subsets = subsets.map(|one| (format!("subset {} of {host}", text(&one["name"])), one));

    let mut hazards = Vec::new();
    for (subject, owner) in [(host.clone(), spec)].into_iter().chain(subsets) {
        let policy = field(owner, "traffic_policy");
        hazards.extend(traffic_policy(origin, &subject, policy));
        for settings in list(field(policy, "port_level_settings")) {
            let subject = format!("port {} of {subject}", settings["port"]["number"]);
            hazards.extend(traffic_policy(origin, &subject, settings));
        }
    }
    hazards
}

pub(super) fn mesh_config(label: &str, mesh: &Value) -> Vec<Hazard> {
    let origin = Origin::new(label);
    let default = field(mesh, "default_http_retry_policy");
    let logs = [field(mesh, "access_log_format"), field(mesh, "extension_providers")];
    let logged = logs.into_iter().flat_map(|log| logs::printed_by(origin, log));
    unretried(origin, "defaultHttpRetryPolicy", default).into_iter().chain(logged).collect()
}

/// Istio takes a missing `attempts` for 0, and a missing `retryOn` for its default.
fn unretried(origin: Origin<'_>, key: &str, policy: &Value) -> Option<Hazard> {
    policy.as_object()?;
    let destination = origin.destination_name();
    if number(&policy["attempts"]).unwrap_or(0) == 0 {
        let fault = format!("`{key}` turns retries off for {destination}");
        return Some(origin.unretried(fault, "set its `attempts` to 2"));
    }
    let conditions = Some(text(field(policy, "retry_on"))).filter(|list| !list.is_empty())?;
    let lacking = retries::lacking(conditions)?;
    let fault = format!("`{key}.retryOn` lacks {lacking} for {destination}");
    Some(origin.unretried(fault, format!("add {lacking}")))
}

fn traffic_policy(origin: Origin<'_>, subject: &str, policy: &Value) -> Vec<Hazard> {
    let cramped = match field(policy, "retry_budget") {
        // Istio takes 0 for no limit.
        Value::Null => number(field(&field(policy, "connection_pool")["http"], "max_retries"))
            .filter(|&room| room > 0)
            .and_then(|room| cramped(origin, subject, "maxRetries", "maxRetries", room)),
        budget => {
            cramped(origin, subject, "retryBudget", "minRetryConcurrency", retries::floor(budget))
        }
    };
    let hash = field(field(policy, "load_balancer"), "consistent_hash");
    let hashed = field(hash, "http_header_name").as_str().map(|header| origin.hashed(header));
    cramped.into_iter().chain(hashed).collect()
}

fn cramped(origin: Origin<'_>, subject: &str, key: &str, knob: &str, room: u64) -> Option<Hazard> {
    (room < ENOUGH_ROOM).then(|| {
        origin.unretried(
            format!("`{key}` may allow only {room} retries at once to {subject}"),
            format!("raise `{knob}` to at least {ENOUGH_ROOM}"),
        )
    })
}

const GATEWAY_API_FLOOR: u64 = 10;
