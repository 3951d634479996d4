//! Finds jwt-split's plugins, and what is around them, in Kubernetes resources, Envoy
//! configurations and bare files.

use std::path::Path;

use jwt_split_analyze::Place;
use serde_json::Value;

use super::collisions::RouterPatch;
use super::hazards::{Mesh, Proxies};
use super::plugin::{Plugin, Role, mentions_us};
use super::reach::Reach;
use super::site::Site;
use super::value::{field, list, text};
use super::{bare, envoy, gateway, istio};
use crate::{documents, input};

#[derive(Default)]
pub(super) struct Found {
    pub(super) plugins: Vec<Plugin>,
    pub(super) proxies: Proxies,
    pub(super) mesh: Mesh,
    /// Those of each EnvoyFilter.
    pub(super) router_patches: Vec<Vec<RouterPatch>>,
    slots: Vec<Slot>,
    /// How Envoy Gateway is told to reorder its filters.
    filter_moves: Vec<Value>,
    documents: usize,
    /// How many resources and settings were found that can bear on a plugin.
    policies: usize,
}

/// An entry of a filter chain that gets its configuration by discovery, perhaps in another file.
struct Slot {
    name: String,
    place: Place,
    site: Site,
}

/// What encloses a value.
#[derive(Clone, Copy)]
struct Context<'a> {
    label: &'a str,
    place: Option<Place>,
    /// The name of the filter or extension.
    entry: &'a str,
    site: &'a Site,
    /// The last two keys on the way here.
    keys: [&'a str; 2],
}

impl Found {
    /// Whether the document has a plugin, or something that can bear on one.
    pub(super) fn add(&mut self, file: &Path, document: &Value) -> bool {
        let (label, role) = (input::name(file), Role::named_by(&file.to_string_lossy()));
        let before = self.policies;
        self.add_enclosed(&label, document)
            || self.policies > before
            || self.add_bare(&label, role, document)
    }

    /// Tells each plugin what other documents say of it.
    pub(super) fn link(&mut self) {
        for plugin in self.plugins.iter_mut().filter(|plugin| plugin.places.is_empty()) {
            for slot in self.slots.iter().filter(|slot| plugin.entries.contains(&slot.name)) {
                plugin.places.push(slot.place);
                plugin.sites.push(slot.site.clone());
            }
            if plugin.needs_placing && plugin.places.is_empty() {
                plugin.warnings.push(istio::NOT_PLACED.into());
            }
        }
        for plugin in &mut self.plugins {
            plugin.warnings.extend(gateway::order_warning(plugin, &self.filter_moves));
        }
    }

    fn add_enclosed(&mut self, label: &str, document: &Value) -> bool {
        let before = self.plugins.len();
        self.documents += 1;
        let site = &Site { document: self.documents, ..Site::default() };
        self.search(document, Context { label, place: None, entry: "", site, keys: [""; 2] });
        self.policies += usize::from(self.proxies.is_discovered(site.document));
        self.plugins.len() > before
    }

    fn add_bare(&mut self, label: &str, role: Option<Role>, document: &Value) -> bool {
        let is_bare = bare::is_configuration(document);
        if is_bare {
            let plugin = Plugin::parse(label.to_owned(), role, &document.to_string());
            self.add_plugins([plugin], &Site::default());
        }
        is_bare
    }

    fn add_plugins(&mut self, plugins: impl IntoIterator<Item = Plugin>, site: &Site) {
        let placed = |plugin| Plugin { sites: vec![site.clone()], ..plugin };
        self.plugins.extend(plugins.into_iter().map(placed));
    }

    fn add_mesh_config(&mut self, label: &str, mesh_config: &Value) {
        self.mesh.add_settings(label, mesh_config);
        self.policies += 1;
    }

    /// Most hold other programs' files, which may share keys with ours, or be no YAML at all.
    fn add_config_map(&mut self, label: &str, name: &str, data: &Value) {
        for (key, content) in data.as_object().into_iter().flatten() {
            let (label, content) = (format!("{label}: {key}"), text(content));
            let is_named_ours = mentions_us(name) || mentions_us(key);
            let role = Role::named_by(key).or_else(|| Role::named_by(name));
            let must_parse = documents::is_json_by_name(key.as_ref()).is_some()
                && (is_named_ours || mentions_us(content));
            match documents::parse(key.as_ref(), content) {
                Ok(documents) if key == "mesh" && !is_named_ours => {
                    documents.iter().for_each(|mesh| self.add_mesh_config(&label, mesh));
                }
                Ok(documents) => {
                    for document in documents {
                        if !self.add_enclosed(&label, &document) && is_named_ours {
                            self.add_bare(&label, role, &document);
                        }
                    }
                }
                Err(error) if must_parse => {
                    self.plugins.push(Plugin::new(label, None, Err(format!("{error:#}"))));
                }
                Err(_) => {}
            }
        }
    }

    fn search(&mut self, value: &Value, outer: Context<'_>) {
        let name = text(&value["metadata"]["name"]);
        let label = match (text(&value["kind"]), text(&value["metadata"]["namespace"])) {
            _ if name.is_empty() => outer.label,
            (kind, "") => &format!("{}: {kind} {name}", outer.label),
            (kind, namespace) => &format!("{}: {kind} {namespace}/{name}", outer.label),
        };
        let site = self.add_surroundings(value, Context { label, ..outer });
        let context = Context { label, site: site.as_ref().unwrap_or(outer.site), ..outer };
        self.search_inside(value, context.inside(value));
    }

    /// Gives the site of what is inside `value`, if that is a new one.
    fn add_surroundings(&mut self, value: &Value, context: Context<'_>) -> Option<Site> {
        let Context { label, site, keys, .. } = context;
        // A patch holds only fragments of Envoy's configuration.
        if site.reach.is_some() || !value.is_object() {
            return None;
        }
        if keys[1] == "meshConfig" {
            self.add_mesh_config(label, value);
        }
        if matches!(keys, ["static_resources" | "staticResources", "clusters"])
            || text(&value["@type"]).ends_with(".cluster.v3.Cluster")
        {
            return Some(self.proxies.add_cluster(label, value, site));
        }
        self.policies += usize::from(self.mesh.add(label, value));
        match text(&value["kind"]) {
            "EnvoyFilter" => self.router_patches.push(RouterPatch::all_in(label, value)),
            "WasmPlugin" | "TrafficExtension" => {}
            _ => return self.proxies.add(label, value, site),
        }
        Some(Site { reach: Some(Reach::of(value)), ..site.clone() })
    }

    fn search_inside(&mut self, value: &Value, context: Context<'_>) {
        let Context { label, site, .. } = context;
        let (name, spec) = (text(&value["metadata"]["name"]), &value["spec"]);
        match text(&value["kind"]) {
            "ConfigMap" => return self.add_config_map(label, name, &value["data"]),
            "EnvoyExtensionPolicy" => {
                return self.add_plugins(gateway::plugins(label, value), site);
            }
            "EnvoyProxy" => self.filter_moves.extend_from_slice(list(&spec["filterOrder"])),
            _ => {}
        }
        let wasm = spec.get("wasm").unwrap_or(spec);
        // The second test finds one whose kind is misspelt.
        let is_istio_plugin = matches!(text(&value["kind"]), "WasmPlugin" | "TrafficExtension")
            || wasm.get("pluginConfig").is_some();
        if is_istio_plugin && spec.get("lua").is_none() {
            return self.add_plugins(istio::plugin(label, value, wasm), site);
        }
        if let Some(mut plugin) = envoy::plugin(label, context.entry, value) {
            plugin.places.extend(context.place);
            return self.add_plugins([plugin], site);
        }
        if let Some(place) = context.place.filter(|_| field(value, "config_discovery").is_object())
        {
            self.slots.push(Slot { name: text(&value["name"]).into(), place, site: site.clone() });
        }
        match value {
            Value::Object(fields) => {
                fields.iter().for_each(|(key, field)| self.search(field, context.under(key)));
            }
            Value::Array(items) => items.iter().for_each(|item| self.search(item, context)),
            _ => {}
        }
    }
}

impl<'a> Context<'a> {
    fn inside(mut self, value: &'a Value) -> Self {
        if field(value, "typed_config").is_object() {
            self.entry = text(&value["name"]);
        }
        if value["applyTo"] == "HTTP_FILTER" {
            self.place = Some(Place::AheadOfRouter);
        }
        self
    }

    fn under(self, key: &'a str) -> Self {
        let place = match key {
            "upstream_http_filters" | "upstreamHttpFilters" => Some(Place::Upstream),
            // A cluster's own `http_filters` run upstream too.
            "envoy.extensions.upstreams.http.v3.HttpProtocolOptions" => Some(Place::Upstream),
            "http_filters" | "httpFilters" => self.place.or(Some(Place::AheadOfRouter)),
            _ => self.place,
        };
        Self { place, keys: [self.keys[1], key], ..self }
    }
}
