//! The Kubernetes resources that can bear on the filters, and the mesh's settings.

use std::collections::BTreeMap;

use serde_json::Value;

use super::json::{Json, field, list, text};

/// Each part has the label by which messages call it.
#[derive(Default)]
pub(super) struct Mesh {
    resources: BTreeMap<&'static str, Vec<(String, Json)>>,
    pub(super) settings: Vec<(String, Json)>,
}

impl Mesh {
    /// Keeps `value` if it is of such a kind, and tells whether it is.
    pub(super) fn add(&mut self, label: &str, value: Json) -> bool {
        let kind = text(&value["kind"]);
        let is_kept = KINDS.contains(&kind);
        if is_kept {
            self.resources.entry(kind).or_default().push((label.into(), value));
        }
        is_kept
    }

    pub(super) fn len(&self) -> usize {
        self.resources.values().map(Vec::len).sum::<usize>() + self.settings.len()
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (&str, Json)> {
        self.resources.keys().flat_map(|kind| self.of_kind(kind))
    }

    pub(super) fn of_kind(&self, kind: &str) -> impl Iterator<Item = (&str, Json)> + use<'_> {
        let resources = self.resources.get(kind).into_iter().flatten();
        resources.map(|(label, resource)| (&**label, *resource))
    }

    pub(super) fn root_namespace(&self) -> &'static str {
        let stated = self.settings.iter().find_map(|&(_, it)| field(it, "root_namespace").as_str());
        stated.unwrap_or("istio-system")
    }
}

/// The Istio proxy of a pod, or of a workload's template.
pub(super) struct Proxy<'a> {
    image: &'a str,
    pub(super) arguments: Vec<&'a str>,
}

impl<'a> Proxy<'a> {
    pub(super) fn of(pod: &'a Value) -> Option<Self> {
        let containers = ["containers", "initContainers"].map(|key| list(&pod["spec"][key]));
        let proxy = containers.into_iter().flatten().find(|it| it["name"] == "istio-proxy")?;
        let arguments = list(&proxy["args"]).iter().map(text).collect();
        Some(Self { image: text(&proxy["image"]), arguments })
    }

    /// Whether its image is named as `push.sh` names the native image.
    pub(super) fn is_native(&self) -> bool {
        self.image.rsplit('/').next().is_some_and(|name| name.contains("jwt-split"))
    }

    /// The minor and patch version of Istio 1, if the image's tag tells.
    pub(super) fn version(&self) -> Option<(u32, u32)> {
        let mut numbers = self.image.split('@').next()?.rsplit_once(":1.")?.1.split(['.', '-']);
        Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().unwrap_or(0)))
    }
}

const KINDS: &[&str] = &[
    "WasmPlugin",
    "TrafficExtension",
    "EnvoyFilter",
    "VirtualService",
    "DestinationRule",
    "ServiceEntry",
    "RequestAuthentication",
    "AuthorizationPolicy",
    "Gateway",
    "HTTPRoute",
    "GRPCRoute",
    "XBackendTrafficPolicy",
    "EnvoyExtensionPolicy",
    "EnvoyProxy",
    "Namespace",
    "Service",
    "Pod",
    "Deployment",
    "StatefulSet",
    "DaemonSet",
];
