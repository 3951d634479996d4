//! Warns of routes, clusters and policies that would go wrong with an egress filter.

mod envoy;
mod hazard;
mod policies;
mod proxies;

use jwt_split_core::Config;

pub(super) use self::envoy::authenticates;
pub(super) use self::hazard::{Hazard, Kind};
pub(super) use self::policies::has_one_request;
pub(super) use self::proxies::Proxies;
use super::mesh::Mesh;
use super::plugin::Plugin;
use super::reach::Reach;
use super::scope::{Scope, examples};
use super::site::Place;
use super::{finding::Finding, settings};

/// Those that some egress filter is exposed to.
pub(super) fn all<'a>(scope: &Scope<'_>, proxies: &'a Proxies, mesh: &'a Mesh) -> Vec<Hazard<'a>> {
    let in_resources = mesh.all().flat_map(|(label, it)| policies::resource(label, it, scope));
    let in_settings = mesh.settings.iter().flat_map(|(label, it)| policies::settings(label, it));
    let authenticators = authenticators(mesh);
    let is_met = |hazard: &Hazard<'_>| {
        let meets =
            |other| hazard.origin.reach.is_none_or(|it| it.overlaps(other, scope.root_namespace));
        let runs_there = |it: &Plugin| it.sites.iter().any(|site| site.reach.is_none_or(meets));
        scope.egresses().any(|(it, config)| hazard.exposes(it, config) && runs_there(it))
            && (hazard.kind != Kind::SecondPass || authenticators.iter().copied().any(meets))
            && hazard.origin.destination.iter().all(|host| scope.may_restore(host))
    };
    let mut hazards = Vec::from_iter(in_resources.chain(in_settings).filter(is_met));
    for (plugin, config) in scope.egresses() {
        let around = plugin.sites.iter().flat_map(|site| proxies.hazards(site));
        hazards.extend(around.filter(|hazard| hazard.exposes(plugin, config)));
    }
    hazards
}

/// Where a filter ahead of the router judges tokens. A sidecar does so only for what comes in.
fn authenticators(mesh: &Mesh) -> Vec<Reach<'static>> {
    let custom =
        mesh.of_kind("AuthorizationPolicy").filter(|(_, it)| it["spec"]["action"] == "CUSTOM");
    let policies = mesh.of_kind("RequestAuthentication").chain(custom);
    let patches = mesh.of_kind("EnvoyFilter").flat_map(|(_, it)| policies::outbound_patches(it));
    let patches = patches.filter(|(entry, _)| authenticates(&entry["patch"]["value"]));
    let policies = policies.map(|(_, resource)| Reach::gateways_of(resource));
    policies.chain(patches.map(|(_, reach)| reach)).collect()
}

impl Hazard<'_> {
    pub(super) fn finding(&self) -> Finding {
        Finding::new("warning", self.origin.label, &self.text)
    }

    /// The native module puts the token back once it is sent.
    fn exposes(&self, plugin: &Plugin, config: &Config) -> bool {
        let is_at_risk = match &self.kind {
            Kind::Unretried => {
                config.references && settings::obstacle_to_references(config, plugin).is_none()
            }
            Kind::ReadsHeader(header) => {
                let is_usual = matches!(&**header, "authorization" | "cookie");
                plugin.is_wasm
                    && config.headers.iter().any(|it| it == header || it == "*" && is_usual)
            }
            Kind::SecondPass => plugin.is_wasm,
            Kind::Tunnel | Kind::OneRequest => {
                config.negotiate && plugin.runs(Place::AfterLoadBalancing)
            }
            Kind::OldWaypoint => plugin.declared.reach.is_some_and(Reach::has_waypoints),
        };
        let is_sent_to = |host: &String| {
            config.is_destination(host.as_bytes())
                && !(self.kind == Kind::Tunnel && config.covers(host.as_bytes()))
        };
        let mut destination = self.origin.destination.iter();
        is_at_risk
            && !config.observe_only
            && destination.all(|to| examples(to, config).iter().any(is_sent_to))
    }
}
