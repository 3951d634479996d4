//! Reads the key sets that Envoy's `jwt_authn` takes: a JWKS, or a map from key ids to certificates.

use std::path::Path;

use anyhow::Context;
use serde::Deserialize;
use serde_json::Value;

use super::key::Key;
use crate::failure::{Exit, OrExit, Result};
use crate::input;

pub(super) fn read(path: &Path) -> Result<Vec<Key>> {
    let not_a_key_set = || {
        format!(
            "{} is not a JWKS, nor a map of key ids to PEM certificates; save the JSON that the \
             issuer's jwks_uri serves",
            input::name(path)
        )
    };
    // What `curl -i` or a Markdown fence puts around the JSON does no harm.
    let text = input::text(path)?;
    let json = &text[text.find('{').unwrap_or(0)..];
    let json = Value::deserialize(&mut serde_json::Deserializer::from_str(json));
    let json = json.with_context(not_a_key_set).or_exit(Exit::Input)?;
    let keys = match &json["keys"] {
        Value::Array(keys) => Some(keys.iter().filter(|key| key.is_object()).map(jwk).collect()),
        _ if json["kty"].is_string() => Some(vec![jwk(&json)]),
        _ => certificates(&json),
    };
    keys.ok_or_else(|| Exit::Input.because(not_a_key_set()))
}

fn jwk(key: &Value) -> Key {
    let id = key["kid"].as_str().unwrap_or_default().to_owned();
    Key { id, material: key.clone() }
}

fn certificates(json: &Value) -> Option<Vec<Key>> {
    let key = |(id, pem): (&String, &Value)| {
        let is_certificate = pem.as_str()?.contains("-----BEGIN CERTIFICATE-----");
        is_certificate.then(|| Key { id: id.clone(), material: pem.clone() })
    };
    json.as_object().filter(|map| !map.is_empty())?.iter().map(key).collect()
}
