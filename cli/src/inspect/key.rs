//! One key of a key set, read as leniently as Envoy reads it.

use anyhow::{Context, Result, bail, ensure};
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::{BASE64_STANDARD, Engine};
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey};
use p521::ecdsa::signature::Verifier;
use serde_json::Value;
use spki::der::{AnyRef, Decode};
use spki::{ObjectIdentifier, SubjectPublicKeyInfoRef};

pub(super) struct Key {
    /// Empty if it has none.
    pub(super) id: String,
    pub(super) material: Material,
}

/// It stays text until the key is chosen, so that a broken key spoils no other.
pub(super) enum Material {
    Jwk(Value),
    /// In base64.
    Certificate(String),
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

    /// The `kty` of its keys, and their `crv` with the bytes of a coordinate.
    fn key_type(self) -> (&'static str, Option<(&'static str, usize)>) {
        match self {
            Self::Es512 => ("EC", Some(("P-521", 66))),
            Self::Common(Algorithm::ES384) => ("EC", Some(("P-384", 48))),
            Self::Common(algorithm) => match algorithm.family() {
                AlgorithmFamily::Ec => ("EC", Some(("P-256", 32))),
                AlgorithmFamily::Ed => ("OKP", Some(("Ed25519", 32))),
                AlgorithmFamily::Hmac => ("oct", None),
                AlgorithmFamily::Rsa => ("RSA", None),
            },
        }
    }
}

impl Key {
    /// An error says why this key could not have signed with `alg` at all.
    pub(super) fn signed(&self, message: &str, signature: &str, alg: Alg) -> Result<bool> {
        let key = match &self.material {
            Material::Jwk(jwk) => from_jwk(jwk, alg)?,
            Material::Certificate(base64) => {
                ensure!(alg.key_type().0 == "RSA", "Envoy takes a certificate for RSA only");
                from_certificate(base64).context("the certificate is damaged, or not of RSA")?
            }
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

fn from_jwk(jwk: &Value, alg: Alg) -> Result<DecodingKey> {
    let text = |name: &str| jwk[name].as_str().filter(|text| !text.is_empty());
    ensure!(!is_for_encryption(jwk), "the key is for encryption");
    let (kty, curve) = alg.key_type();
    ensure!(
        text("kty").context("the key lacks `kty`")? == kty
            && text("alg").is_none_or(|name| Alg::parse(name) == Some(alg))
            && text("crv").zip(curve).is_none_or(|(name, (expected, _))| name == expected),
        "the key is for another algorithm"
    );
    Ok(match (kty, curve) {
        ("EC", Some((_, width))) => {
            let [x, y] = members(jwk, ["x", "y"])?.map(|number| with_width(&number, width));
            DecodingKey::from_ec_der(&[&[UNCOMPRESSED][..], &x, &y].concat())
        }
        ("OKP", Some((_, width))) => {
            let [x] = members(jwk, ["x"])?;
            ensure!(x.len() == width, "`x` is not {width} bytes long");
            DecodingKey::from_ed_der(&x)
        }
        ("RSA", _) => {
            let [n, e] = members(jwk, ["n", "e"])?.map(|number| with_width(&number, 0));
            DecodingKey::from_rsa_raw_components(&n, &e)
        }
        _ => DecodingKey::from_secret(&members(jwk, ["k"])?[0])?,
    })
}

fn is_for_encryption(jwk: &Value) -> bool {
    let alg = jwk["alg"].as_str().unwrap_or_default();
    let operations = jwk["key_ops"].as_array().filter(|list| !list.is_empty());
    jwk["use"] == "enc"
        || ["RSA-OAEP", "RSA1_5", "ECDH-ES"].iter().any(|start| alg.starts_with(start))
        || operations.is_some_and(|list| list.iter().all(|op| op != "verify" && op != "sign"))
}

fn members<const N: usize>(jwk: &Value, names: [&str; N]) -> Result<[Vec<u8>; N]> {
    let missing: Vec<_> = names.into_iter().filter(|name| jwk[name].is_null()).collect();
    if !missing.is_empty() {
        let advice =
            if jwk["x5c"].is_null() { "" } else { ", and Envoy does not read `x5c` either" };
        bail!("the key lacks `{}`{advice}", missing.join("` and `"));
    }
    let mut values = names.map(|_| Vec::new());
    for (name, value) in names.into_iter().zip(&mut values) {
        let text = jwk[name].as_str().map(|text| text.split_whitespace().collect::<String>());
        let bytes = text.and_then(|text| BASE64URL.decode(text).ok());
        *value = bytes.with_context(|| format!("`{name}` is not base64url"))?;
    }
    Ok(values)
}

/// Issuers put a zero byte before a number, or leave out those that it starts with.
fn with_width(number: &[u8], width: usize) -> Vec<u8> {
    let digits = &number[number.iter().take_while(|&&byte| byte == 0).count()..];
    [&vec![0; width.saturating_sub(digits.len())], digits].concat()
}

/// Like Envoy, looks at nothing but the public key.
fn from_certificate(base64: &str) -> Option<DecodingKey> {
    let der = BASE64_STANDARD.decode(base64).ok()?;
    let fields: Vec<AnyRef<'_>> =
        Vec::<AnyRef<'_>>::from_der(&der).ok()?.first()?.decode_as().ok()?;
    let key = fields
        .into_iter()
        .find_map(|field| field.decode_as::<SubjectPublicKeyInfoRef<'_>>().ok())?;
    (key.algorithm.oid == RSA)
        .then(|| DecodingKey::from_rsa_der(key.subject_public_key.raw_bytes()))
}

const BASE64URL: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::URL_SAFE,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);
const RSA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.1");
/// How SEC 1 starts a point that has both coordinates.
const UNCOMPRESSED: u8 = 4;
