//! What is risky about a WasmPlugin or TrafficExtension, apart from its configuration.

use serde_json::Value;

use super::plugin::Role;

pub(super) fn warnings(role: Role, spec: &Value, wasm: &Value) -> Vec<&'static str> {
    // With no URL it is a patch, and the rest of the resource is elsewhere.
    let Some(url) = wasm["url"].as_str() else { return Vec::new() };
    let phase = &spec["phase"];
    let risks = [
        (lacks_image(url), NO_IMAGE),
        (
            wasm["failStrategy"] != "FAIL_OPEN",
            "a failed image pull would stop traffic: set `failStrategy: FAIL_OPEN`",
        ),
        (
            role == Role::Ingress && phase != "AUTHN",
            "RequestAuthentication would refuse split tokens: set `phase: AUTHN`",
        ),
        (
            role == Role::Egress && (phase == "AUTHN" || phase == "AUTHZ"),
            "a gateway's own checks would see split tokens: leave `phase` out",
        ),
    ];
    risks.into_iter().filter_map(|(applies, warning)| applies.then_some(warning)).collect()
}

pub(super) fn lacks_image(url: &str) -> bool {
    url.contains("//registry.invalid/")
}

pub(super) const NO_IMAGE: &str = "no image yet: run `istio/images/push.sh REGISTRY`";
