//! Fields whose names entered the HPACK table before the capture began. An encoder names each new
//! entry after the one before it, so such a name may never be sent again.

use crate::request::{AUTHORIZATION, UNKNOWN};
use crate::wanted::Wanted;
use crate::{Header, scan};

/// Gives back the names that the rest of the request leaves no doubt about.
pub(crate) fn restore_names(fields: &mut [Header], wanted: &Wanted) {
    if unnamed(fields).any(<[u8]>::is_empty) {
        // Any header could be in that field.
        return;
    }
    let has = |fields: &[Header], name: &str| fields.iter().any(|f| f.0 == name.as_bytes());
    if PARTS.iter().any(|(name, _)| has(fields, name)) {
        for (name, fits) in PARTS {
            if !has(fields, name) {
                name_the_only(fields, name, fits);
            }
        }
    }
    // `authorization` is in the static table, so its name is never lost.
    let missing = wanted.named().filter(|&name| name != AUTHORIZATION && !has(fields, name));
    if let [name] = missing.collect::<Vec<_>>()[..] {
        name_the_only(fields, name, scan::is_credential);
    }
}

/// Whether an unnamed field has an unknown value too, or a token, or a token's payload.
pub(crate) fn may_hide_token(fields: &[Header]) -> bool {
    unnamed(fields).any(|value| value.is_empty() || is_payload(value) || scan::is_credential(value))
}

fn unnamed(fields: &[Header]) -> impl Iterator<Item = &[u8]> {
    fields.iter().filter(|field| field.0 == UNKNOWN).map(|field| &*field.1)
}

fn name_the_only(fields: &mut [Header], name: &str, fits: Shape) {
    let mut fitting = fields.iter_mut().filter(|(name, value)| name == UNKNOWN && fits(value));
    if let (Some(only), None) = (fitting.next(), fitting.next()) {
        only.0 = name.into();
    }
}

type Shape = fn(&[u8]) -> bool;

const PARTS: [(&str, Shape); 3] = [
    ("x-jwt-header", |value| value.starts_with(b"eyJ") && is_base64url(value)),
    ("x-jwt-payload", is_payload),
    // No algorithm has a shorter one than HS256.
    ("x-jwt-sig", |value| value.len() >= 43 && is_base64url(value)),
];

fn is_payload(value: &[u8]) -> bool {
    value.starts_with(b"{")
}

fn is_base64url(value: &[u8]) -> bool {
    value.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte))
}
