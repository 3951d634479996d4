//! Gathers what Kubernetes resources and the mesh's settings do to every filter that they reach.

use serde_json::{Value, json};

use super::hazard::{Hazard, Kind};
use super::{ambient, patches, policies, routes};
use crate::check::reach::{Reach, target_refs};
use crate::check::site::Site;
use crate::check::value::{field, list};

#[derive(Default)]
pub(in crate::check) struct Mesh {
    hazards: Vec<Hazard>,
    /// Where a filter ahead of the router judges tokens.
    authenticators: Vec<Reach>,
    root_namespace: Option<String>,
}

impl Mesh {
    /// Whether the resource is of a kind that can bear on the filters.
    pub(in crate::check) fn add(&mut self, label: &str, resource: &Value) -> bool {
        let Some(kind) = resource["kind"].as_str() else { return false };
        let before = self.hazards.len();
        self.hazards.extend(ambient::hazards(label, resource));
        match kind {
            "VirtualService" => self.hazards.extend(policies::virtual_service(label, resource)),
            "DestinationRule" => self.hazards.extend(policies::destination_rule(label, resource)),
            "HTTPRoute" => self.hazards.extend(policies::http_route(label, resource)),
            "XBackendTrafficPolicy" => {
                self.hazards.extend(policies::backend_traffic_policy(label, resource));
            }
            "EnvoyFilter" => self.add_patches(label, resource),
            "RequestAuthentication" => self.add_authenticator(resource),
            "AuthorizationPolicy" if resource["spec"]["action"] == "CUSTOM" => {
                self.add_authenticator(resource);
            }
            _ => return self.hazards.len() > before,
        }
        true
    }

    pub(in crate::check) fn add_settings(&mut self, label: &str, mesh_config: &Value) {
        self.hazards.extend(policies::mesh_config(label, mesh_config));
        if let Some(namespace) = field(mesh_config, "root_namespace").as_str() {
            self.root_namespace = Some(namespace.to_owned());
        }
    }

    pub(in crate::check) fn root_namespace(&self) -> &str {
        self.root_namespace.as_deref().unwrap_or("istio-system")
    }

    pub(super) fn hazards(&self, site: &Site) -> impl Iterator<Item = &Hazard> {
        self.hazards.iter().filter(|hazard| {
            let Some(reach) = &hazard.reach else { return true };
            let meets = |other: &Reach| reach.overlaps(other, self.root_namespace());
            site.reach.as_ref().is_none_or(meets)
                && (!matches!(hazard.kind, Kind::SecondPass)
                    || self.authenticators.iter().any(meets))
        })
    }

    /// A sidecar authenticates only what comes in, where no egress filter runs.
    fn add_authenticator(&mut self, resource: &Value) {
        self.authenticators.push(Reach::of(resource).matching(&json!({"context": "GATEWAY"})));
    }

    fn add_patches(&mut self, label: &str, resource: &Value) {
        let has_targets = target_refs(&resource["spec"]).next().is_some();
        let reach = Reach::of(resource);
        for entry in list(field(&resource["spec"], "config_patches")) {
            // A waypoint's listener counts as inbound too.
            if entry["match"]["context"] == "SIDECAR_INBOUND" && !has_targets {
                continue;
            }
            let reach = reach.matching(&entry["match"]);
            let reaching = |hazard| Hazard { reach: Some(reach.clone()), ..hazard };
            self.hazards.extend(patches::hazards(label, entry).into_iter().map(reaching));
            if routes::authenticates(&entry["patch"]["value"]) {
                self.authenticators.push(reach);
            }
        }
    }
}
