//! Checks a token's signature against a key set. Expiry and audience are not looked at.

use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, DecodingKey};
use serde::Deserialize;
use serde_json::Value;

use crate::failure::{Exit, OrExit, Result};
use crate::jwt::Jwt;
use crate::{input, output};

/// The keys stay JSON until one is chosen, so that a key of an unknown kind spoils no other.
pub(super) struct KeySet(Vec<Value>);

impl KeySet {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let not_a_key_set = || {
            let name = input::name(path);
            format!("{name} is not a JWKS; save the JSON that the issuer's jwks_uri serves")
        };
        // What `curl -i` or a Markdown fence puts around the JSON does no harm.
        let text = input::text(path)?;
        let json = &text[text.find('{').unwrap_or(0)..];
        let json = Value::deserialize(&mut serde_json::Deserializer::from_str(json));
        let json = json.with_context(not_a_key_set).or_exit(Exit::Input)?;
        match &json["keys"] {
            Value::Array(keys) => Ok(Self(keys.clone())),
            _ if json["kty"].is_string() => Ok(Self(vec![json])),
            _ => Err(Exit::Input.because(not_a_key_set())),
        }
    }

    /// Says which key signed `jwt`, or why none did.
    pub(super) fn verify(&self, jwt: &Jwt<'_>) -> anyhow::Result<String> {
        ensure!(!jwt.signature.is_empty(), "the token has no signature");
        let alg = jwt.header.string("alg").unwrap_or_default();
        let shown = |text: &str| output::printable(text.as_bytes());
        let Ok(algorithm) = alg.parse::<Algorithm>() else {
            bail!("cannot verify the algorithm \"{}\"", shown(&alg));
        };

        let kid = jwt.header.string("kid");
        let name = match &kid {
            Some(kid) => format!("key \"{}\"", shown(kid)),
            None => "any key".to_owned(),
        };
        let mut error = anyhow!("the key set lacks {name}; is it this issuer's, and current?");
        for key in self.0.iter().filter(|key| kid.as_ref().is_none_or(|kid| key["kid"] == **kid)) {
            error = match is_signed_by(jwt, key, algorithm) {
                Ok(true) => {
                    let kid = key["kid"].as_str().unwrap_or_default();
                    return Ok(format!("valid ({alg}, key \"{}\")", shown(kid)));
                }
                Ok(false) => anyhow!("the signature does not match {name}"),
                Err(error) => error.context(format!("cannot verify {alg} with {name}")),
            };
        }
        Err(error)
    }
}

fn is_signed_by(jwt: &Jwt<'_>, key: &Value, algorithm: Algorithm) -> anyhow::Result<bool> {
    let meant_for = key["alg"].as_str().and_then(|alg| alg.parse::<Algorithm>().ok());
    let key = DecodingKey::from_jwk(&serde_json::from_value::<Jwk>(key.clone())?)?;
    ensure!(
        key.family() == algorithm.family() && meant_for.is_none_or(|alg| alg == algorithm),
        "the key is for another algorithm"
    );
    let signed = &jwt.text[..jwt.text.len() - jwt.signature.len() - 1];
    // AWS's load balancers pad their segments.
    let signature = jwt.signature.trim_end_matches('=');
    Ok(jsonwebtoken::crypto::verify(signature, signed.as_bytes(), &key, algorithm)?)
}
