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
    if !is_ingress && config.format == Format::Parts && !config.negotiate {
        warnings.push(ALIKE.into());
    }
    if !is_ingress {
        warnings.extend(idle_keys(config, plugin));
    }
    warnings
}

/// What the configuration asks for, beyond the defaults, and does not get.
fn idle_keys(config: &Config, plugin: &Plugin) -> impl Iterator<Item = String> {
    let places = &plugin.places;
    let obstacle = obstacle(config, places);
    let is_idle = obstacle == Some(AHEAD)
        && plugin.role == Some(Role::Egress)
        && config.negotiate
        && !config.observe_only
        && config.covered_destinations.is_empty();
    let references = obstacle_to_references(config, places).filter(|_| config.references);
    let cookies = obstacle.filter(|_| config.headers.iter().any(|name| name == "cookie"));
    let warnings = [
        is_idle.then(|| NOTHING_COVERED.into()),
        references.map(|obstacle| format!("`references` has no effect {obstacle}")),
        cookies.map(|it| format!("tokens in cookies and inside other values stay whole {it}")),
        (!config.exclude_claims.is_empty() && !config.learn).then(|| NOT_LEARNING.into()),
    ];
    warnings.into_iter().flatten()
}

pub(super) fn obstacle_to_references(config: &Config, places: &[Place]) -> Option<&'static str> {
    let has_authorization =
        searches(config) || config.headers.iter().any(|name| name == "authorization");
    obstacle(config, places).or((!has_authorization).then_some("without header `authorization`"))
}

pub(super) fn learns(config: &Config, plugin: &Plugin) -> bool {
    config.learn
        && (plugin.role == Some(Role::Ingress) || obstacle(config, &plugin.places).is_none())
}

/// Whether `headers` has the filters take tokens anywhere in a value.
pub(super) fn searches(config: &Config) -> bool {
    config.headers.iter().any(|name| name == "cookie" || name == "*")
}

/// What keeps an egress filter from all that rests on one connection's answers.
fn obstacle(config: &Config, places: &[Place]) -> Option<&'static str> {
    let obstacles = [
        (places.contains(&Place::AheadOfRouter) && !places.contains(&Place::Upstream), AHEAD),
        (!config.negotiate, "with `negotiate: false`"),
        (config.format == Format::Parts, "with `format: parts`"),
    ];
    obstacles.into_iter().find_map(|(applies, obstacle)| applies.then_some(obstacle))
}

const TOO_LATE: &str = "after load balancing, filters such as jwt_authn would see compressed \
    tokens: move the ingress filter to the front of the listener's `http_filters`";
const ALIKE: &str = "`format: parts` with `negotiate: false` sends the bare marker, so every user \
    looks alike to caches and rate limiters between the filters: turn `negotiate` on, or use \
    `format: packed`";
const NOTHING_COVERED: &str = "before routing every token stays whole: use the recommended install, \
    or list in `covered_destinations` the services whose every endpoint has the ingress filter";
const NOT_LEARNING: &str = "`exclude_claims` has no effect without `learn`: for a dictionary that \
    you train, use `jwt-split train --exclude-claim`";
const AHEAD: &str = "before routing: use the recommended install, or put the egress filter in the \
    router's `upstream_http_filters`";
