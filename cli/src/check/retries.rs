//! Finds routes on which a missed reference would fail its call.

use std::time::Duration;

use jwt_split_core::{Egress, EgressOutcome, Route};
use serde_json::Value;

use super::plugin::Plugin;
use super::value::{field, list, text};

/// `routes` is a `RouteConfiguration`, or null where routes come by discovery.
pub(super) fn warning(plugin: &Plugin, routes: &Value) -> Option<String> {
    let mut egress = Egress::new(plugin.referring_config()?.clone());
    let mut is_a_destination = |cluster: &str| {
        let outbound = egress.on_request(&[(b"authorization", ANY_TOKEN)], &Cluster(cluster));
        outbound.outcome != EgressOutcome::OtherDestination
    };
    let cluster = list(field(routes, "virtual_hosts"))
        .iter()
        .flat_map(|host| list(&host["routes"]).iter().map(move |route| (host, &route["route"])))
        .filter(|(host, action)| !is_retried(host, action))
        .flat_map(|(_, action)| clusters(action))
        .find(|cluster| is_a_destination(cluster))?;
    Some(format!(
        "a missed reference would fail its call: give the route to {cluster} a `retry_policy` with \
         `unavailable` in `retry_on`"
    ))
}

/// A route's policy replaces its host's whole.
fn is_retried(host: &Value, action: &Value) -> bool {
    let mut policies = [action, host].into_iter().map(|one| field(one, "retry_policy"));
    policies.find(|policy| !policy.is_null()).is_some_and(|policy| {
        let mut conditions = text(field(policy, "retry_on")).split(',').map(str::trim);
        conditions.any(|condition| condition == "unavailable") && field(policy, "num_retries") != 0
    })
}

fn clusters(action: &Value) -> impl Iterator<Item = &str> {
    let weighted = list(&field(action, "weighted_clusters")["clusters"]).iter();
    weighted.map(|one| &one["name"]).chain([&action["cluster"]]).filter_map(Value::as_str)
}

struct Cluster<'a>(&'a str);

impl Route for Cluster<'_> {
    fn cluster(&self) -> Option<Vec<u8>> {
        Some(self.0.into())
    }

    fn now(&self) -> Duration {
        Duration::ZERO
    }
}

const ANY_TOKEN: &[u8] = b"Bearer eyJhIjoxfQ.e30.c2ln";
