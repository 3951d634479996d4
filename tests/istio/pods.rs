//! The two pods of a hop, as far as Istio's resources and its bootstrap depend on them.

use std::process::Command;

use anyhow::Result;
use jwt_split_harness::{Codec, Hop};
use jwt_split_tests::{envoys, istio, peer_metadata};
use serde_json::{Value, json};

use crate::tools::{run, text};

#[derive(Clone, Debug)]
pub(crate) struct Pods {
    /// The EnvoyFilter context of the caller's listener.
    pub(crate) caller: &'static str,
    /// The `x` of Istio 1.x.
    pub(crate) istio: u32,
    /// Whether the caller's image has the native module, and whether the server's has.
    pub(crate) native: [bool; 2],
}

impl Default for Pods {
    fn default() -> Self {
        Self { caller: "SIDECAR_OUTBOUND", istio: 31, native: [false; 2] }
    }
}

impl Pods {
    /// The same, with the native image at both ends.
    pub(crate) fn natively(self) -> Self {
        Self { native: [true; 2], ..self }
    }

    pub(crate) fn behind_a_gateway() -> Self {
        Self { caller: "GATEWAY", ..Self::default() }
    }

    /// The Envoys of this Istio, with its routes and metadata exchange, and no other filter.
    pub(crate) fn bare_hop(&self) -> Result<Hop> {
        let codec = if self.istio == 28 { Codec::Oghttp2 } else { Codec::Nghttp2 };
        let options = envoys::pinned(envoy_of(self.istio), codec)?;
        let mut hop = peer_metadata::exchange(Hop::plain()).with_options(&options);
        let caller = &mut hop.egress;
        caller.routes()[0]["route"]["retry_policy"] = istio::default_retry_policy();
        caller.manager()["route_config"]["virtual_hosts"][0]["include_request_attempt_count"] =
            true.into();
        // A filter that took this for the cluster's name would match no destination.
        caller.cluster()["alt_stat_name"] = format!("{};", istio::cluster("cart")).into();
        Ok(hop)
    }

    /// Whether a resource is for the caller, at `side` 0, or for the server. Neither is a waypoint.
    pub(crate) fn is_selected_by(&self, side: usize, resource: &Value) -> bool {
        let (spec, is_sidecar) = (&resource["spec"], self.context(side) != "GATEWAY");
        let mut labels = [json!({"jwt-split-sampler": "on"}), json!({"app": "cart"})][side].clone();
        labels["security.istio.io/tlsMode"] = is_sidecar.then_some("istio").into();
        let selectors = [&spec["selector"]["matchLabels"], &spec["workloadSelector"]["labels"]];
        spec["targetRefs"].is_null() && selectors.iter().all(|it| includes(&labels, it))
    }

    /// The same for a patch with this `match`.
    pub(crate) fn is_matched_by(&self, side: usize, selector: &Value) -> bool {
        let is_version = |pattern| {
            let grep = format!("echo 1.{}.0 | grep -E \"$0\"", self.istio);
            run(Command::new("sh").args(["-c", &grep, pattern])).is_ok()
        };
        let metadata =
            json!({"NAMESPACE": "shop", "JWT_SPLIT": self.native[side].then_some("native")});
        selector["context"].as_str().is_none_or(|context| context == self.context(side))
            // Only HBONE's listeners are matched by name, and these pods have none.
            && selector["listener"]["name"].is_null()
            && includes(&metadata, &selector["proxy"]["metadata"])
            && selector["proxy"]["proxyVersion"].as_str().is_none_or(is_version)
    }

    fn context(&self, side: usize) -> &str {
        [self.caller, "SIDECAR_INBOUND"][side]
    }
}

fn includes(all: &Value, wanted: &Value) -> bool {
    wanted.as_object().into_iter().flatten().all(|(key, value)| all[key] == *value)
}

/// The name of the HTTP filter that istiod makes of a WasmPlugin or a TrafficExtension.
pub(crate) fn filter_name(plugin: &Value) -> String {
    let suffix = if plugin["kind"] == "WasmPlugin" { "~istio-translated-wasmplugin" } else { "" };
    let [namespace, name] = ["namespace", "name"].map(|key| text(&plugin["metadata"][key]));
    format!("extensions.istio.io/trafficextension/{namespace}.{name}{suffix}")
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
