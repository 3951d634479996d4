//! Warns of routes, clusters and policies that would go wrong with an egress filter.

mod ambient;
mod clusters;
mod hazard;
mod hosts;
mod logs;
mod mesh;
mod patches;
mod policies;
mod proxies;
mod retries;
mod routes;
mod scope;

use std::collections::HashSet;

use jwt_split_analyze::Place;
use jwt_split_core::Config;

use self::hazard::Kind;
pub(super) use self::mesh::Mesh;
pub(super) use self::proxies::Proxies;
use self::scope::Scope;
use super::plugin::{Plugin, Role};
use super::settings;

/// The label and the text of each warning. One that several filters meet is given once.
pub(super) fn warnings(
    plugins: &[Plugin],
    proxies: &Proxies,
    mesh: &Mesh,
) -> Vec<(String, String)> {
    let mut warnings = Vec::new();
    for plugin in plugins.iter().filter(|plugin| plugin.role != Some(Role::Ingress)) {
        let Some(config) = plugin.config.as_ref().ok().filter(|config| !config.observe_only) else {
            continue;
        };
        let (mut all, mut uncovered) = (Scope::of(config), Scope::uncovered(config));
        for site in &plugin.sites {
            for hazard in proxies.hazards(site).iter().chain(mesh.hazards(site)) {
                let is_in_scope = match (&hazard.kind, &hazard.destination) {
                    (Kind::Tunnel, Some(to)) => uncovered.meets(to),
                    (_, to) => to.as_ref().is_none_or(|to| all.meets(to)),
                };
                if is_in_scope && is_exposed(plugin, config, &hazard.kind) {
                    warnings.push((hazard.label.clone(), hazard.text.clone()));
                }
            }
        }
    }
    let mut seen = HashSet::new();
    warnings.retain(|warning| seen.insert(warning.clone()));
    warnings
}

/// The native module puts the token back once it is sent.
fn is_exposed(plugin: &Plugin, config: &Config, kind: &Kind) -> bool {
    match kind {
        Kind::Unretried => {
            config.references && settings::obstacle_to_references(config, &plugin.places).is_none()
        }
        Kind::ReadsHeader(header) => {
            let is_listed =
                |name: &String| name == header || name == "*" && header == "authorization";
            plugin.is_wasm && config.headers.iter().any(is_listed)
        }
        Kind::SecondPass => plugin.is_wasm,
        Kind::Tunnel => config.negotiate && plugin.places.contains(&Place::Upstream),
    }
}
