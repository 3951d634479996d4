//! Reads Envoy's routes, clusters and logs, whole or in a patch. An `action` is a route's `route`.

use serde_json::Value;

use super::hazard::{ENVOY_ROOM, Hazard, LOG, Origin, RESPONSE, floor, lacking};
use crate::check::json::{descendants, field, list, number, text};

/// Whether an HTTP filter judges a request by its token.
pub(in crate::check) fn authenticates(filter: &Value) -> bool {
    let names = [text(&filter["name"]), text(&field(filter, "typed_config")["@type"])];
    names.iter().any(|name| name.contains("jwt_authn") || name.contains("ext_authz"))
}

/// What reads a request's headers after it has been sent, anywhere in `message`.
pub(super) fn late_readers<'a>(origin: &Origin<'a>, message: &Value) -> Vec<Hazard<'a>> {
    let mut hazards = Vec::new();
    for part in descendants(message).filter(|part| part.is_object()) {
        for (key, reader) in [
            ("access_log", LOG),
            ("upstream_log", LOG),
            ("response_headers_to_add", RESPONSE),
            ("response_mutations", RESPONSE),
            ("local_reply_config", RESPONSE),
            ("custom_response_matcher", RESPONSE),
        ] {
            hazards.extend(origin.formats(reader, field(part, key)));
        }
        let logged = list(field(part, "additional_request_headers_to_log"));
        hazards.extend(logged.iter().map(|header| origin.reads(LOG, text(header))));
        if field(part, "apply_on_stream_done") == true {
            let keys = descendants(part).filter_map(|it| field(it, "header_name").as_str());
            hazards
                .extend(keys.map(|key| origin.reads("a rate limit is charged at the end by", key)));
        }
        if text(&part["@type"]).ends_with(".RedirectPolicy") {
            hazards.push(origin.redirected("an error page's redirect"));
        }
    }
    hazards
}

pub(super) fn clusters(action: &Value) -> impl Iterator<Item = &str> {
    let weighted = list(&field(action, "weighted_clusters")["clusters"]).iter();
    weighted.map(|one| &one["name"]).chain([&action["cluster"]]).filter_map(Value::as_str)
}

/// `host` is the virtual host. Where Istio's retry policy lies under it, `is_merged`.
pub(super) fn route<'a>(
    origin: &Origin<'a>,
    host: &Value,
    action: &Value,
    is_merged: bool,
) -> Vec<Hazard<'a>> {
    // A route's policy replaces its host's whole.
    let policy =
        [action, host].map(|it| field(it, "retry_policy")).into_iter().find(|it| it.is_object());
    let fault = match policy.map(|it| (number(field(it, "num_retries")), field(it, "retry_on"))) {
        None | Some((None | Some(1..), Value::Null)) if is_merged => None,
        None | Some((Some(0), _)) => Some("a route has no retries".to_owned()),
        Some((_, conditions)) => {
            lacking(text(conditions)).map(|it| format!("a route's `retry_on` lacks {it}"))
        }
    };
    let remedy = format!(
        "give the route to {} a `retry_policy` that retries on `unavailable` and `cancelled`",
        origin.name()
    );
    let mut hazards = Vec::from_iter(fault.map(|fault| origin.unretried(fault, remedy)));
    let hashes = [action, host].into_iter().flat_map(|it| list(field(it, "hash_policy")));
    let headers = hashes.filter_map(|hash| field(&hash["header"], "header_name").as_str());
    hazards.extend(headers.map(|header| origin.hashed(header)));
    let redirects = field(action, "internal_redirect_policy").is_object()
        || field(action, "internal_redirect_action") == "HANDLE_INTERNAL_REDIRECT";
    hazards.extend(redirects.then(|| origin.redirected("an internal redirect")));
    hazards
}

pub(super) fn cluster<'a>(
    label: &'a str,
    cluster: &Value,
) -> impl Iterator<Item = Hazard<'a>> + use<'a> {
    let origin = Origin::new(label).to(text(&cluster["name"]));
    let subject = format!("cluster {}", origin.name());
    // Envoy takes the first entry of each priority.
    let mut thresholds = list(&field(cluster, "circuit_breakers")["thresholds"]).iter();
    let limits = thresholds.find(|one| one["priority"] != "HIGH").unwrap_or(&Value::Null);
    let (knob, room) = match field(limits, "retry_budget") {
        Value::Null => ("max_retries", number(field(limits, "max_retries")).unwrap_or(ENVOY_ROOM)),
        budget => ("retry_budget.min_retry_concurrency", floor(budget)),
    };
    let tunnel = descendants(field(cluster, "load_assignment")).find_map(|address| {
        let ends = [("envoy_internal_address", "an internal listener"), ("pipe", "a Unix socket")];
        let (_, end) = ends.into_iter().find(|(key, _)| field(address, key).is_object())?;
        Some(origin.tunnelled(format!("{subject} leads to {end}")))
    });
    origin.cramped(&subject, knob, room).into_iter().chain(tunnel)
}

/// `entry` is one of an EnvoyFilter's `configPatches`.
pub(super) fn patch<'a>(origin: &Origin<'a>, entry: &Value) -> Vec<Hazard<'a>> {
    let (value, conditions) = (&entry["patch"]["value"], &entry["match"]);
    // A sidecar's virtual hosts are named `host:port`. A gateway's are named for its own hosts.
    let host = text(&field(conditions, "route_configuration")["vhost"]["name"]).rsplit_once(':');
    let host = host.filter(|_| conditions["context"] == "SIDECAR_OUTBOUND");
    let origin = host.map_or(origin.clone(), |(host, _)| origin.to(host));

    let mut hazards = late_readers(&origin, value);
    for action in descendants(value).filter_map(|part| part.get("route")) {
        let mut origins = Vec::from_iter(clusters(action).map(|cluster| origin.to(cluster)));
        origins.extend(origins.is_empty().then(|| origin.clone()));
        let is_merged = entry["patch"]["operation"] == "MERGE";
        hazards.extend(origins.iter().flat_map(|it| route(it, &Value::Null, action, is_merged)));
    }
    hazards
}
