//! `inspect --jwks` on each shape of key set.

use base64::prelude::{BASE64_URL_SAFE, BASE64_URL_SAFE_NO_PAD, Engine};
use jwt_split_harness::{Algorithm, Issuer};
use serde_json::{Value, json};

use crate::{File, Run, run};

/// Kinds of key that the harness cannot make, and tokens that they signed. Each `x` is a byte short.
fn made_elsewhere() -> Value {
    serde_json::from_str(include_str!("keys.json")).unwrap()
}

fn key_and_token(algorithm: Algorithm) -> (Value, String) {
    let issuer = Issuer::new(algorithm).unwrap();
    (Issuer::jwks([&issuer])["keys"][0].clone(), issuer.mint(&json!({"sub": "ann"})).unwrap())
}

fn verify(key_set: &Value, token: &str) -> Run {
    run(&["inspect", "--jwks", File::with(key_set.to_string()).path()], token)
}

/// A key set with that one key, in which a null removes a member.
fn changed(key: &Value, changes: Value) -> Value {
    let mut key = key.as_object().unwrap().clone();
    key.extend(changes.as_object().unwrap().clone());
    key.retain(|_, value| !value.is_null());
    json!({"keys": [key]})
}

/// The token is valid, and with other claims it is not.
#[track_caller]
fn assert_verifies(key_set: &Value, token: &str) {
    let valid = verify(key_set, token);
    assert!(valid.err.contains("Signature valid"), "{key_set}: {}", valid.err);
    let forged = token.replace(token.split('.').nth(1).unwrap(), "e30");
    verify(key_set, &forged).fails(5, "does not match");
}

#[test]
fn takes_a_key_however_its_issuer_wrote_it() {
    for (algorithm, numbers, others) in [
        (Algorithm::RS256, &["n", "e"][..], &[][..]),
        (Algorithm::ES256, &["x", "y"], &[]),
        (Algorithm::EdDSA, &[], &["x"]),
        (Algorithm::HS256, &[], &["k"]),
    ] {
        let (key, token) = key_and_token(algorithm);
        let bytes = |name| BASE64_URL_SAFE_NO_PAD.decode(key[name].as_str().unwrap()).unwrap();
        let padded = |&name| (name, BASE64_URL_SAFE.encode(bytes(name)) + "\n");
        let signed = |&name| (name, BASE64_URL_SAFE.encode([vec![0], bytes(name)].concat()));
        for changes in [
            numbers.iter().chain(others).map(padded).collect(),
            numbers.iter().map(signed).collect(),
            json!({"kid": null, "alg": null, "use": "sig", "key_ops": ["verify"]}),
            json!({"kid": 7, "alg": "", "x5c": "not a list", "x5t": 1}),
        ] {
            assert_verifies(&changed(&key, changes), &token);
        }
    }
    let (key, token) = key_and_token(Algorithm::ES256);
    assert_verifies(&changed(&key, json!({"crv": null, "alg": null})), &token);
}

#[test]
fn takes_every_curve_and_a_map_of_certificates() {
    let made = made_elsewhere();
    let token = |alg: &str| made["tokens"][alg].as_str().unwrap();
    assert_verifies(&made, token("ES384"));
    assert_verifies(&made, token("ES512"));

    let certificates = &made["certificates"];
    assert_verifies(certificates, token("RS256"));
    let rsa = certificates["rsa"].as_str().unwrap();
    assert_verifies(&json!({"rsa": rsa.replace('\n', "\r\n")}), token("RS256"));
    for (key_set, alg, code, cause) in [
        (json!({"old": rsa}), "RS256", 5, "the key set lacks key \"rsa\""),
        (json!({"rsa": rsa[..200]}), "RS256", 5, "the certificate is damaged"),
        (json!({"rsa": certificates["ec"]}), "RS256", 5, "not of RSA"),
        (json!({"P-384": certificates["ec"]}), "ES384", 5, "for RSA only"),
        (json!({"rsa": rsa, "issuer": "a"}), "RS256", 3, "nor a map of key ids"),
        (json!({}), "RS256", 3, "is not a JWKS"),
    ] {
        verify(&key_set, token(alg)).fails(code, cause);
    }
}

#[test]
fn says_why_a_key_cannot_verify_and_goes_on_to_the_next() {
    let (key, token) = key_and_token(Algorithm::RS256);
    for (changes, cause) in [
        (json!({"use": "enc"}), "the key is for encryption"),
        (json!({"alg": "RSA-OAEP-256"}), "the key is for encryption"),
        (json!({"key_ops": ["wrapKey"]}), "the key is for encryption"),
        (json!({"alg": "PS256"}), "another algorithm"),
        (json!({"alg": "RS1"}), "another algorithm"),
        (json!({"kty": "oct", "k": key["n"], "alg": null}), "another algorithm"),
        (json!({"n": null, "e": null, "x5c": ["AAAA"]}), "lacks `n` and `e`, and Envoy does not"),
        (json!({"e": null}), "the key lacks `e`\n"),
        (json!({"kty": null}), "the key lacks `kty`"),
        (json!({"e": 65537}), "`e` is not base64url"),
        (json!({"n": "a+b/"}), "`n` is not base64url"),
    ] {
        let unfit = changed(&key, changes);
        verify(&unfit, &token).fails(5, cause);
        let unfit = &unfit["keys"][0];
        assert_verifies(&json!({"keys": ["a stray", unfit, key, unfit]}), &token);
    }
    let (key, token) = key_and_token(Algorithm::ES256);
    verify(&changed(&key, json!({"y": null})), &token).fails(5, "the key lacks `y`");
    verify(&changed(&key, json!({"crv": "P-384"})), &token).fails(5, "another algorithm");
}
