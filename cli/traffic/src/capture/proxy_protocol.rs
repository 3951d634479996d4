//! The PROXY protocol, whose header a load balancer puts before a client's first bytes.

/// The length of the header that a connection's `first` segment begins with.
pub(super) fn header_len(first: &[u8]) -> Option<u64> {
    let length = match first.strip_prefix(VERSION_2) {
        Some(&[_, _, high, low, ..]) => {
            VERSION_2.len() + 4 + usize::from(u16::from_be_bytes([high, low]))
        }
        _ if first.starts_with(VERSION_1) => memchr::memchr(b'\n', first)? + 1,
        _ => return None,
    };
    Some(length as u64)
}

const VERSION_1: &[u8] = b"PROXY ";
const VERSION_2: &[u8] = b"\r\n\r\n\0\r\nQUIT\n";
