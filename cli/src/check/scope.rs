//! Which hosts an install has to do with.

use jwt_split_core::{Config, Side};
use serde_json::{Value, json};

use super::json::text;
use super::mesh::{Mesh, Proxy};
use super::plugin::Plugin;
use super::reach::Reach;

pub(super) struct Scope<'a> {
    plugins: &'a [Plugin],
    pub(super) root_namespace: &'a str,
    /// What follows a Service's namespace in its host.
    suffix: &'a str,
}

impl<'a> Scope<'a> {
    /// The cluster's domain is what a pod's proxy is told, or else what `destinations` assumes.
    pub(super) fn new(plugins: &'a [Plugin], mesh: &Mesh) -> Self {
        let proxies = mesh.of_kind("Pod").filter_map(|(_, pod)| Proxy::of(pod));
        let configs =
            plugins.iter().filter(|it| it.side == Some(Side::Egress)).flat_map(|it| &it.config);
        let patterns = configs.flat_map(|config| &config.destinations).map(String::as_str);
        let told = proxies.flat_map(|proxy| proxy.arguments).filter(|it| it.starts_with('$'));
        let mut suffixes = told.chain(patterns).filter_map(|it| Some(&it[it.find(".svc.")?..]));
        let suffix = suffixes.find(|it| !it.contains('*')).unwrap_or(".svc.cluster.local");
        Self { plugins, root_namespace: mesh.root_namespace(), suffix }
    }

    /// Those that are, or may be, egress filters.
    pub(super) fn egresses(&self) -> impl Iterator<Item = (&'a Plugin, &'a Config)> + use<'a> {
        let plugins = self.plugins.iter().filter(|plugin| plugin.side != Some(Side::Ingress));
        plugins.filter_map(|plugin| Some((plugin, plugin.config.as_ref().ok()?)))
    }

    /// A name with no dot is a Service, in the namespace of `reference` or else of `resource`.
    pub(super) fn host(&self, name: &str, reference: &Value, resource: &Value) -> String {
        let namespace = reference.get("namespace").or(resource["metadata"].get("namespace"));
        match name == "*" || name.contains(['.', ':']) {
            true => name.to_owned(),
            false => self.in_namespace(name, namespace.map_or("default", text)),
        }
    }

    pub(super) fn in_namespace(&self, name: &str, namespace: &str) -> String {
        format!("{name}.{namespace}{}", self.suffix)
    }

    /// Whether an ingress filter is installed for that proxy. True if Istio installs none.
    pub(super) fn has_ingress(&self, proxy: Reach<'_>) -> bool {
        let plugins = self.plugins.iter().filter(|plugin| plugin.side == Some(Side::Ingress));
        let mut reaches = plugins.flat_map(|it| &it.sites).filter_map(|site| site.reach).peekable();
        reaches.peek().is_none() || reaches.any(|reach| reach.overlaps(proxy, self.root_namespace))
    }

    /// False if `host` is in a namespace that no ingress filter is installed for.
    pub(super) fn may_restore(&self, host: &str) -> bool {
        let namespace = host.strip_suffix(self.suffix).and_then(|it| it.split_once('.'));
        namespace.is_none_or(|(_, namespace)| {
            let resource = &json!({"metadata": {"namespace": namespace}});
            let conditions = &json!({"proxy": {"metadata": {"NAMESPACE": namespace}}});
            namespace == "*" || self.has_ingress(Reach { resource, conditions })
        })
    }
}

/// The hosts that a `destination` stands for: itself, and where its leading `*` meets a pattern.
pub(super) fn examples(destination: &str, config: &Config) -> Vec<String> {
    let mut examples = vec![destination.to_owned()];
    if let Some(suffix) = destination.strip_prefix('*') {
        for pattern in &config.destinations {
            let ends = pattern.match_indices('.').map(|(at, _)| at).chain([pattern.len()]);
            examples.extend(ends.map(|end| format!("{}{suffix}", &pattern[..end])));
        }
    }
    examples
}
