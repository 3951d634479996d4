//! One filter's configuration, where it was found, and how it is told from another project's.

use jwt_split_core::{Config, Side};
use serde_json::{Value, json};

use super::json::members;
use super::site::{Place, Site};

pub(super) struct Plugin {
    /// How messages call it.
    pub(super) label: String,
    pub(super) side: Option<Side>,
    pub(super) config: Result<Config, String>,
    /// Its name in Envoy's configuration, by which a filter chain may discover it.
    pub(super) entry: String,
    pub(super) declared: Site,
    /// Each filter chain that discovers it, or else where it is declared.
    pub(super) sites: Vec<Site>,
    /// False for the native module, and for a bare configuration.
    pub(super) is_wasm: bool,
    pub(super) warnings: Vec<String>,
}

impl Plugin {
    pub(super) fn parse(label: String, side: Option<Side>, json: &str, declared: Site) -> Self {
        let config = Config::from_json(json.as_bytes()).map_err(|error| error.to_string());
        let (entry, sites, warnings) = Default::default();
        Self { label, side, config, entry, declared, sites, is_wasm: false, warnings }
    }

    pub(super) fn runs(&self, place: Place) -> bool {
        self.sites.iter().any(|site| site.place == Some(place))
    }

    /// Adds the warnings whose conditions hold.
    pub(super) fn warned<const N: usize>(mut self, risks: [(bool, &str); N]) -> Self {
        let warnings = risks.into_iter().filter_map(|(holds, warning)| holds.then_some(warning));
        self.warnings.extend(warnings.map(String::from));
        self
    }
}

/// `None` for another project's plugin, and `Some(None)` for ours with no side, such as a patch.
pub(super) fn identify(name: &str, module: &str, config: &Value) -> Option<Option<Side>> {
    // Other projects call their files so too.
    let is_our_file = matches!(module.rsplit('/').next(), Some("egress.wasm" | "ingress.wasm"))
        && (config.is_null() || is_configuration(config));
    (mentions_us(name) || mentions_us(module) || is_our_file)
        .then(|| side_named_by(module).or_else(|| side_named_by(name)))
}

pub(super) fn mentions_us(text: &str) -> bool {
    text.contains("jwt-split") || text.contains("jwt_split")
}

/// Whether it has one of the filters' keys, if only misspelt, or has no keys at all.
pub(super) fn is_configuration(document: &Value) -> bool {
    let defaults = json!(Config::default());
    let is_ours = |key: &String| members(&defaults).any(|(ours, _)| is_alike(ours, key));
    document.as_object().is_some_and(|object| object.is_empty() || object.keys().any(is_ours))
}

fn is_alike(ours: &str, key: &str) -> bool {
    let [ours, key] = [ours, key].map(|text| text.replace(['_', '-'], "").to_ascii_lowercase());
    // Three letters set `dictionary` apart from `dictionaries`, but also `node` from `index`.
    let slips = if ours.len() < 12 { 2 } else { 3 };
    ours.len().abs_diff(key.len()) <= slips && strsim::osa_distance(&ours, &key) <= slips
}

/// The side that the last part of a path, URL or name mentions last. What comes earlier may be
/// about something else, as in `ingress-gateway-jwt-split-egress`.
pub(super) fn side_named_by(name: &str) -> Option<Side> {
    let name = name.rsplit('/').next()?.to_ascii_lowercase();
    Side::ALL
        .iter()
        .filter_map(|&side| Some((name.rfind(side.label())?, side)))
        .max()
        .map(|it| it.1)
}
