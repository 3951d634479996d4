//! The `parts` format: a header each for the JOSE header, the decoded claims and the signature.
//!
//! ```
//! use jwt_split_core::parts;
//!
//! let token = b"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhZGEifQ.c2ln";
//! let split = parts::split(token)?;
//! assert_eq!(split.payload, br#"{"sub":"ada"}"#);
//! assert_eq!(parts::join(split.header, &split.payload, split.signature)?, token);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use alloc::{vec, vec::Vec};

use crate::{
    JoinError, SplitError,
    jws::{self, Segments},
};

/// The values of the three headers. It holds a token, so it has no `Debug`.
pub struct Parts<'a> {
    /// `x-jwt-header`: base64url, as it was.
    pub header: &'a [u8],
    /// `x-jwt-payload`: the decoded JSON.
    pub payload: Vec<u8>,
    /// `x-jwt-sig`: base64url, as it was.
    pub signature: &'a [u8],
}

/// Splits a token (without its scheme) whose parts survive every HTTP and gRPC stack.
pub fn split(token: &[u8]) -> Result<Parts<'_>, SplitError> {
    let Segments { header, payload: encoded, signature } = Segments::parse(token)?;
    let mut payload = vec![0; encoded.len() / 4 * 3 + 3];
    let len = jws::decode(encoded, &mut payload)?;
    payload.truncate(len);

    // HTTP/1.1 trims outer spaces, gRPC allows only printable ASCII, and padding has no carrier.
    let survives = all(&payload, |byte| matches!(byte, b' '..=b'~'))
        && payload.trim_ascii().len() == len
        && !encoded.ends_with(b"=");
    if survives && len > 0 && is_segment(header) && is_segment(signature) {
        Ok(Parts { header, payload, signature })
    } else {
        Err(SplitError::Inexact)
    }
}

/// Rebuilds the token from the values of the three headers.
pub fn join(header: &[u8], payload: &[u8], signature: &[u8]) -> Result<Vec<u8>, JoinError> {
    let mut token = Vec::new();
    append_token([header, payload, signature], jws::MAX_TOKEN_LEN, &mut token)?;
    Ok(token)
}

pub(crate) fn append_token(
    [header, payload, signature]: [&[u8]; 3],
    max_len: usize,
    out: &mut Vec<u8>,
) -> Result<(), JoinError> {
    let encoded_len = jws::encoded_len(payload, false);
    let len = header.len() + encoded_len + signature.len() + 2;
    if len > max_len {
        return Err(JoinError::TooLarge);
    }
    if payload.is_empty() || !is_segment(header) || !is_segment(signature) {
        return Err(JoinError::Characters);
    }
    out.reserve(len);
    out.extend_from_slice(header);
    let payload_start = out.len() + 1;
    out.resize(payload_start + encoded_len + 1, b'.');
    jws::encode(payload, false, out.get_mut(payload_start..).unwrap_or_default());
    out.extend_from_slice(signature);
    Ok(())
}

fn is_segment(text: &[u8]) -> bool {
    let is_base64url = |byte: u8| {
        ((byte | 0x20).wrapping_sub(b'a') < 26)
            | (byte.wrapping_sub(b'0') < 10)
            | (byte == b'-')
            | (byte == b'_')
    };
    !text.is_empty() && all(text, |byte| is_base64url(byte) | (byte == b'='))
}

/// Has no early exit, which lets the compiler vectorise it.
#[inline]
fn all(text: &[u8], holds: impl Fn(u8) -> bool) -> bool {
    text.iter().fold(true, |all, &byte| all & holds(byte))
}
