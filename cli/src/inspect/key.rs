//! One key of a key set, read as leniently as Envoy reads it.

use anyhow::{Context, Result, ensure};
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::Engine;
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey};
use p521::ecdsa::signature::Verifier;
use serde_json::{Value, json};

pub(super) struct Key {
    /// Empty if it has none.
    pub(super) id: String,
    /// A JWK, or a certificate in PEM. It is read only if chosen, so a broken key spoils no other.
    pub(super) material: Value,
}

/// A token's `alg`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Alg {
    Common(Algorithm),
    /// jsonwebtoken lacks this one.
    Es512,
}

impl Alg {
    pub(super) fn parse(name: &str) -> Option<Self> {
        if name == "ES512" { Some(Self::Es512) } else { name.parse().ok().map(Self::Common) }
    }

    /// The `kty` and `crv` of its keys, their members, and the least width of those that are numbers.
    fn key_type(self) -> (&'static str, &'static str, &'static [&'static str], Option<usize>) {
        match self {
            Self::Es512 => ("EC", "P-521", &["x", "y"], Some(66)),
            Self::Common(Algorithm::ES384) => ("EC", "P-384", &["x", "y"], Some(48)),
            Self::Common(algorithm) => match algorithm.family() {
                AlgorithmFamily::Ec => ("EC", "P-256", &["x", "y"], Some(32)),
                AlgorithmFamily::Ed => ("OKP", "Ed25519", &["x"], None),
                AlgorithmFamily::Hmac => ("oct", "", &["k"], None),
                AlgorithmFamily::Rsa => ("RSA", "", &["n", "e"], Some(0)),
            },
        }
    }
}

impl Key {
    /// An error says why this key could not have signed with `alg` at all.
    pub(super) fn signed(&self, message: &str, signature: &str, alg: Alg) -> Result<bool> {
        let key = match &self.material {
            Value::String(pem) => {
                ensure!(alg.key_type().0 == "RSA", "Envoy takes a certificate for RSA only");
                let key = DecodingKey::from_rsa_pem(pem.as_bytes()).ok();
                key.context("the certificate is damaged, or not of RSA")?
            }
            jwk => DecodingKey::from_jwk(&serde_json::from_value(tidied(jwk, alg)?)?)?,
        };
        // AWS's load balancers pad their segments.
        let (message, signature) = (message.as_bytes(), signature.trim_end_matches('='));
        match alg {
            Alg::Common(alg) => Ok(jsonwebtoken::crypto::verify(signature, message, &key, alg)?),
            Alg::Es512 => {
                let key = p521::ecdsa::VerifyingKey::from_sec1_bytes(key.try_get_as_bytes()?)
                    .ok()
                    .context("`x` and `y` are not a point of the curve")?;
                let signature = p521::ecdsa::Signature::from_slice(&BASE64URL.decode(signature)?);
                Ok(signature.is_ok_and(|signature| key.verify(message, &signature).is_ok()))
            }
        }
    }
}

/// The members that `alg` needs, spelt as RFC 7518 has it.
fn tidied(jwk: &Value, alg: Alg) -> Result<Value> {
    let text = |name: &str| jwk[name].as_str().filter(|text| !text.is_empty());
    let (kty, crv, members, width) = alg.key_type();
    ensure!(!is_for_encryption(jwk), "the key is for encryption");
    ensure!(
        text("kty").context("the key lacks `kty`")? == kty
            && text("alg").is_none_or(|name| Alg::parse(name) == Some(alg))
            && text("crv").is_none_or(|name| name == crv || crv.is_empty()),
        "the key is for another algorithm"
    );
    let missing: Vec<_> = members.iter().copied().filter(|name| jwk[name].is_null()).collect();
    let advice = if jwk["x5c"].is_null() { "" } else { ", and Envoy does not read `x5c` either" };
    ensure!(missing.is_empty(), "the key lacks `{}`{advice}", missing.join("` and `"));

    let mut tidied = json!({"kty": kty, "crv": crv});
    for name in members {
        let bytes = text(name)
            .and_then(|it| BASE64URL.decode(String::from_iter(it.split_whitespace())).ok());
        let bytes = bytes.with_context(|| format!("`{name}` is not base64url"))?;
        tidied[name] =
            BASE64URL.encode(width.map(|it| with_width(&bytes, it)).unwrap_or(bytes)).into();
    }
    Ok(tidied)
}

fn is_for_encryption(jwk: &Value) -> bool {
    let alg = jwk["alg"].as_str().unwrap_or_default();
    let operations = jwk["key_ops"].as_array().filter(|list| !list.is_empty());
    jwk["use"] == "enc"
        || ["RSA-OAEP", "RSA1_5", "ECDH-ES"].iter().any(|start| alg.starts_with(start))
        || operations.is_some_and(|list| list.iter().all(|op| op != "verify" && op != "sign"))
}

/// Issuers put a zero byte before a number, or leave out those that it starts with.
fn with_width(number: &[u8], width: usize) -> Vec<u8> {
    let digits = &number[number.iter().take_while(|&&byte| byte == 0).count()..];
    [&vec![0; width.saturating_sub(digits.len())], digits].concat()
}

const BASE64URL: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::URL_SAFE,
    GeneralPurposeConfig::new()
        .with_encode_padding(false)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);
