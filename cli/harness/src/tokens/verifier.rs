use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use http::HeaderMap;
use http::header::AUTHORIZATION;
use jsonwebtoken::DecodingKey;
use jsonwebtoken::jwk::JwkSet;
use serde_json::Value;

/// Checks signatures, and nothing else, choosing the key by `kid`.
#[derive(Clone)]
pub struct Verifier {
    keys: Arc<HashMap<Option<String>, DecodingKey>>,
}

impl Verifier {
    /// Takes a key set, such as [`Issuer::jwks`](super::Issuer::jwks) gives.
    pub fn new(jwks: &Value) -> Result<Self> {
        let jwks: JwkSet = serde_json::from_value(jwks.clone()).context("not a JWKS")?;
        let mut keys = HashMap::new();
        for jwk in &jwks.keys {
            keys.insert(jwk.common.key_id.clone(), DecodingKey::from_jwk(jwk)?);
        }
        Ok(Self { keys: Arc::new(keys) })
    }

    /// Succeeds if one of the keys signed the token.
    pub fn verify(&self, token: &str) -> Result<()> {
        let header = jsonwebtoken::decode_header(token)?;
        let key = self.keys.get(&header.kid).context("no key has the token's id")?;
        let (signed, signature) = token.rsplit_once('.').context("the token has no signature")?;
        let valid = jsonwebtoken::crypto::verify(signature, signed.as_bytes(), key, header.alg)?;
        ensure!(valid, "the signature is wrong");
        Ok(())
    }

    pub(crate) fn verify_bearer(&self, headers: &HeaderMap) -> Result<()> {
        let credential = headers.get(AUTHORIZATION).context("no authorization header")?;
        self.verify(credential.to_str()?.strip_prefix("Bearer ").context("no bearer token")?)
    }
}
