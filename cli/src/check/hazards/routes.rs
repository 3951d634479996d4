//! Reads Envoy's routes. An `action` is a route's `route`.

use serde_json::Value;

use super::hazard::{Hazard, Origin};
use super::retries;
use crate::check::value::{field, list, number, text};

/// Each virtual host of a `RouteConfiguration`, with each of its actions.
pub(super) fn actions(table: &Value) -> impl Iterator<Item = (&Value, &Value)> {
    list(field(table, "virtual_hosts"))
        .iter()
        .flat_map(|host| list(&host["routes"]).iter().map(move |route| (host, &route["route"])))
}

pub(super) fn clusters(action: &Value) -> impl Iterator<Item = &str> {
    let weighted = list(&field(action, "weighted_clusters")["clusters"]).iter();
    weighted.map(|one| &one["name"]).chain([&action["cluster"]]).filter_map(Value::as_str)
}

/// A route's policy replaces its host's whole.
pub(super) fn retry_policy<'a>(host: &'a Value, action: &'a Value) -> &'a Value {
    let own = field(action, "retry_policy");
    if own.is_null() { field(host, "retry_policy") } else { own }
}

/// `default_conditions` stand in for a missing `retry_on`.
pub(super) fn unretried(
    origin: Origin<'_>,
    policy: &Value,
    default_conditions: &str,
) -> Option<Hazard> {
    let conditions = field(policy, "retry_on").as_str().unwrap_or(default_conditions);
    let fault = match policy.is_null() || number(field(policy, "num_retries")) == Some(0) {
        true => "a route has no retries".to_owned(),
        false => format!("a route's `retry_on` lacks {}", retries::lacking(conditions)?),
    };
    let remedy = format!(
        "give the route to {} a `retry_policy` that retries on `unavailable` and `cancelled`",
        origin.destination_name()
    );
    Some(origin.unretried(fault, remedy))
}

/// A virtual host has a `hash_policy` as an action does.
pub(super) fn hashed(origin: Origin<'_>, action: &Value) -> impl Iterator<Item = Hazard> {
    let headers = list(field(action, "hash_policy")).iter().filter_map(|one| one.get("header"));
    headers.map(move |header| origin.hashed(text(field(header, "header_name"))))
}

pub(super) fn redirects_internally(action: &Value) -> bool {
    field(action, "internal_redirect_policy").is_object()
        || field(action, "internal_redirect_action") == "HANDLE_INTERNAL_REDIRECT"
}

/// Whether an HTTP filter judges a request by its token.
pub(super) fn authenticates(filter: &Value) -> bool {
    let names = [text(&filter["name"]), text(&field(filter, "typed_config")["@type"])];
    names.iter().any(|name| name.contains("jwt_authn") || name.contains("ext_authz"))
}
