//! Finds jwt-split's plugins, and what is around them, in Kubernetes resources, Envoy
//! configurations and bare files.

use std::path::Path;

use jwt_split_core::Side;
use serde_json::Value;

use super::declarations::{self, ISTIO_ENTRY};
use super::hazards::{Proxies, authenticates};
use super::json::{Json, field, identity, list, members, text};
use super::mesh::Mesh;
use super::plugin::{Plugin, is_configuration, mentions_us, side_named_by};
use super::reach::Reach;
use super::site::{Place, Site};
use crate::{documents, input};

#[derive(Default)]
pub(super) struct Found {
    pub(super) plugins: Vec<Plugin>,
    pub(super) proxies: Proxies,
    pub(super) mesh: Mesh,
    /// The filters that get their configuration by discovery, perhaps in another file.
    slots: Vec<(&'static str, Site)>,
    documents: usize,
    /// One inside another is no resource, and could multiply the input at each level.
    is_in_config_map: bool,
}

/// What encloses a value.
#[derive(Clone, Copy, Default)]
struct Context<'a> {
    label: &'a str,
    /// The name of the filter or extension.
    entry: &'a str,
    site: Site,
    /// The last two keys on the way here.
    keys: [&'a str; 2],
}

impl Found {
    /// Whether the document has a plugin, or something that can bear on one.
    pub(super) fn add(&mut self, file: &Path, document: Json) -> bool {
        let (label, side) = (input::name(file), side_named_by(&file.to_string_lossy()));
        self.add_enclosed(&label, document) || self.add_bare(label, side, document)
    }

    /// Tells each plugin what other documents say of it.
    pub(super) fn link(&mut self) {
        let proxies = self.mesh.of_kind("EnvoyProxy");
        let moves = Vec::from_iter(proxies.flat_map(|(_, it)| list(&it["spec"]["filterOrder"])));
        for (label, policy) in self.mesh.of_kind("EnvoyExtensionPolicy") {
            self.plugins.extend(declarations::envoy_gateway(label, policy, &moves));
        }
        let root = self.mesh.root_namespace();
        for Plugin { entry, declared, sites, warnings, .. } in &mut self.plugins {
            // Two installs give the native module one name.
            let is_visible = |site: &Site| {
                entry.starts_with(ISTIO_ENTRY)
                    || site.reach.zip(declared.reach).is_none_or(|(a, b)| a.overlaps(b, root))
            };
            let slots = self.slots.iter().filter(|_| declared.place.is_none());
            sites.extend(
                slots.filter(|(name, site)| name == entry && is_visible(site)).map(|it| it.1),
            );
            if sites.is_empty() {
                let is_lost = entry.starts_with(ISTIO_ENTRY) && declared.place.is_none();
                warnings.extend(is_lost.then(|| NOT_PLACED.into()));
                sites.push(*declared);
            }
        }
    }

    fn add_enclosed(&mut self, label: &str, document: Json) -> bool {
        let before = self.plugins.len() + self.mesh.len();
        self.documents += 1;
        let site = Site { document: self.documents, ..Site::default() };
        self.search(document, Context { label, site, ..Context::default() });
        self.plugins.len() + self.mesh.len() > before || self.proxies.is_discovered(site.document)
    }

    fn add_bare(&mut self, label: String, side: Option<Side>, document: &Value) -> bool {
        let is_bare = is_configuration(document);
        if is_bare {
            self.plugins.push(Plugin::parse(label, side, &document.to_string(), Site::default()));
        }
        is_bare
    }

    /// Most hold other programs' files, which may share keys with ours, or be no YAML at all.
    fn add_config_map(&mut self, label: &str, name: &str, data: &Value) {
        for (key, content) in members(data) {
            let (label, content) = (format!("{label}: {key}"), text(content));
            let is_named_ours = mentions_us(name) || mentions_us(key);
            let side = side_named_by(key).or_else(|| side_named_by(name));
            let must_parse = documents::is_json_by_name(key.as_ref()).is_some()
                && (is_named_ours || mentions_us(content));
            let documents = match documents::parse(key.as_ref(), content) {
                Ok(documents) => documents,
                Err(error) if must_parse => {
                    let plugin = Plugin::parse(label, None, "", Site::default());
                    self.plugins.push(Plugin { config: Err(format!("{error:#}")), ..plugin });
                    continue;
                }
                Err(_) => continue,
            };
            for document in &*documents.leak() {
                if key == "mesh" && !is_named_ours {
                    self.mesh.settings.push((label.clone(), document));
                } else if !self.add_enclosed(&label, document) && is_named_ours {
                    self.add_bare(label.clone(), side, document);
                }
            }
        }
    }

    fn search(&mut self, value: Json, outer: Context<'_>) {
        let (kind, [namespace, name]) = (text(&value["kind"]), identity(value));
        let label = match namespace {
            _ if name.is_empty() => outer.label,
            "" => &format!("{}: {kind} {name}", outer.label),
            _ => &format!("{}: {kind} {namespace}/{name}", outer.label),
        };
        let Context { entry, site, .. } = self.enter(value, Context { label, ..outer });
        let wasm = value["spec"].get("wasm").unwrap_or(&value["spec"]);
        // The second test finds one whose kind is misspelt.
        let is_istio_plugin =
            matches!(kind, "WasmPlugin" | "TrafficExtension") || wasm.get("pluginConfig").is_some();
        if is_istio_plugin && value["spec"].get("lua").is_none() {
            return self.plugins.extend(declarations::istio(label, value, wasm, site));
        } else if kind == "ConfigMap" && !self.is_in_config_map {
            self.is_in_config_map = true;
            self.add_config_map(label, name, &value["data"]);
            self.is_in_config_map = false;
            return;
        } else if matches!(kind, "Service" | "Pod") {
            return;
        }
        let native = || declarations::native(label, entry, value, site);
        if let Some(plugin) = declarations::wasm(label, value, site).or_else(native) {
            return self.plugins.push(Plugin { entry: entry.to_owned(), ..plugin });
        }
        if site.place.is_some() && field(value, "config_discovery").is_object() {
            self.slots.push((text(&value["name"]), site));
        }
        let mut context = Context { label, entry, site, keys: outer.keys };
        members(value).for_each(|(key, member)| self.search(member, context.under(key)));
        for item in list(value) {
            self.search(item, context);
            context.site.is_behind_authentication |= site.manager.is_some() && authenticates(item);
        }
    }

    /// Takes note of `value` itself, and gives the context of what is inside it.
    fn enter<'a>(&mut self, value: Json, mut context: Context<'a>) -> Context<'a> {
        let Context { label, site, keys, entry } = &mut context;
        if field(value, "typed_config").is_object() {
            *entry = text(&value["name"]);
        }
        if let Some(reach) = &mut site.reach {
            // A patch holds only fragments of Envoy's configuration.
            if let Some(target) = value.get("applyTo") {
                reach.conditions = &value["match"];
                site.place = (target == "HTTP_FILTER").then_some(Place::BeforeRouting);
            }
        } else if keys[1] == "meshConfig" {
            self.mesh.settings.push((label.to_string(), value));
        } else if self.mesh.add(label, value) {
            let has_filters =
                ["EnvoyFilter", "WasmPlugin", "TrafficExtension"].contains(&text(&value["kind"]));
            site.reach = has_filters.then_some(Reach::of(value));
        } else {
            let is_cluster = matches!(keys, ["static_resources" | "staticResources", "clusters"]);
            self.proxies.add(label, value, is_cluster, site);
        }
        context
    }
}

impl<'a> Context<'a> {
    fn under(mut self, key: &'a str) -> Self {
        self.site.place = match key {
            "upstream_http_filters" | "upstreamHttpFilters" => Some(Place::AfterLoadBalancing),
            // A cluster's own `http_filters` run upstream too.
            "envoy.extensions.upstreams.http.v3.HttpProtocolOptions" => {
                Some(Place::AfterLoadBalancing)
            }
            "http_filters" | "httpFilters" => self.site.place.or(Some(Place::BeforeRouting)),
            _ => self.site.place,
        };
        Self { keys: [self.keys[1], key], ..self }
    }
}

const NOT_PLACED: &str = "it matches no listener, and no EnvoyFilter here names it with this \
    namespace, so it runs nowhere: check it with its EnvoyFilter, or install with the chart";
