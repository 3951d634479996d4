//! Finds jwt-split's plugins in Kubernetes resources, Envoy configurations and bare files.

use std::path::Path;

use serde_json::Value;

use super::plugin::{Plugin, Role, identify, mentions_us};
use super::value::{field, list, text};
use super::{bare, documents, envoy, gateway, placement, retries};
use crate::input;
use crate::place::Place;

#[derive(Default)]
pub(super) struct Found {
    plugins: Vec<Plugin>,
    /// Entries of filter chains that get their configuration by discovery, perhaps in another file.
    slots: Vec<(String, Place)>,
    /// How Envoy Gateway is told to reorder its filters.
    filter_moves: Vec<Value>,
}

/// What encloses a value.
#[derive(Clone, Copy)]
struct Context<'a> {
    label: &'a str,
    place: Option<Place>,
    /// The name of the filter or extension.
    entry: &'a str,
    /// The connection manager's `route_config`.
    routes: &'a Value,
}

impl Found {
    /// Whether the document has a plugin.
    pub(super) fn add(&mut self, file: &Path, document: &Value) -> bool {
        let role = Role::named_by(&file.to_string_lossy());
        self.add_enclosed(&input::name(file), document)
            || self.add_bare(&input::name(file), role, document)
    }

    pub(super) fn into_plugins(mut self) -> Vec<Plugin> {
        for plugin in self.plugins.iter_mut().filter(|plugin| plugin.places.is_empty()) {
            let slots = self.slots.iter().filter(|(name, _)| *name == plugin.entry);
            plugin.places.extend(slots.map(|&(_, place)| place));
        }
        for plugin in &mut self.plugins {
            plugin.warnings.extend(gateway::order_warning(plugin, &self.filter_moves));
        }
        self.plugins
    }

    fn add_enclosed(&mut self, label: &str, document: &Value) -> bool {
        let before = self.plugins.len();
        self.search(document, Context { label, place: None, entry: "", routes: &Value::Null });
        self.plugins.len() > before
    }

    fn add_bare(&mut self, label: &str, role: Option<Role>, document: &Value) -> bool {
        let is_bare = bare::is_configuration(document);
        if is_bare {
            self.plugins.push(Plugin::parse(label.to_owned(), role, &document.to_string()));
        }
        is_bare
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
        let context = Context { label, ..outer }.inside(value);

        let spec = &value["spec"];
        match text(&value["kind"]) {
            "ConfigMap" => return self.add_config_map(label, name, &value["data"]),
            "EnvoyExtensionPolicy" => return self.plugins.extend(gateway::plugins(label, value)),
            "EnvoyProxy" => self.filter_moves.extend_from_slice(list(&spec["filterOrder"])),
            _ => {}
        }
        let wasm = spec.get("wasm").unwrap_or(spec);
        // The second test finds one whose kind is misspelt.
        let is_istio_plugin = matches!(text(&value["kind"]), "WasmPlugin" | "TrafficExtension")
            || wasm.get("pluginConfig").is_some();
        if is_istio_plugin && spec.get("lua").is_none() {
            return self.plugins.extend(in_istio(label, name, spec, wasm));
        }
        if let Some(mut plugin) = envoy::plugin(label, context.entry, value) {
            plugin.places.extend(context.place);
            plugin.warnings.extend(retries::warning(&plugin, context.routes));
            return self.plugins.push(plugin);
        }
        if field(value, "config_discovery").is_object() {
            self.slots.extend(context.place.map(|place| (text(&value["name"]).to_owned(), place)));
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
        if let routes @ Value::Object(_) = field(value, "route_config") {
            self.routes = routes;
        }
        if value["applyTo"] == "HTTP_FILTER" {
            self.place = Some(Place::AheadOfRouter);
        }
        self
    }

    fn under(self, key: &str) -> Self {
        let place = match key {
            "upstream_http_filters" | "upstreamHttpFilters" => Some(Place::Upstream),
            // A cluster's own `http_filters` run upstream too.
            "envoy.extensions.upstreams.http.v3.HttpProtocolOptions" => Some(Place::Upstream),
            "http_filters" | "httpFilters" => self.place.or(Some(Place::AheadOfRouter)),
            _ => self.place,
        };
        Self { place, ..self }
    }
}

/// `wasm` is the part of `spec` that names the module.
fn in_istio(label: &str, name: &str, spec: &Value, wasm: &Value) -> Option<Plugin> {
    let role = identify(name, text(&wasm["url"]), &wasm["pluginConfig"])?;
    let mut plugin = Plugin::parse(label.to_owned(), role, &wasm["pluginConfig"].to_string());
    plugin.places.push(Place::AheadOfRouter);
    let warnings = role.into_iter().flat_map(|role| placement::warnings(role, spec, wasm));
    plugin.warnings.extend(warnings.map(String::from));
    Some(plugin)
}
