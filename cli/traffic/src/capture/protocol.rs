//! Names what a connection speaks when it does not open as HTTP/2, so that the remedy fits.

use crate::Problem;

/// What a segment beginning with `bytes` gives away, if anything.
pub(super) fn recognise(bytes: &[u8]) -> Option<Problem> {
    match bytes {
        [20..=23, 3, 0..=4, ..] => Some(Problem::Tls),
        _ if HTTP1.iter().any(|start| bytes.starts_with(start.as_bytes())) => Some(Problem::Http1),
        // The header of a frame of under 64 KiB, of a known type, with known flags.
        [0, _, _, 0..=9, flags, 0..0x80, _, _, _, ..] if flags & !0x2d == 0 => {
            Some(Problem::Midway)
        }
        _ => None,
    }
}

const HTTP1: [&str; 9] =
    ["HTTP/1.", "GET ", "POST ", "PUT ", "PATCH ", "DELETE ", "HEAD ", "OPTIONS ", "CONNECT "];
