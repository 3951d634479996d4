//! What is risky, or has no effect, in one filter's configuration and place.

use jwt_split_core::{Config, Dictionary, Format, Side};

use super::plugin::Plugin;
use super::site::Place;

/// The ids are those in the filters' logs and errors.
pub(super) fn describe(config: &Config, plugin: &Plugin) -> String {
    let ids = |list: &[Dictionary]| {
        Vec::from_iter(list.iter().map(|it| format!("{:08x}", it.id()))).join(", ")
    };
    let learns =
        config.learn && (plugin.side == Some(Side::Ingress) || obstacle(config, plugin).is_none());
    let active = match config.dictionaries.as_slice() {
        [] if learns => "the built-in dictionary".to_owned(),
        [] => "the built-in dictionary only".to_owned(),
        one @ [_] => format!("dictionary {}", ids(one)),
        several => format!("dictionaries {}", ids(several)),
    };
    let learned = if learns { " and learned ones" } else { "" };
    match config.retired_dictionaries.as_slice() {
        [] => format!("{active}{learned}"),
        retired => format!("{active}{learned}; retired: {}", ids(retired)),
    }
}

pub(super) fn warnings(plugin: &Plugin) -> Vec<String> {
    if plugin.side == Some(Side::Ingress) {
        let is_late = plugin.sites.iter().any(|site| site.is_behind_authentication);
        return Vec::from_iter(
            (is_late || plugin.runs(Place::AfterLoadBalancing)).then(|| TOO_LATE.into()),
        );
    }
    let Ok(config) = &plugin.config else { return Vec::new() };
    let obstacle = obstacle(config, plugin);
    let is_idle = obstacle == Some(AHEAD)
        && plugin.side == Some(Side::Egress)
        && config.negotiate
        && !config.observe_only
        && config.covered_destinations.is_empty();
    let references = obstacle_to_references(config, plugin).filter(|_| config.references);
    let cookies = obstacle.filter(|_| config.headers.iter().any(|name| name == "cookie"));
    let warnings = [
        (config.format == Format::Parts && !config.negotiate).then(|| ALIKE.into()),
        is_idle.then(|| NOTHING_COVERED.into()),
        references.map(|obstacle| format!("`references` has no effect {obstacle}")),
        cookies.map(|it| format!("tokens in cookies and inside other values stay whole {it}")),
        (!config.exclude_claims.is_empty() && !config.learn).then(|| NOT_LEARNING.into()),
    ];
    warnings.into_iter().flatten().collect()
}

pub(super) fn obstacle_to_references(config: &Config, plugin: &Plugin) -> Option<&'static str> {
    let has_authorization = searches(config) || config.headers.contains(&"authorization".into());
    obstacle(config, plugin).or((!has_authorization).then_some("without header `authorization`"))
}

/// Whether `headers` has the filters take tokens anywhere in a value.
pub(super) fn searches(config: &Config) -> bool {
    config.headers.iter().any(|name| name == "cookie" || name == "*")
}

/// What keeps an egress filter from all that rests on one connection's answers.
fn obstacle(config: &Config, plugin: &Plugin) -> Option<&'static str> {
    let obstacles = [
        (plugin.runs(Place::BeforeRouting) && !plugin.runs(Place::AfterLoadBalancing), AHEAD),
        (!config.negotiate, "with `negotiate: false`"),
        (config.format == Format::Parts, "with `format: parts`"),
    ];
    obstacles.into_iter().find_map(|(applies, obstacle)| applies.then_some(obstacle))
}

const TOO_LATE: &str = "authentication such as jwt_authn or ext_authz runs first, and would refuse \
    compressed tokens: move the ingress filter to the front of the listener's `http_filters`";
const ALIKE: &str = "`format: parts` with `negotiate: false` sends the bare marker, so every user \
    looks alike to caches and rate limiters between the filters: turn `negotiate` on, or use \
    `format: packed`";
const NOTHING_COVERED: &str = "before routing every token stays whole: use the recommended install, \
    or list in `covered_destinations` the services whose every endpoint has the ingress filter";
const NOT_LEARNING: &str = "`exclude_claims` has no effect without `learn`: for a dictionary that \
    you train, use `jwt-split train --exclude-claim`";
const AHEAD: &str = "before routing: use the recommended install, or put the egress filter in the \
    router's `upstream_http_filters`";
