//! Finds EnvoyFilter patches that would both fill the upstream chain of one proxy's router.

use serde_json::Value;

use super::plugin::{Plugin, mentions_us};
use super::reach::Reach;
use super::value::{field, list, text};

/// A patch that sets the router's `upstream_http_filters`.
pub(super) struct RouterPatch {
    label: String,
    namespace: String,
    name: String,
    /// Its place in `configPatches`.
    position: usize,
    reach: Reach,
    /// `MERGE` appends to the list, and runs after every other operation.
    appends: bool,
    /// The router's name that it matches on, and the one that it sets. Either may be empty.
    old_name: String,
    new_name: String,
    filters: Vec<String>,
}

impl RouterPatch {
    pub(super) fn all_in(label: &str, envoy_filter: &Value) -> Vec<Self> {
        let (metadata, reach) = (&envoy_filter["metadata"], Reach::of(envoy_filter));
        let read = |(position, entry): (usize, &Value)| {
            let router = field(&entry["patch"]["value"], "typed_config");
            // A `TypedStruct` has its message in `value`.
            let router = router.get("value").unwrap_or(router);
            let filters = list(field(router, "upstream_http_filters"));
            let filter = &entry["match"]["listener"]["filterChain"]["filter"];
            (!filters.is_empty()).then(|| Self {
                label: label.to_owned(),
                namespace: text(&metadata["namespace"]).to_owned(),
                name: text(&metadata["name"]).to_owned(),
                position,
                reach: reach.matching(&entry["match"]),
                appends: entry["patch"]["operation"] == "MERGE",
                old_name: text(&filter["subFilter"]["name"]).to_owned(),
                new_name: text(&entry["patch"]["value"]["name"]).to_owned(),
                filters: filters.iter().map(|filter| text(&filter["name"]).to_owned()).collect(),
            })
        };
        let patches = list(field(&envoy_filter["spec"], "config_patches"));
        patches.iter().enumerate().filter_map(read).collect()
    }

    fn is_ours(&self, plugins: &[Plugin]) -> bool {
        let is_plugin = |name: &String| plugins.iter().any(|plugin| plugin.entries.contains(name));
        self.filters.iter().any(|name| mentions_us(name) || (!name.is_empty() && is_plugin(name)))
    }

    fn hides_router_from(&self, later: &Self) -> bool {
        !self.new_name.is_empty() && !later.old_name.is_empty() && self.new_name != later.old_name
    }

    fn has_the_name_of(&self, other: &Self) -> bool {
        let namespaces = [&self.namespace, &other.namespace];
        self.name == other.name
            && (self.namespace == other.namespace || namespaces.contains(&&String::new()))
    }
}

/// `resources` has the patches of each EnvoyFilter. Gives the label and the text of each error.
pub(super) fn errors(
    resources: &[Vec<RouterPatch>],
    plugins: &[Plugin],
    root_namespace: &str,
) -> Vec<(String, String)> {
    let collide = |one: &RouterPatch, other: &RouterPatch| {
        (one.appends || other.appends)
            && (one.is_ours(plugins) || other.is_ours(plugins))
            && one.reach.overlaps(&other.reach, root_namespace)
    };
    let mut errors = Vec::new();
    for (index, resource) in resources.iter().enumerate() {
        for patch in resource {
            let own = resource
                .iter()
                .filter(|other| other.position < patch.position && !other.hides_router_from(patch));
            let own = own.filter(|other| collide(patch, other)).map(|_| {
                format!("two of its patches of {LIST} can reach one proxy. {EFFECT}: {REMEDY}")
            });
            let earlier = resources[..index].iter().flatten().filter(|other| collide(patch, other));
            for problem in own.chain(earlier.filter_map(|other| problem(patch, other))) {
                let error = (patch.label.clone(), problem);
                if !errors.contains(&error) {
                    errors.push(error);
                }
            }
        }
    }
    errors
}

/// `None` for one resource that was given twice.
fn problem(patch: &RouterPatch, other: &RouterPatch) -> Option<String> {
    let both = format!("this and {} both patch {LIST}, and can reach one proxy", other.label);
    match patch.has_the_name_of(other) {
        false => Some(format!("{both}. {EFFECT}: {REMEDY}")),
        true if patch.filters == other.filters => None,
        true => Some(format!(
            "{both}. Under one name, the last to be applied replaces the other; under two, Envoy \
             refuses the listener: keep one, or give each its own name and pods"
        )),
    }
}

const LIST: &str = "the router's `upstream_http_filters`";
const EFFECT: &str = "Istio appends the lists, and Envoy refuses the listener";
const REMEDY: &str = "put all the filters in one patch, or select pods that only one can match";
