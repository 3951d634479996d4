//! The two pods of a hop, as far as Istio's resources and its bootstrap depend on them.

use std::process::Command;

use anyhow::Result;
use jwt_split_harness::{Codec, Hop, Sidecar};
use jwt_split_tests::{envoys, istio};
use serde_json::{Value, json};

use crate::tools::{run, text, yaml_documents};

#[derive(Clone, Debug)]
pub(crate) struct Pods {
    /// The EnvoyFilter context of the caller's listener.
    pub(crate) caller: &'static str,
    /// The `x` of Istio 1.x.
    pub(crate) istio: u32,
    /// `None` is taken to match every selector.
    pub(crate) labels: Option<Value>,
    pub(crate) annotations: Value,
}

impl Default for Pods {
    fn default() -> Self {
        Self { caller: "SIDECAR_OUTBOUND", istio: 31, labels: None, annotations: Value::Null }
    }
}

impl Pods {
    /// Pods that are made from this template.
    pub(crate) fn like(template: &Value) -> Self {
        let [labels, annotations] =
            ["labels", "annotations"].map(|key| template["metadata"][key].clone());
        Self { labels: Some(labels), annotations, ..Self::default() }
    }

    /// The Envoys of this Istio, with its routes and metadata exchange, and no other filter.
    pub(crate) fn bare_hop(&self) -> Result<Hop> {
        let codec = if self.istio == 28 { Codec::Oghttp2 } else { Codec::Nghttp2 };
        let options = envoys::pinned(envoy_of(self.istio), codec)?;
        let mut hop = Hop::plain().with_peer_metadata().with_options(&options);
        let caller = &mut hop.egress;
        caller.routes()[0]["route"]["retry_policy"] = istio::default_retry_policy();
        caller.manager()["route_config"]["virtual_hosts"][0]["include_request_attempt_count"] =
            true.into();
        // A filter that took this for the cluster's name would match no destination.
        caller.cluster()["alt_stat_name"] = format!("{};", istio::cluster("cart")).into();
        Ok(hop)
    }

    pub(crate) fn are_selected_by(&self, resource: &Value) -> bool {
        let Some(labels) = &self.labels else { return true };
        let spec = &resource["spec"];
        [&spec["selector"]["matchLabels"], &spec["workloadSelector"]["labels"]]
            .into_iter()
            .filter_map(Value::as_object)
            .flatten()
            .all(|(name, value)| labels[name] == *value)
    }

    /// Whether a patch with this `match` is for these pods.
    pub(crate) fn are_matched_by(&self, selector: &Value) -> bool {
        let context = selector["context"].as_str();
        let is_version = |pattern| {
            let grep = format!("echo 1.{}.0 | grep -E \"$0\"", self.istio);
            run(Command::new("sh").args(["-c", &grep, pattern])).is_ok()
        };
        let is_our_metadata = |metadata: &Value| *metadata == json!({"NAMESPACE": "shop"});
        context.is_none_or(|context| [self.caller, "SIDECAR_INBOUND"].contains(&context))
            // Only HBONE's listeners are matched by name, and these pods have none.
            && selector["listener"]["name"].is_null()
            && selector["proxy"].get("metadata").is_none_or(is_our_metadata)
            && selector["proxy"]["proxyVersion"].as_str().is_none_or(is_version)
    }

    /// The name of the HTTP filter that istiod makes of a WasmPlugin or a TrafficExtension.
    pub(crate) fn filter_name(&self, plugin: &Value) -> String {
        let (kind, suffix) = match (text(&plugin["kind"]), self.istio) {
            ("WasmPlugin", ..30) => ("wasmplugin", ""),
            ("WasmPlugin", _) => ("trafficextension", "~istio-translated-wasmplugin"),
            _ => ("trafficextension", ""),
        };
        let [namespace, name] = ["namespace", "name"].map(|key| text(&plugin["metadata"][key]));
        format!("extensions.istio.io/{kind}/{namespace}.{name}{suffix}")
    }

    /// Adds what istio-agent writes in the bootstrap about stats and runtime flags.
    pub(crate) fn bootstrap(&self, sidecar: &mut Sidecar) -> Result<()> {
        let config = yaml_documents(text(&self.annotations["proxy.istio.io/config"]))?;
        let flags: Value = (config.iter())
            .filter_map(|config| config["runtimeValues"].as_object())
            .flatten()
            .map(|(flag, value)| (flag, value == "true"))
            .collect();

        let bootstrap = &mut sidecar.bootstrap;
        bootstrap["node"] = json!({"id": "sidecar", "cluster": "shop"});
        bootstrap["stats_config"]["stats_matcher"]["inclusion_list"]["patterns"] = exported_stats();
        bootstrap["layered_runtime"]["layers"] = json!([{"name": "global", "static_layer": flags}]);
        Ok(())
    }
}

/// The pinned Envoy that is nearest to that of Istio 1.`istio`.
pub(crate) fn envoy_of(istio: u32) -> &'static str {
    match istio {
        ..=28 => "1.36.4",
        29..=31 => "1.39.3",
        _ => "1.40.2",
    }
}

/// The stats that a proxy keeps, as Envoy's matchers.
pub(crate) fn exported_stats() -> Value {
    let matchers = |kind: &str, texts: &str| -> Vec<Value> {
        texts.split(' ').map(|text| json!({kind: text})).collect()
    };
    let all = [
        matchers(
            "prefix",
            "reporter= cluster_manager listener_manager server cluster.xds-grpc wasm",
        ),
        matchers("suffix", "rbac.allowed rbac.denied shadow_allowed shadow_denied"),
        vec![json!({"safe_regex": {"regex": r"vhost\..*\.route\..*"}})],
        matchers("prefix", "component istio"),
    ];
    all.concat().into()
}

/// The volume that the injector adds to the sidecar of a pod with this template, and its mount.
pub(crate) fn injected_volume(template: &Value) -> Result<(Value, Value)> {
    let annotation = |name: &str| -> Result<Value> {
        let json = text(&template["metadata"]["annotations"][format!("sidecar.istio.io/{name}")]);
        Ok(serde_json::from_str::<Value>(json)?["jwt-split"].take())
    };
    Ok((annotation("userVolume")?, annotation("userVolumeMount")?))
}
