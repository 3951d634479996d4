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
        let idle = memory_keys(config, &plugin.places).filter_map(|(key, why)| Some((key, why?)));
        warnings.extend(idle.map(|(key, obstacle)| format!("`{key}` has no effect {obstacle}")));
        if let Some(obstacle) = obstacle(config, &plugin.places).filter(|_| searches(config)) {
            warnings
                .push(format!("tokens in cookies and inside other values stay whole {obstacle}"));
        }
        if !config.exclude_claims.is_empty() && !config.learn {
            warnings.push(NOT_LEARNING.into());
        }
    }
    warnings
}

/// The keys that are on and lean on the receiver's memory, each with what keeps it from working.
pub(super) fn memory_keys(
    config: &Config,
    places: &[Place],
) -> impl Iterator<Item = (&'static str, Option<&'static str>)> {
    let to_both = obstacle(config, places);
    let has_authorization =
        searches(config) || config.headers.iter().any(|name| name == "authorization");
    let to_references =
        to_both.or((!has_authorization).then_some("without header `authorization`"));
    let references = config.references.then_some(("references", to_references));
    references.into_iter().chain(config.learn.then_some(("learn", to_both)))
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
const NOT_LEARNING: &str = "`exclude_claims` has no effect without `learn`: for a dictionary that \
    you train, use `jwt-split train --exclude-claim`";
const AHEAD: &str = "before routing: use the recommended install, or put the egress filter in the \
    router's `upstream_http_filters`";
