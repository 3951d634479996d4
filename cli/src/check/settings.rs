//! What is risky, or has no effect, in one filter's configuration and place.

use jwt_split_analyze::Place;
use jwt_split_core::{Config, Format};

use super::plugin::{Plugin, Role};

pub(super) fn warnings(plugin: &Plugin) -> Vec<String> {
    let is_ingress = plugin.role == Some(Role::Ingress);
    let mut warnings = Vec::new();
    if is_ingress && plugin.places.contains(&Place::Upstream) {
        warnings.push(TOO_LATE.into());
    }
    let Ok(config) = &plugin.config else { return warnings };
    if config.headers.iter().any(|name| name == "cookie") {
        warnings.push(COOKIE.into());
    }
    if !is_ingress && config.format == Format::Parts && !config.negotiate {
        warnings.push(ALIKE.into());
    }
    if !is_ingress
        && config.references
        && let Some(obstacle) = obstacle_to_references(config, &plugin.places)
    {
        warnings.push(format!("`references` has no effect {obstacle}"));
    }
    warnings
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
const COOKIE: &str = "`cookie` in `headers` has no effect: a token is split only if it is a \
    header's whole value, so one in a cookie travels as it came";
const ALIKE: &str = "`format: parts` with `negotiate: false` sends the bare marker, so every user \
    looks alike to caches and rate limiters between the filters: turn `negotiate` on, or use \
    `format: packed`";
const AHEAD: &str = "ahead of the router: put the egress filter in the router's \
    `upstream_http_filters`, as istio/variants/per-connection does";
