//! Tokens, requests and configurations that many tests start from.

use std::path::Path;

use anyhow::Result;
use http::HeaderMap;
use http_body_util::BodyExt;
use jwt_split_core::packed::pack;
use jwt_split_core::{Dictionary, Trainer};
use jwt_split_harness::{
    Algorithm, Body, ECHO_PATH, Issuer, Protocol, Reply, Request, Status, workload,
};
use serde_json::{Value, json};
use tonic::Code;

/// Every way to make a request.
pub const PROTOCOLS: [Protocol; 3] = [Protocol::Grpc, Protocol::Http1, Protocol::Http2];

/// An issuer whose tokens are cheap to sign and verify, and the tokens of its first users.
pub fn users(count: u64) -> Result<(Issuer, Vec<String>)> {
    let issuer = Issuer::new(Algorithm::HS256)?;
    let tokens = workload::tokens(&issuer, 0..count)?;
    Ok((issuer, tokens))
}

/// One user's token.
pub fn token() -> Result<String> {
    Ok(users(1)?.1.remove(0))
}

/// A request whose reply lists the headers that the application received.
pub fn echo(protocol: Protocol, token: &str) -> Result<Request> {
    Request::new(protocol, ECHO_PATH).bearer(token)
}

/// The request with all these headers added.
pub fn with_headers(
    request: Request,
    headers: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[u8]>)>,
) -> Result<Request> {
    headers
        .into_iter()
        .try_fold(request, |request, (name, value)| request.header(name.as_ref(), value))
}

/// The line that `jwt-split train` would print for these tokens.
pub fn train(tokens: &[String]) -> Result<String> {
    let mut trainer = Trainer::new();
    for token in tokens {
        trainer.add(token.as_bytes())?;
    }
    Ok(trainer.train()?.to_string())
}

/// The credential in the inline form, packed with this dictionary or else the built-in one.
pub fn packed(token: &str, dictionary: Option<&str>) -> Result<String> {
    let dictionary = dictionary.map_or_else(|| Ok(Dictionary::built_in()), str::parse)?;
    Ok(format!("Bearer {}", String::from_utf8(pack(token.as_bytes(), &dictionary)?)?))
}

/// The name of one of the filters' counters, such as `egress_rewritten_inline`.
pub fn counter(name: &str) -> String {
    format!("wasmcustom.jwt_split_{name}_total")
}

/// The configuration with every destination covered, unless it says otherwise.
pub fn covered(mut config: Value) -> Value {
    if config["covered_destinations"].is_null() {
        config["covered_destinations"] = json!(["*"]);
    }
    config
}

/// A configuration for each form, used once it is negotiated.
pub fn negotiated_forms() -> [Value; 4] {
    [
        json!({"index": "never"}),
        json!({"index": "always"}),
        json!({"format": "parts"}),
        json!({"references": true}),
    ]
}

/// A configuration for each form, compressing from the first request. The second is inline
/// until answers have shown that names are understood.
pub fn unnegotiated_forms() -> [Value; 3] {
    [
        json!({"negotiate": false, "index": "never"}),
        json!({"negotiate": false, "index": "always"}),
        json!({"negotiate": false, "format": "parts"}),
    ]
}

/// Headers without those that differ between any two requests.
pub fn comparable(mut headers: HeaderMap) -> HeaderMap {
    for varying in ["date", "x-envoy-upstream-service-time", "x-request-id", crate::witness::HEADER]
    {
        headers.remove(varying);
    }
    headers
}

/// A gRPC response that starts well, and ends in UNAUTHENTICATED.
pub fn refusal_in_trailers() -> http::Response<Body> {
    let (head, ()) = tonic::Status::unauthenticated("bad token").into_http().into_parts();
    let mut response = http::Response::new(Body::new(
        Body::empty().with_trailers(async { Some(Ok(head.headers)) }),
    ));
    response
        .headers_mut()
        .insert("content-type", http::HeaderValue::from_static("application/grpc"));
    response
}

/// Whether the reply is a filter's, and asks for a retry.
pub fn is_retryable(reply: &Reply) -> bool {
    matches!(
        reply.status,
        Status::Http(421 | 503) | Status::Grpc(Code::Cancelled | Code::Unavailable)
    ) && reply.headers.contains_key("x-jwt-split-error")
}

/// Whether the reply is 401 or UNAUTHENTICATED.
pub fn is_unauthenticated(reply: &Reply) -> bool {
    matches!(reply.status, Status::Http(401) | Status::Grpc(Code::Unauthenticated))
}

/// Another Wasm module, loaded as the egress filter is. `module` is an absolute path.
pub fn wasm_filter(name: &str, module: &Path, config: &Value) -> Value {
    let mut filter = jwt_split_harness::filter::egress(config);
    filter["name"] = name.into();
    let plugin = &mut filter["typed_config"]["config"];
    plugin["name"] = name.into();
    plugin["vm_config"]["code"]["local"]["filename"] = module.to_string_lossy().into();
    filter
}
