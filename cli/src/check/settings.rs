//! What is risky, or has no effect, in one filter's configuration and place.

use jwt_split_core::{Config, Format};

use super::plugin::{Plugin, Role};
use crate::place::Place;

pub(super) fn warnings(plugin: &Plugin) -> Vec<String> {
    if plugin.role == Some(Role::Ingress) {
        return plugin
            .places
            .contains(&Place::Upstream)
            .then(|| TOO_LATE.into())
            .into_iter()
            .collect();
    }
    let Ok(config) = &plugin.config else { return Vec::new() };
    let bare_marker = (config.format == Format::Parts && !config.negotiate).then(|| ALIKE.into());
    let obstacle = obstacle_to_references(config, &plugin.places).filter(|_| config.references);
    let no_effect = obstacle.map(|obstacle| format!("`references` has no effect {obstacle}"));
    bare_marker.into_iter().chain(no_effect).collect()
}

/// What keeps an egress filter from sending references.
pub(super) fn obstacle_to_references(config: &Config, places: &[Place]) -> Option<&'static str> {
    let obstacles = [
        (places.contains(&Place::AheadOfRouter) && !places.contains(&Place::Upstream), AHEAD),
        (!config.negotiate, "with `negotiate: false`"),
        (config.format == Format::Parts, "with `format: parts`"),
        (
            config.headers.iter().all(|name| name != "authorization"),
            "without header `authorization`",
        ),
    ];
    obstacles.into_iter().find_map(|(applies, obstacle)| applies.then_some(obstacle))
}

const TOO_LATE: &str = "upstream of the router, filters such as jwt_authn would see split tokens: \
    move the ingress filter to the front of the listener's `http_filters`";
const ALIKE: &str = "`format: parts` with `negotiate: false` sends the bare marker, so every user \
    looks alike to caches and rate limiters between the filters: turn `negotiate` on, or use \
    `format: packed`";
const AHEAD: &str = "ahead of the router: put the egress filter in the router's \
    `upstream_http_filters`, as istio/variants/per-connection does";
