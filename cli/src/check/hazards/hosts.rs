//! The host names that Istio gives to what a resource refers to.

use std::net::IpAddr;

use serde_json::Value;

use crate::check::value::text;

/// A name with no dot is a Service in the resource's namespace.
pub(super) fn qualified(host: &str, resource: &Value) -> String {
    match host == "*" || host.contains('.') || host.parse::<IpAddr>().is_ok() {
        true => host.to_owned(),
        false => in_namespace(host, namespace(resource)),
    }
}

/// For a Gateway API reference. Istio's own kind, `Hostname`, has a whole host as its name.
pub(super) fn service(reference: &Value, resource: &Value) -> String {
    let name = text(&reference["name"]);
    match reference["namespace"].as_str() {
        Some(namespace) if !name.contains('.') => in_namespace(name, namespace),
        _ => qualified(name, resource),
    }
}

pub(super) fn in_namespace(name: &str, namespace: &str) -> String {
    format!("{name}.{namespace}.svc.cluster.local")
}

fn namespace(resource: &Value) -> &str {
    resource["metadata"]["namespace"].as_str().unwrap_or("default")
}
