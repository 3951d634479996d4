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

use alloc::vec::Vec;

use crate::error::{CompressError, RestoreError};
use crate::jws::{self, Segment, Segments};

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
pub fn split(token: &[u8]) -> Result<Parts<'_>, CompressError> {
    let Segments { header, payload: encoded, signature } = Segments::parse(token)?;
    let mut payload = Vec::new();
    jws::decode(encoded, &mut payload)?;

    // HTTP/1.1 trims outer spaces, gRPC allows only printable ASCII, and padding has no carrier.
    let survives = payload.iter().all(|byte| matches!(byte, b' '..=b'~'))
        && payload.trim_ascii().len() == payload.len()
        && !encoded.ends_with(b"=");
    if survives && !payload.is_empty() && is_segment(header) && is_segment(signature) {
        Ok(Parts { header, payload, signature })
    } else {
        Err(CompressError::Inexact)
    }
}

/// Restores the token from the values of the three headers.
pub fn join(header: &[u8], payload: &[u8], signature: &[u8]) -> Result<Vec<u8>, RestoreError> {
    join_within([header, payload, signature], jws::MAX_TOKEN_LEN)
}

pub(crate) fn join_within(parts: [&[u8]; 3], max_len: usize) -> Result<Vec<u8>, RestoreError> {
    let [header, bytes, signature] = parts;
    let payload = Segment::Decoded { bytes, is_padded: false };
    let token =
        jws::assemble(&[Segment::Encoded(header), payload, Segment::Encoded(signature)], max_len)?;
    let is_whole = !bytes.is_empty() && is_segment(header) && is_segment(signature);
    is_whole.then_some(token).ok_or(RestoreError::Characters)
}

fn is_segment(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(|&byte| jws::is_base64url(byte) || byte == b'=')
}
