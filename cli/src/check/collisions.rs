//! Finds installs that share a name, and patches that would both fill one router's upstream chain.

use std::collections::HashMap;

use serde_json::json;

use super::finding::Finding;
use super::json::{Json, field, identity, list, text};
use super::mesh::Mesh;
use super::plugin::{Plugin, mentions_us};
use super::reach::Reach;

/// Kubernetes keeps one resource of a name, and a proxy one extension.
pub(super) fn names(plugins: &[Plugin], mesh: &Mesh) -> Vec<Finding> {
    let (mut findings, mut seen) = (Vec::new(), HashMap::new());
    let mut warn = |label: &str, other: &str, effect| {
        let remedy = "keep one install, and list all its namespaces in `scope.namespaces`";
        let text = format!("{other} has the same name and differs, so {effect}: {remedy}");
        findings.push(Finding::new("warning", label, text));
    };
    for (label, resource) in mesh.all() {
        let key @ (_, [namespace, name]) = (&resource["kind"], identity(resource));
        if mentions_us(name)
            && !namespace.is_empty()
            && let Some((other, spec)) = seen.insert(key, (label, &resource["spec"]))
            && *spec != resource["spec"]
        {
            warn(label, other, "the last to be applied replaces the other");
        }
    }
    let declared = plugins.iter().filter(|plugin| plugin.declared.place.is_none());
    let declared = Vec::from_iter(declared.filter_map(|it| Some((it, it.declared.reach?))));
    for (position, &(plugin, reach)) in declared.iter().enumerate() {
        for &(other, other_reach) in
            declared[..position].iter().filter(|it| it.0.entry == plugin.entry)
        {
            if identity(reach.resource) != identity(other_reach.resource)
                && reach.overlaps(other_reach, mesh.root_namespace())
                && json!(plugin.config) != json!(other.config)
            {
                warn(&plugin.label, &other.label, "a proxy that both reach may get either");
            }
        }
    }
    findings
}

/// A patch that sets the router's `upstream_http_filters`.
struct RouterPatch<'a> {
    label: &'a str,
    reach: Reach<'static>,
    /// `MERGE` appends to the list, and runs after every other operation.
    appends: bool,
    /// The router's name that it matches on, and the one that it sets. Either may be empty.
    names: [&'static str; 2],
    filters: Vec<&'static str>,
}

pub(super) fn patches(plugins: &[Plugin], mesh: &Mesh) -> Vec<Finding> {
    let all = Vec::from_iter(mesh.of_kind("EnvoyFilter").flat_map(|(label, resource)| {
        let entries = list(field(&resource["spec"], "config_patches")).iter();
        entries.filter_map(move |entry| RouterPatch::read(label, resource, entry))
    }));
    let is_ours = |name: &&str| {
        mentions_us(name) || !name.is_empty() && plugins.iter().any(|it| it.entry == *name)
    };
    let mut findings = Vec::new();
    for (position, patch) in all.iter().enumerate() {
        let colliding = all[..position].iter().filter(|earlier| {
            (patch.appends || earlier.appends)
                && patch.reach.overlaps(earlier.reach, mesh.root_namespace())
                && patch.filters.iter().chain(&earlier.filters).any(is_ours)
        });
        let problems = colliding.filter_map(|earlier| patch.problem_after(earlier));
        findings.extend(problems.map(|problem| Finding::new("error", patch.label, problem)));
    }
    findings
}

impl<'a> RouterPatch<'a> {
    fn read(label: &'a str, resource: Json, entry: Json) -> Option<Self> {
        let (value, conditions) = (&entry["patch"]["value"], &entry["match"]);
        let router = field(value, "typed_config");
        // A `TypedStruct` has its message in `value`.
        let filters = list(field(router.get("value").unwrap_or(router), "upstream_http_filters"));
        let matched = &conditions["listener"]["filterChain"]["filter"]["subFilter"];
        (!filters.is_empty()).then(|| Self {
            label,
            reach: Reach { resource, conditions },
            appends: entry["patch"]["operation"] == "MERGE",
            names: [matched, value].map(|filter| text(&filter["name"])),
            filters: filters.iter().map(|filter| text(&filter["name"])).collect(),
        })
    }

    /// `None` if the earlier one hides the router from this, or is this resource given twice.
    fn problem_after(&self, earlier: &Self) -> Option<String> {
        if std::ptr::eq(self.reach.resource, earlier.reach.resource) {
            let ([matched, _], [_, set]) = (self.names, earlier.names);
            let is_hidden = !matched.is_empty() && !set.is_empty() && matched != set;
            return (!is_hidden)
                .then(|| format!("two of its patches of {LIST} can reach one proxy. {EFFECT}"));
        }
        let both = format!("this and {} both patch {LIST}, and can reach one proxy", earlier.label);
        let [[own, name], [others, other_name]] =
            [self, earlier].map(|it| identity(it.reach.resource));
        match name == other_name && (own == others || own.is_empty() || others.is_empty()) {
            false => Some(format!("{both}. {EFFECT}")),
            true if self.filters == earlier.filters => None,
            true => Some(format!(
                "{both}. Under one name, the last to be applied replaces the other; under two, Envoy \
                 refuses the listener: keep one, or give each its own name and pods"
            )),
        }
    }
}

const LIST: &str = "the router's `upstream_http_filters`";
const EFFECT: &str = "Istio appends the lists, and Envoy refuses the listener: put all the filters \
    in one patch, or select pods that only one can match";
