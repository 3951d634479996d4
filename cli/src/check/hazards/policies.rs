//! Reads the resources and settings of Istio and the Gateway API.

use serde_json::{Value, json};

use super::envoy;
use super::hazard::{Hazard, Kind, LOG, Origin, RESPONSE, floor, lacking};
use crate::check::json::{Json, descendants, field, identity, list, members, number, text};
use crate::check::mesh::Proxy;
use crate::check::reach::{Reach, target_refs};
use crate::check::scope::Scope;

pub(super) fn resource<'a>(label: &'a str, resource: Json, scope: &Scope<'_>) -> Vec<Hazard<'a>> {
    let (origin, spec) = (Origin::new(label), &resource["spec"]);
    let to = |origin: &Origin<'a>, reference: &Value, key| {
        origin.to(scope.host(text(&reference[key]), reference, resource))
    };
    // A route that is bound to gateways alone runs nowhere else.
    let gateways = list(&spec["gateways"]);
    let is_bound = !gateways.is_empty() && !gateways.contains(&json!("mesh"));
    let routing = Origin { reach: is_bound.then(Reach::any_gateway), ..origin.clone() };

    let mut hazards = ambient(&origin, resource, scope);
    match text(&resource["kind"]) {
        "VirtualService" => {
            for route in list(&spec["http"]) {
                for target in list(&route["route"]) {
                    let origin = to(&routing, &target["destination"], "host");
                    hazards.extend(retries(&origin, "retries", &route["retries"]));
                    for owner in [route, target] {
                        hazards.extend(origin.formats(RESPONSE, &owner["headers"]["response"]));
                    }
                }
            }
        }
        "HTTPRoute" | "GRPCRoute" => {
            for rule in list(&spec["rules"]) {
                for origin in list(&rule["backendRefs"]).iter().map(|it| to(&origin, it, "name")) {
                    // Istio gives a rule that retries at all both conditions.
                    let fault = format!("`retry.attempts` is 0 for {}", origin.name());
                    let is_off = number(&rule["retry"]["attempts"]) == Some(0);
                    hazards.extend(is_off.then(|| origin.unretried(fault, "set it to 2")));
                    let responses = descendants(rule).map(|it| &it["responseHeaderModifier"]);
                    hazards.extend(responses.flat_map(|it| origin.formats(RESPONSE, it)));
                }
            }
        }
        // Istio makes a retry budget of it.
        "XBackendTrafficPolicy" if spec["retryConstraint"].is_object() => {
            let room = number(&spec["retryConstraint"]["minRetryRate"]["count"]).unwrap_or(10);
            for origin in target_refs(spec).map(|target| to(&origin, target, "name")) {
                let knob = "retryConstraint.minRetryRate.count";
                hazards.extend(origin.cramped(origin.name(), knob, room));
            }
        }
        "DestinationRule" => {
            let origin = to(&origin, spec, "host");
            hazards.extend(traffic_policy(&origin, origin.name(), field(spec, "traffic_policy")));
            for subset in list(&spec["subsets"]) {
                let subject = format!("subset {} of {}", text(&subset["name"]), origin.name());
                hazards.extend(traffic_policy(&origin, &subject, field(subset, "traffic_policy")));
            }
        }
        "EnvoyFilter" => {
            for (entry, reach) in outbound_patches(resource) {
                let origin = Origin { reach: Some(reach), ..origin.clone() };
                hazards.extend(envoy::patch(&origin, entry));
            }
        }
        _ => {}
    }
    hazards
}

/// Those that can apply where an egress filter runs. A waypoint's listener counts as inbound.
pub(super) fn outbound_patches(resource: Json) -> impl Iterator<Item = (Json, Reach<'static>)> {
    let patches = list(field(&resource["spec"], "config_patches")).iter();
    let patches = patches.map(|entry| (entry, Reach { resource, conditions: &entry["match"] }));
    patches.filter(|(_, it)| it.conditions["context"] != "SIDECAR_INBOUND" || it.has_waypoints())
}

pub(super) fn settings<'a>(label: &'a str, mesh: &Value) -> Vec<Hazard<'a>> {
    let (origin, policy) = (Origin::new(label), field(mesh, "default_traffic_policy"));
    let mut hazards = traffic_policy(&origin, "any destination, by `defaultTrafficPolicy`", policy);
    let retry_policy = field(mesh, "default_http_retry_policy");
    hazards.extend(retries(&origin, "defaultHttpRetryPolicy", retry_policy));
    for log in [field(mesh, "access_log_format"), field(mesh, "extension_providers")] {
        hazards.extend(origin.formats(LOG, log));
        hazards.extend(envoy::late_readers(&origin, log));
    }
    hazards
}

/// Istio takes a missing `attempts` for 0, and a missing `retryOn` for its default.
fn retries<'a>(origin: &Origin<'a>, key: &str, policy: &Value) -> Option<Hazard<'a>> {
    if policy.is_object() && number(&policy["attempts"]).unwrap_or(0) == 0 {
        let fault = format!("`{key}` turns retries off for {}", origin.name());
        return Some(origin.unretried(fault, "set its `attempts` to 2"));
    }
    let lacking = lacking(Some(text(field(policy, "retry_on"))).filter(|it| !it.is_empty())?)?;
    let fault = format!("`{key}.retryOn` lacks {lacking} for {}", origin.name());
    Some(origin.unretried(fault, format!("add {lacking}")))
}

fn traffic_policy<'a>(origin: &Origin<'a>, subject: &str, policy: &Value) -> Vec<Hazard<'a>> {
    let pool = &field(policy, "connection_pool")["http"];
    let mut hazards = Vec::from_iter(match field(policy, "retry_budget") {
        // Istio takes 0 for no limit.
        Value::Null => (number(field(pool, "max_retries")).filter(|&room| room > 0))
            .and_then(|room| origin.cramped(subject, "maxRetries", room)),
        budget => origin.cramped(subject, "retryBudget.minRetryConcurrency", floor(budget)),
    });
    if has_one_request(policy) {
        let cause = "has one request a connection, and a connection's first token travels whole";
        let text = format!("{subject} {cause}: raise `maxRequestsPerConnection`");
        hazards.push(origin.hazard(Kind::OneRequest, text));
    }
    let hash = field(field(policy, "load_balancer"), "consistent_hash");
    hazards.extend(field(hash, "http_header_name").as_str().map(|header| origin.hashed(header)));
    for settings in list(field(policy, "port_level_settings")) {
        let subject = format!("port {} of {subject}", settings["port"]["number"]);
        hazards.extend(traffic_policy(origin, &subject, settings));
    }
    hazards
}

pub(in crate::check) fn has_one_request(policy: &Value) -> bool {
    let pool = &field(policy, "connection_pool")["http"];
    number(field(pool, "max_requests_per_connection")) == Some(1)
}

/// Signs that calls go through HBONE, which Envoy sends by way of an internal listener.
fn ambient<'a>(origin: &Origin<'a>, resource: &Value, scope: &Scope<'_>) -> Vec<Hazard<'a>> {
    let ([namespace, name], spec) = (identity(resource), &resource["spec"]);
    let owners = [resource, &spec["template"]];
    let mut labels = owners.into_iter().flat_map(|it| members(&it["metadata"]["labels"]));
    let label = labels.find(|&(key, value)| match key.as_str() {
        "istio.io/dataplane-mode" => value == "ambient",
        "istio.io/use-waypoint" => value != "none",
        "istio.io/ingress-use-waypoint" => value == "true" || value == true,
        _ => false,
    });
    let waypoint = (spec["gatewayClassName"] == "istio-waypoint").then(|| "a waypoint".to_owned());
    let everything = scope.in_namespace("*", if namespace.is_empty() { "*" } else { namespace });
    let hosts = match text(&resource["kind"]) {
        "Namespace" => vec![scope.in_namespace("*", name)],
        "Service" => vec![scope.host(name, &Value::Null, resource)],
        "ServiceEntry" => list(&spec["hosts"]).iter().map(|host| text(host).to_owned()).collect(),
        _ => vec![everything.clone()],
    };
    let mut hazards = Vec::new();
    if let Some(sign) = waypoint.or(label.map(|(key, _)| format!("the label `{key}`"))) {
        let tunnel =
            |host| origin.to(host).tunnelled(format!("{sign} implies an HBONE tunnel to {host}"));
        hazards.extend(hosts.iter().map(tunnel));
    }
    let proxy =
        owners.into_iter().find_map(Proxy::of).filter(|it| it.arguments.contains(&"waypoint"));
    if let Some((minor, patch)) = proxy.and_then(|it| it.version()).filter(|&it| it < (30, 3)) {
        let text = format!(
            "this waypoint has Istio 1.{minor}.{patch}, and retries nothing by default. With an \
             egress filter it would fail the calls that a receiver refuses: upgrade it to 1.30.3"
        );
        hazards.push(origin.to(everything).hazard(Kind::OldWaypoint, text));
    }
    hazards
}
