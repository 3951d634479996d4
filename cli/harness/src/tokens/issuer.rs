use anyhow::{Result, bail};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use p256::pkcs8::EncodePrivateKey;
use rsa::pkcs1::EncodeRsaPrivateKey;
use serde_json::{Value, json};

/// Signs tokens with a fresh key.
pub struct Issuer {
    header: Header,
    key: EncodingKey,
    jwk: Jwk,
}

impl Issuer {
    /// Makes a key for HS256, RS256 (2,048 bits), ES256 or EdDSA, with a random key id.
    pub fn new(algorithm: Algorithm) -> Result<Self> {
        let key = generate_key(algorithm)?;
        let kid = Some(BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 20]>()));
        let mut jwk = Jwk::from_encoding_key(&key, algorithm)?;
        jwk.common.key_id.clone_from(&kid);
        let mut header = Header::new(algorithm);
        header.kid = kid;
        Ok(Self { header, key, jwk })
    }

    /// A signed token with these claims.
    pub fn mint(&self, claims: &Value) -> Result<String> {
        Ok(jsonwebtoken::encode(&self.header, claims, &self.key)?)
    }

    /// The key set that verifies these issuers' tokens. For HS256 it holds the secret.
    pub fn jwks<'a>(issuers: impl IntoIterator<Item = &'a Self>) -> Value {
        json!({"keys": issuers.into_iter().map(|issuer| &issuer.jwk).collect::<Vec<_>>()})
    }
}

fn generate_key(algorithm: Algorithm) -> Result<EncodingKey> {
    let secret: [u8; 32] = rand::random();
    Ok(match algorithm {
        Algorithm::HS256 => EncodingKey::from_secret(&secret)?,
        Algorithm::RS256 => {
            let key = rsa::PrivateKey::new(&mut rand::rng(), 2048)?;
            EncodingKey::from_rsa_der(key.to_pkcs1_der()?.as_bytes())
        }
        Algorithm::ES256 => EncodingKey::from_ec_der(
            p256::SecretKey::from_slice(&secret)?.to_pkcs8_der()?.as_bytes(),
        ),
        Algorithm::EdDSA => {
            // jsonwebtoken derives a JWK only from the short form, which has no public key.
            let key = ed25519_dalek::pkcs8::KeypairBytes { secret_key: secret, public_key: None };
            EncodingKey::from_ed_der(key.to_pkcs8_der()?.as_bytes())
        }
        other => bail!("cannot mint {other:?}; use HS256, RS256, ES256 or EdDSA"),
    })
}
