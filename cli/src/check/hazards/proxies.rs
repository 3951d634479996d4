//! Envoy's own configuration: which routes, clusters and logs a filter meets.

use std::collections::HashSet;

use serde_json::Value;

use super::hazard::{Hazard, Origin};
use super::{clusters, logs, routes};
use crate::check::site::Site;
use crate::check::value::{field, list, text};

#[derive(Default)]
pub(in crate::check) struct Proxies {
    managers: Vec<Part>,
    /// Route configurations that come by discovery.
    tables: Vec<Part>,
    clusters: Vec<Part>,
}

impl Proxies {
    /// Keeps `value` if it is a connection manager or a route configuration. For the first, gives
    /// the site of what is inside it.
    pub(in crate::check) fn add(
        &mut self,
        label: &str,
        value: &Value,
        site: &Site,
    ) -> Option<Site> {
        let part = || Part { label: label.into(), document: site.document, message: value.clone() };
        let has = |key| !field(value, key).is_null();
        if has("http_filters") && (has("route_config") || has("rds")) {
            self.managers.push(part());
            return Some(Site { manager: Some(self.managers.len() - 1), ..site.clone() });
        }
        if has("virtual_hosts") && site.manager.is_none() {
            self.tables.push(part());
        }
        None
    }

    /// Gives the site of what is inside it.
    pub(in crate::check) fn add_cluster(
        &mut self,
        label: &str,
        value: &Value,
        site: &Site,
    ) -> Site {
        let (label, message) = (label.to_owned(), value.clone());
        self.clusters.push(Part { label, document: site.document, message });
        Site { cluster: Some(text(&value["name"]).to_owned()), ..site.clone() }
    }

    /// Whether a document has only routes or clusters, which another's listeners may discover.
    pub(in crate::check) fn is_discovered(&self, document: usize) -> bool {
        let is_in = |parts: &[Part]| parts.iter().any(|part| part.document == document);
        !is_in(&self.managers) && (is_in(&self.tables) || is_in(&self.clusters))
    }

    pub(super) fn hazards(&self, site: &Site) -> Vec<Hazard> {
        match (site.manager, &site.cluster) {
            (Some(manager), _) => self.around(&self.managers[manager]),
            (None, Some(cluster)) => self.on_the_way_to(cluster, site.document),
            (None, None) => Vec::new(),
        }
    }

    fn on_the_way_to(&self, cluster: &str, document: usize) -> Vec<Hazard> {
        let is_discovered = self.is_discovered(document);
        let managers = self.managers.iter().filter(|one| is_discovered || one.document == document);
        let is_on_the_way = |hazard: &Hazard| hazard.destination.iter().all(|to| to == cluster);
        let own = self.clusters.iter().filter(|one| one.document == document);
        managers
            .flat_map(|manager| self.around(manager))
            .chain(own.flat_map(|one| clusters::hazards(&one.label, &one.message)))
            .filter(is_on_the_way)
            .collect()
    }

    fn around(&self, manager: &Part) -> Vec<Hazard> {
        let authenticates =
            list(field(&manager.message, "http_filters")).iter().any(routes::authenticates);
        let mut hazards = logs::in_envoy(Origin::new(&manager.label), &manager.message);
        let mut routed = HashSet::new();
        let tables = self.tables_of(manager);
        for &(label, table) in &tables {
            for (host, action) in routes::actions(table) {
                for cluster in routes::clusters(action) {
                    routed.insert(cluster);
                    let origin = Origin::new(label).to(cluster);
                    hazards.extend(routes::unretried(
                        origin,
                        routes::retry_policy(host, action),
                        "",
                    ));
                    hazards.extend(routes::hashed(origin, action));
                    hazards.extend(routes::hashed(origin, host));
                    if authenticates && routes::redirects_internally(action) {
                        hazards.push(origin.redirected());
                    }
                }
            }
        }
        let is_called = |cluster: &&Part| {
            (tables.is_empty() || routed.contains(text(&cluster.message["name"])))
                && self.shares(manager, cluster)
        };
        let called = self.clusters.iter().filter(is_called);
        hazards.extend(called.flat_map(|one| clusters::hazards(&one.label, &one.message)));
        hazards
    }

    /// With their labels.
    fn tables_of<'a>(&'a self, manager: &'a Part) -> Vec<(&'a str, &'a Value)> {
        if let own @ Value::Object(_) = field(&manager.message, "route_config") {
            return vec![(&manager.label, own)];
        }
        let name = field(&manager.message["rds"], "route_config_name");
        (self.tables.iter())
            .filter(|table| table.message["name"] == *name && self.shares(manager, table))
            .map(|table| (table.label.as_str(), &table.message))
            .collect()
    }

    /// A document with listeners of its own is another proxy's.
    fn shares(&self, manager: &Part, part: &Part) -> bool {
        part.document == manager.document || self.is_discovered(part.document)
    }
}

struct Part {
    label: String,
    document: usize,
    message: Value,
}
