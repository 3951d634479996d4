//! Which proxies an Istio resource, or one patch of an EnvoyFilter, applies to.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::LazyLock;

use regex::bytes::RegexBuilder;
use serde_json::{Value, json};

use super::json::{field, identity, list, members, text};

#[derive(Clone, Copy)]
pub(super) struct Reach<'a> {
    /// A Pod stands for itself, a Service for its pods, and null for any proxy.
    pub(super) resource: &'a Value,
    /// As a patch's `match`.
    pub(super) conditions: &'a Value,
}

#[derive(Clone, Copy, PartialEq)]
enum Target<'a> {
    /// With at least these labels. Waypoints ignore selectors.
    Pods(&'a Value),
    /// With just these labels.
    Pod(&'a Value),
    Gateway(&'a str),
    /// The waypoint of a Service or ServiceEntry.
    WaypointOf(&'a str),
    EveryWaypoint,
}

impl<'a> Reach<'a> {
    pub(super) fn of(resource: &'a Value) -> Self {
        Self { resource, conditions: &Value::Null }
    }

    /// Only the gateways among those that `resource` applies to.
    pub(super) fn gateways_of(resource: &'a Value) -> Self {
        static CONDITIONS: LazyLock<Value> = LazyLock::new(|| json!({"context": "GATEWAY"}));
        Self { resource, conditions: &CONDITIONS }
    }

    pub(super) fn any_gateway() -> Self {
        Self::gateways_of(&Value::Null)
    }

    /// Whether one listener of one proxy could get both.
    pub(super) fn overlaps(self, other: Reach<'_>, root_namespace: &str) -> bool {
        let [[own, _], [others, _]] = [self.resource, other.resource].map(identity);
        let is_mesh_wide = |namespace, target: Target<'_>| {
            namespace == root_namespace && matches!(target, Target::Pods(_) | Target::EveryWaypoint)
        };
        let meet = |ours: Target<'a>, theirs: Target<'_>| {
            (own == others || is_mesh_wide(own, ours) || is_mesh_wide(others, theirs))
                && ours.overlaps(theirs)
        };
        can_both_match(self.conditions, other.conditions)
            && can_both_match(self.revision(), other.revision())
            && (self.resource.is_null()
                || self.targets().any(|ours| other.targets().any(|theirs| meet(ours, theirs))))
    }

    pub(super) fn has_waypoints(self) -> bool {
        self.targets().any(|target| !matches!(target, Target::Pods(_)))
    }

    /// Null if every revision of Istio reads it. A pod has it as an annotation.
    fn revision(self) -> &'a Value {
        let metadata = &self.resource["metadata"];
        metadata["labels"].get("istio.io/rev").unwrap_or(&metadata["annotations"]["istio.io/rev"])
    }

    fn targets(self) -> impl Iterator<Item = Target<'a>> {
        let spec = &self.resource["spec"];
        let labels = field(spec, "workload_selector").get("labels");
        let pods = match text(&self.resource["kind"]) {
            "Pod" => Target::Pod(&self.resource["metadata"]["labels"]),
            "Service" => Target::Pods(&spec["selector"]),
            _ => Target::Pods(labels.unwrap_or(field(&spec["selector"], "match_labels"))),
        };
        let named = target_refs(spec).map(|reference| match text(&reference["kind"]) {
            "Gateway" => Target::Gateway(text(&reference["name"])),
            "GatewayClass" => Target::EveryWaypoint,
            _ => Target::WaypointOf(text(&reference["name"])),
        });
        named.chain(target_refs(spec).next().is_none().then_some(pods))
    }
}

impl Target<'_> {
    fn overlaps(self, other: Target<'_>) -> bool {
        use Target::{EveryWaypoint, Gateway, Pod, Pods};
        match (self, other) {
            (Pods(ours), Pods(theirs)) => can_both_match(ours, theirs),
            (Pods(selector), Pod(labels)) | (Pod(labels), Pods(selector)) => {
                selects(selector, labels)
            }
            (Pods(labels), Gateway(name)) | (Gateway(name), Pods(labels)) => {
                can_both_match(labels, &json!({"gateway.networking.k8s.io/gateway-name": name}))
            }
            (Pods(_) | Pod(_), _) | (_, Pods(_) | Pod(_)) => false,
            (EveryWaypoint, _) | (_, EveryWaypoint) => true,
            _ => self == other,
        }
    }
}

pub(super) fn selects(selector: &Value, labels: &Value) -> bool {
    members(selector).all(|(key, value)| labels[key] == *value)
}

pub(super) fn target_refs(spec: &Value) -> impl Iterator<Item = &Value> {
    let single = Some(field(spec, "target_ref")).filter(|one| one.is_object());
    list(field(spec, "target_refs")).iter().chain(single)
}

/// They can unless they ask different things of one key.
fn can_both_match(ours: &Value, theirs: &Value) -> bool {
    let (Value::Object(ours), Value::Object(theirs)) = (ours, theirs) else {
        return ours == theirs || ours.is_null() || theirs.is_null();
    };
    ours.iter().all(|(key, ours)| match (key.as_str(), ours.as_str(), theirs.get(key)) {
        (.., None) => true,
        ("context", _, Some(theirs)) if ours == "ANY" || theirs == "ANY" => true,
        ("proxyVersion", Some(ours), Some(Value::String(theirs))) => {
            KNOWN.with_borrow_mut(|known| {
                *known.entry([ours.into(), theirs.clone()]).or_insert_with_key(share_a_version)
            })
        }
        (.., Some(theirs)) => can_both_match(ours, theirs),
    })
}

thread_local! {
    /// Thousands of pods ask about the same few patterns.
    static KNOWN: RefCell<HashMap<[String; 2], bool>> = RefCell::default();
}

/// Istio applies no patch whose pattern is wrong.
fn share_a_version(patterns: &[String; 2]) -> bool {
    let patterns = patterns.each_ref().map(|one| RegexBuilder::new(one).unicode(false).build());
    let matches = |version: String| {
        patterns.iter().all(|it| it.as_ref().is_ok_and(|it| it.is_match(version.as_bytes())))
    };
    (0..100).flat_map(|minor| (0..30).map(move |patch| format!("1.{minor}.{patch}"))).any(matches)
}
