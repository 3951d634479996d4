//! Finds signs that calls go through HBONE, which Envoy sends by way of an internal listener.

use serde_json::Value;

use super::hazard::{Hazard, Origin};
use super::hosts::{in_namespace, qualified};
use crate::check::value::{list, text};

/// For a resource of any kind.
pub(super) fn hazards(label: &str, resource: &Value) -> Vec<Hazard> {
    let Some(sign) = sign(resource) else { return Vec::new() };
    let name = text(&resource["metadata"]["name"]);
    let hosts = match text(&resource["kind"]) {
        "Namespace" => vec![in_namespace("*", name)],
        "Service" => vec![qualified(name, resource)],
        "ServiceEntry" => {
            list(&resource["spec"]["hosts"]).iter().map(|host| text(host).to_owned()).collect()
        }
        _ => vec![in_namespace("*", resource["metadata"]["namespace"].as_str().unwrap_or("*"))],
    };
    let hazard = |host: &String| {
        Origin::new(label).to(host).tunnelled(format!("{sign} implies an HBONE tunnel to {host}"))
    };
    hosts.iter().map(hazard).collect()
}

fn sign(resource: &Value) -> Option<String> {
    let spec = &resource["spec"];
    if resource["kind"] == "Gateway" && spec["gatewayClassName"] == "istio-waypoint" {
        return Some("a waypoint".to_owned());
    }
    let owners = [resource, &spec["template"]].into_iter();
    let mut labels = owners.filter_map(|one| one["metadata"]["labels"].as_object()).flatten();
    let (key, _) = labels.find(|&(key, value)| match key.as_str() {
        "istio.io/dataplane-mode" => value == "ambient",
        "istio.io/use-waypoint" => value != "none",
        "istio.io/ingress-use-waypoint" => value == "true" || value == true,
        _ => false,
    })?;
    Some(format!("the label `{key}`"))
}
