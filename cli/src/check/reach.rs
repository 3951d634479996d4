//! Which proxies an Istio resource, or one patch of an EnvoyFilter, applies to.

use regex::bytes::RegexBuilder;
use serde_json::{Value, json};

use super::value::{field, list, text};

#[derive(Clone)]
pub(super) struct Reach {
    /// Empty if the resource leaves it to `kubectl`.
    namespace: String,
    /// Empty if every revision of Istio reads it.
    revision: String,
    targets: Vec<Target>,
    /// As a patch's `match`.
    conditions: Value,
}

impl Reach {
    pub(super) fn of(resource: &Value) -> Self {
        let spec = &resource["spec"];
        let mut targets: Vec<_> = target_refs(spec).map(Target::named_by).collect();
        if targets.is_empty() {
            let labels = field(spec, "workload_selector").get("labels");
            let labels = labels.unwrap_or(field(&spec["selector"], "match_labels"));
            targets.push(Target::Pods(labels.clone()));
        }
        let metadata = &resource["metadata"];
        let namespace = text(&metadata["namespace"]).to_owned();
        let revision = text(&metadata["labels"]["istio.io/rev"]).to_owned();
        Self { namespace, revision, targets, conditions: Value::Null }
    }

    pub(super) fn matching(&self, conditions: &Value) -> Self {
        Self { conditions: conditions.clone(), ..self.clone() }
    }

    /// Whether one listener of one proxy could get both.
    pub(super) fn overlaps(&self, other: &Self, root_namespace: &str) -> bool {
        let is_mesh_wide = |reach: &Self, target: &Target| {
            reach.namespace == root_namespace
                && matches!(target, Target::Pods(_) | Target::EveryWaypoint)
        };
        let meet = |ours: &Target, theirs: &Target| {
            ours.overlaps(theirs)
                && (self.namespace == other.namespace
                    || is_mesh_wide(self, ours)
                    || is_mesh_wide(other, theirs))
        };
        let share_a_revision = self.revision == other.revision
            || self.revision.is_empty()
            || other.revision.is_empty();
        share_a_revision
            && self.targets.iter().any(|ours| other.targets.iter().any(|theirs| meet(ours, theirs)))
            && can_both_match(&self.conditions, &other.conditions)
    }
}

#[derive(Clone, PartialEq)]
enum Target {
    /// With these labels. Waypoints ignore selectors.
    Pods(Value),
    Gateway(String),
    /// The waypoint of a Service or ServiceEntry.
    WaypointOf(String),
    EveryWaypoint,
}

impl Target {
    fn named_by(reference: &Value) -> Self {
        let name = text(&reference["name"]).to_owned();
        match text(&reference["kind"]) {
            "Gateway" => Self::Gateway(name),
            "GatewayClass" => Self::EveryWaypoint,
            _ => Self::WaypointOf(name),
        }
    }

    fn overlaps(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Pods(ours), Self::Pods(theirs)) => can_both_match(ours, theirs),
            (Self::Pods(labels), Self::Gateway(name))
            | (Self::Gateway(name), Self::Pods(labels)) => {
                can_both_match(labels, &json!({"gateway.networking.k8s.io/gateway-name": name}))
            }
            (Self::Pods(_), _) | (_, Self::Pods(_)) => false,
            (Self::EveryWaypoint, _) | (_, Self::EveryWaypoint) => true,
            _ => self == other,
        }
    }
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
    ours.iter().all(|(key, ours)| match (key.as_str(), theirs.get(key)) {
        (_, None) => true,
        ("context", Some(theirs)) if ours == "ANY" || theirs == "ANY" => true,
        ("proxyVersion", Some(theirs)) => share_a_version([text(ours), text(theirs)]),
        (_, Some(theirs)) => can_both_match(ours, theirs),
    })
}

/// Istio applies no patch whose pattern is wrong.
fn share_a_version(patterns: [&str; 2]) -> bool {
    let [Ok(ours), Ok(theirs)] = patterns.map(|one| RegexBuilder::new(one).unicode(false).build())
    else {
        return false;
    };
    (0..100)
        .flat_map(|minor| (0..30).map(move |patch| format!("1.{minor}.{patch}")))
        .any(|version| ours.is_match(version.as_bytes()) && theirs.is_match(version.as_bytes()))
}
