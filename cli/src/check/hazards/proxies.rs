//! Envoy's own configuration: which routes, clusters and logs a filter meets.

use std::collections::HashSet;

use super::envoy;
use super::hazard::{Hazard, Kind, Origin};
use crate::check::json::{Json, field, list, text};
use crate::check::site::Site;

#[derive(Default)]
pub(in crate::check) struct Proxies {
    managers: Vec<Part>,
    /// Route configurations that come by discovery.
    tables: Vec<Part>,
    clusters: Vec<Part>,
}

struct Part {
    label: String,
    document: usize,
    message: Json,
}

impl Proxies {
    /// Keeps `value` if it is a connection manager, a route configuration or a cluster, and makes
    /// `site` that of what is inside it.
    pub(in crate::check) fn add(
        &mut self,
        label: &str,
        value: Json,
        is_cluster: bool,
        site: &mut Site,
    ) {
        let document = site.document;
        let part = || Part { label: label.into(), document, message: value };
        let has = |key| !field(value, key).is_null();
        let is_typed = text(&value["@type"]).ends_with(".cluster.v3.Cluster");
        if is_cluster && value.is_object() || is_typed {
            site.cluster = Some(text(&value["name"]));
            self.clusters.push(part());
        } else if has("http_filters") && (has("route_config") || has("rds")) {
            site.manager = Some(self.managers.len());
            self.managers.push(part());
        } else if has("virtual_hosts") && site.manager.is_none() {
            self.tables.push(part());
        }
    }

    /// Whether a document has only routes or clusters, which another's listeners may discover.
    pub(in crate::check) fn is_discovered(&self, document: usize) -> bool {
        let is_in =
            |parts: &[Part]| parts.binary_search_by_key(&document, |it| it.document).is_ok();
        !is_in(&self.managers) && (is_in(&self.tables) || is_in(&self.clusters))
    }

    pub(super) fn hazards(&self, site: &Site) -> Vec<Hazard<'_>> {
        let Some(cluster) = site.cluster else {
            return site.manager.map_or_else(Vec::new, |it| self.around(&self.managers[it]));
        };
        let is_discovered = self.is_discovered(site.document);
        let managers =
            self.managers.iter().filter(|it| is_discovered || it.document == site.document);
        let own = self.clusters.iter().filter(|it| it.document == site.document);
        let own = own.flat_map(|it| envoy::cluster(&it.label, it.message));
        let all = managers.flat_map(|manager| self.around(manager)).chain(own);
        all.filter(|hazard| hazard.origin.destination.iter().all(|to| to == cluster)).collect()
    }

    fn around<'a>(&'a self, manager: &'a Part) -> Vec<Hazard<'a>> {
        // A document with listeners of its own is another proxy's.
        let is_shared =
            |it: &&Part| it.document == manager.document || self.is_discovered(it.document);
        let name = field(&manager.message["rds"], "route_config_name");
        let discovered =
            self.tables.iter().filter(is_shared).filter(|it| it.message["name"] == *name);
        let (mut hazards, mut routed) = (Vec::new(), HashSet::new());
        for Part { label, message, .. } in discovered.chain([manager]) {
            let origin = Origin::new(label);
            hazards.extend(envoy::late_readers(&origin, message));
            let tables = [message, field(message, "route_config")];
            for host in tables.into_iter().flat_map(|table| list(field(table, "virtual_hosts"))) {
                for action in list(&host["routes"]).iter().map(|route| &route["route"]) {
                    for cluster in envoy::clusters(action) {
                        routed.insert(cluster);
                        hazards.extend(envoy::route(&origin.to(cluster), host, action, false));
                    }
                }
            }
        }
        let authenticates =
            list(field(manager.message, "http_filters")).iter().any(envoy::authenticates);
        hazards.retain(|hazard| authenticates || hazard.kind != Kind::SecondPass);
        let is_called =
            |it: &&Part| routed.is_empty() || routed.contains(text(&it.message["name"]));
        let called = self.clusters.iter().filter(is_shared).filter(is_called);
        hazards.extend(called.flat_map(|it| envoy::cluster(&it.label, it.message)));
        hazards
    }
}
