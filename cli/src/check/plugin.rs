//! One filter's configuration, and where it was found.

use jwt_split_analyze::Place;
use jwt_split_core::Config;
use serde_json::Value;

use super::bare;
use super::site::Site;

pub(super) struct Plugin {
    /// How messages call it.
    pub(super) label: String,
    pub(super) role: Option<Role>,
    pub(super) config: Result<Config, String>,
    /// Its names in Envoy's configuration, by which a filter chain may discover it.
    pub(super) entries: Vec<String>,
    /// For an Istio plugin that matches no listener, and so runs only where an EnvoyFilter puts it.
    pub(super) needs_placing: bool,
    /// Where it runs, as far as the files tell.
    pub(super) places: Vec<Place>,
    /// Where it is declared, and each filter chain that discovers it.
    pub(super) sites: Vec<Site>,
    /// False for the native module, and for a bare configuration.
    pub(super) is_wasm: bool,
    /// Envoy Gateway's name for this kind of filter, if that is what runs it.
    pub(super) gateway_filter: Option<&'static str>,
    pub(super) warnings: Vec<String>,
}

impl Plugin {
    pub(super) fn parse(label: String, role: Option<Role>, json: &str) -> Self {
        let config = Config::from_json(json.as_bytes()).map_err(|error| error.to_string());
        Self::new(label, role, config)
    }

    pub(super) fn new(label: String, role: Option<Role>, config: Result<Config, String>) -> Self {
        Self {
            label,
            role,
            config,
            entries: Vec::new(),
            needs_placing: false,
            places: Vec::new(),
            sites: Vec::new(),
            is_wasm: false,
            gateway_filter: None,
            warnings: Vec::new(),
        }
    }
}

/// `None` for another project's plugin, and `Some(None)` for ours with no role, such as a patch.
pub(super) fn identify(name: &str, module: &str, config: &Value) -> Option<Option<Role>> {
    // Other projects call their files so too.
    let is_our_file = matches!(module.rsplit('/').next(), Some("egress.wasm" | "ingress.wasm"))
        && (config.is_null() || bare::is_configuration(config));
    (mentions_us(name) || mentions_us(module) || is_our_file)
        .then(|| Role::named_by(module).or_else(|| Role::named_by(name)))
}

pub(super) fn mentions_us(text: &str) -> bool {
    text.contains("jwt-split") || text.contains("jwt_split")
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Egress,
    Ingress,
}

impl Role {
    /// The role that the last part of a path, URL or name mentions last. What comes earlier may be
    /// about something else, as in `ingress-gateway-jwt-split-egress`.
    pub(super) fn named_by(name: &str) -> Option<Self> {
        let name = name.rsplit('/').next()?.to_ascii_lowercase();
        match (name.rfind("egress"), name.rfind("ingress")) {
            (None, None) => None,
            (egress, ingress) => Some(if egress > ingress { Self::Egress } else { Self::Ingress }),
        }
    }

    /// The filter of the native module that has this name.
    pub(super) fn selected_by(filter_name: &str) -> Option<Self> {
        match filter_name {
            "egress" => Some(Self::Egress),
            "ingress" => Some(Self::Ingress),
            _ => None,
        }
    }

    /// How the schema's description of a key starts if only this filter reads it.
    pub(super) fn description_prefix(self) -> &'static str {
        match self {
            Self::Egress => "Egress:",
            Self::Ingress => "Ingress:",
        }
    }
}
