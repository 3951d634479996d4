//! Checks a token's signature against a key set. Expiry and audience are not looked at.

use anyhow::{Context, Result, anyhow, ensure};

use super::key::{Alg, Key};
use crate::jwt::Jwt;
use crate::output::printable;

/// Says which key signed `jwt`, or why none did.
pub(super) fn verify(jwt: &Jwt<'_>, keys: &[Key]) -> Result<String> {
    ensure!(!jwt.signature.is_empty(), "the token has no signature");
    let message = &jwt.text[..jwt.text.len() - jwt.signature.len() - 1];
    let [alg_name, kid] = ["alg", "kid"].map(|name| jwt.header.string(name).unwrap_or_default());
    let alg = Alg::parse(&alg_name).with_context(|| {
        format!("cannot verify the algorithm \"{}\"", printable(alg_name.as_bytes()))
    })?;

    let (mut unfit, mut was_tried) = (None, false);
    // As in Envoy, an id that is missing on either side matches any.
    for key in keys.iter().filter(|key| kid.is_empty() || key.id.is_empty() || key.id == kid) {
        let name = called(&key.id, "a key with no id");
        match key.signed(message, jwt.signature, alg) {
            Ok(true) => return Ok(format!("valid ({alg_name}, {name})")),
            Ok(false) => was_tried = true,
            Err(error) => {
                unfit = Some(error.context(format!("cannot verify {alg_name} with {name}")));
            }
        }
    }
    let name = called(&kid, "any key");
    Err(match unfit {
        _ if was_tried => anyhow!("the signature does not match {name}"),
        Some(error) => error,
        None => anyhow!("the key set lacks {name}; is it this issuer's, and current?"),
    })
}

fn called(id: &str, if_empty: &str) -> String {
    match id {
        "" => if_empty.to_owned(),
        id => format!("key \"{}\"", printable(id.as_bytes())),
    }
}
