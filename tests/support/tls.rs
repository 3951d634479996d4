//! Mutual TLS between sidecars, with SPIFFE names and keys made for one run.

use anyhow::Result;
use jwt_split_harness::Sidecar;
use p256::ecdsa::signature::Signer;
use p256::ecdsa::{DerSignature, SigningKey};
use p256::pkcs8::{EncodePrivateKey, LineEnding};
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, SanType};
use serde_json::{Value, json};

/// A mesh's certificate authority.
pub struct Authority {
    issuer: Issuer<'static, Key>,
    certificate: String,
}

impl Authority {
    /// With a fresh key.
    pub fn new() -> Result<Self> {
        let (mut params, key) = (params("authority"), Key::new()?);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let certificate = params.self_signed(&key)?.pem();
        Ok(Self { issuer: Issuer::new(params, key), certificate })
    }

    /// Makes the two sidecars of a hop accept only each other.
    pub fn secure(&self, caller: (&str, &mut Sidecar), server: (&str, &mut Sidecar)) -> Result<()> {
        let upstream = self.socket("Upstream", caller.0, server.0)?;
        let mut downstream = self.socket("Downstream", server.0, caller.0)?;
        downstream["typed_config"]["require_client_certificate"] = true.into();
        caller.1.cluster()["transport_socket"] = upstream;
        server.1.listener()["filter_chains"][0]["transport_socket"] = downstream;
        Ok(())
    }

    fn socket(&self, side: &str, own_name: &str, peer_name: &str) -> Result<Value> {
        let identity = |name| format!("spiffe://cluster.local/ns/shop/sa/{name}");
        let (mut params, key) = (params(own_name), Key::new()?);
        params.subject_alt_names = vec![SanType::URI(identity(own_name).try_into()?)];
        let certificate = json!({
            "certificate_chain": {"inline_string": params.signed_by(&key, &self.issuer)?.pem()},
            "private_key": {"inline_string": *key.secret.to_pkcs8_pem(LineEnding::LF)?},
        });
        let validation = json!({
            "trusted_ca": {"inline_string": self.certificate},
            "match_typed_subject_alt_names": [{"san_type": "URI", "matcher": {"exact": identity(peer_name)}}],
        });
        let package = "type.googleapis.com/envoy.extensions.transport_sockets.tls.v3";
        Ok(json!({"name": "envoy.transport_sockets.tls", "typed_config": {
            "@type": format!("{package}.{side}TlsContext"),
            "common_tls_context": {"tls_certificates": [certificate], "validation_context": validation},
        }}))
    }
}

fn params(name: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.serial_number = Some(u64::from(rand::random::<u32>()).into());
    params.key_identifier_method = rcgen::KeyIdMethod::PreSpecified(name.into());
    params
}

/// Signs with the P-256 code that is built anyway, which spares rcgen a C library.
struct Key {
    secret: SigningKey,
    public: Box<[u8]>,
}

impl Key {
    fn new() -> Result<Self> {
        let secret = SigningKey::from_slice(&rand::random::<[u8; 32]>())?;
        Ok(Self { public: secret.verifying_key().to_sec1_point(false).to_bytes(), secret })
    }
}

impl rcgen::PublicKeyData for Key {
    fn der_bytes(&self) -> &[u8] {
        &self.public
    }

    fn algorithm(&self) -> &'static rcgen::SignatureAlgorithm {
        &rcgen::PKCS_ECDSA_P256_SHA256
    }
}

impl rcgen::SigningKey for Key {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rcgen::Error> {
        let signature: DerSignature = self.secret.sign(message);
        Ok(signature.as_bytes().to_vec())
    }
}
